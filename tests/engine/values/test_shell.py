import re
import shutil
import subprocess

import pytest

from approvals.engine.values.shell import commands
from tests import needs
from tests.engine.values.mutations import passing

passes = commands(["ls", "git status", "git commit"])


@pytest.mark.parametrize(
    "command",
    [
        *["ls", "ls -l", "git  status -s", " ls\t-l ", 'git "status"', 'git commit -m "fix: a; b"', "ls *.py [ab]?"],
        *["ls ~/café", r"ls my\ file", "ls '$(x) `y` | z'", "ls --color=auto A=1", "ls {a,b}.py {1..3}", "ls a#b ''"],
        *['git commit -m "Done! (#12)"', r'git commit -m "costs \$5, \"net\""', 'ls "end$"', r"ls 'it'\''s'"],
        *['git commit -m "it\'s <done> & more!"', "git commit -m 'feat!: x'"],
    ],
)
def test_a_listed_command_with_plain_arguments_passes(command):
    assert passes(command)


@pytest.mark.parametrize(
    "command",
    [
        *[
            "lsof",
            "git push",
            "git",
            "git statusx",
            "'git status'",
            "LS",
            "./ls",
            "/bin/ls",
            "l*",
            "",
            "git -c a status",
        ],
        *["ls && touch x", "ls; touch x", "ls;", "ls | cat", "ls &", "(ls)", "ls > x", "ls 2>&1", "ls < x", "ls <(x)"],
        *["ls $(touch x)", "ls `touch x`", 'ls "$(touch x)"', 'ls "`touch x`"', "ls $HOME", 'ls "${x}"', "ls $'a'"],
        *["A=1 ls", "ls\ntouch x", "ls\n", "ls\rx", "ls \\\n-l", "ls 'a\nb'", "ls\0", "ls\u00a0-l", "ls # x", "ls !!"],
        *["ls 'a", 'ls "a', "ls \\", r'ls "\\"; touch x; "', r"ls 'a\' ';touch x #'", "ls {Z..a}'$(touch x)'"],
        pytest.param("ls " + "a" * 4_000_000, id="too long"),
    ],
)
def test_anything_else_fails(command):
    assert not passes(command)


def test_an_empty_list_passes_nothing():
    assert not commands([])("ls")


@pytest.mark.parametrize("entry", ["", " ", "ls | cat", "A=1 ls", "git *", "~/bin/x", "time", "ls 'a", "ls $X"])
def test_a_bad_entry_is_named(entry):
    with pytest.raises(ValueError, match=re.escape(repr(entry))):
        commands([entry])


@pytest.mark.parametrize("name", ["sh", "bash"])
def test_a_real_shell_runs_only_the_listed_command_for_what_passes(name, tmp_path):
    shell = shutil.which(name) or needs.missing(f"needs {name}")
    pieces = [*"'\"\\ ;&|<>()`$#!{},*=\n", "''", '""', ";bad", "$(bad)", "`bad`", "$x", "\\\\", " a"]
    seeds = ["ok go a", "ok go 'a;bad' b", "ok go \"a;bad\" '$(bad)'", r'ok go \;bad "\$(bad)"']
    values = passing(commands(["ok go"]), seeds, pieces, 20_000)
    script = 'x=LEAK; ok() { case "$*" in *LEAK*) echo leak;; *) echo "$1";; esac; }; bad() { echo bad >&2; }\n'
    script += 'while IFS= read -r line; do eval "$line"; done'
    done = subprocess.run(
        [shell, "-c", script],
        input="\n".join(values) + "\n",
        cwd=tmp_path,
        env={"PATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert done.stderr == ""
    assert done.stdout.splitlines() == ["go"] * len(values)
    assert not list(tmp_path.iterdir())
