import io
import json
from contextlib import redirect_stdout

import pytest
from django.core.management import call_command

from approvals.formats.credentials import token_digest
from approvals.models import Event, Key
from approvals.policy import snapshot
from tests.management.shell import definition
from tests.management.shell import shell as shell


@pytest.fixture(autouse=True)
def _bot(shell):
    shell.apply("agents: {bot: }")
    shell.bring([definition("get_stock")])


def test_a_key_is_printed_alone_and_kept_only_as_a_hash(shell):
    [key] = shell.run("keys", "create", "bot").splitlines()
    assert snapshot.current().credentials[token_digest(key)].agent == "bot"
    assert key[13:] not in f"{list(Key.objects.values())} {list(Event.objects.values())} {shell.run('keys', 'list')}"


@pytest.mark.parametrize("length", [12, None])
def test_revoking_by_prefix_or_by_the_whole_key_leaves_the_other_keys(shell, length):
    old, new = (shell.run("keys", "create", "bot").strip() for _ in range(2))
    shell.run("keys", "revoke", old[:length])
    assert list(snapshot.current().credentials) == [token_digest(new)]


def test_a_key_can_expire(shell, later):
    shell.run("keys", "create", "bot", "--expires-in", "1h")
    assert "live" in shell.run("keys", "list")
    later("61m")
    assert "expired" in shell.run("keys", "list")


def test_the_two_stop_switches_are_lifted_separately(shell):
    for command in ("pause bot", "pause --all", "resume --all"):
        shell.run("agents", *command.split())
        assert "paused" in shell.run("agents", "list")
    for command in ("pause --all", "resume bot"):
        shell.run("agents", *command.split())
    assert "still on" in shell.errors
    shell.run("agents", "resume", "--all")
    assert "active" in shell.run("agents", "list")


def test_tools_are_listed_with_the_suggestion_until_reviewed(shell):
    [listed] = json.loads(shell.run("tools", "list", "app", "--json"))
    assert listed.pop("tokens") > 0
    assert listed == {"source": "app", "name": "get_stock", "state": "unreviewed", "actions": ["read"]}


@pytest.mark.parametrize(
    "command", ["keys create", "keys revoke", "agents pause", "tools list", "tools review", "tools review app"]
)
@pytest.mark.parametrize(
    ("argument", "shown"),
    [("nobody", '"nobody"'), ("caf\udce9s!", "not UTF-8"), ("ab\0cdef", "not UTF-8"), ("\x1b[2Jabc", "u001b")],
    ids=ascii,
)
def test_a_name_that_fits_nothing_is_refused_in_plain_text(shell, command, argument, shown):
    error = shell.fails(*command.split(), argument)
    assert shown in error
    assert error.isprintable()


@pytest.mark.parametrize("command", ["policy apply", "tools import app"])
def test_a_folder_or_a_missing_file_is_refused(shell, command):
    assert "Is a directory" in shell.fails(*command.split(), shell.folder)
    assert shell.fails(*command.split(), shell.folder / "gone") == "cannot read gone: No such file or directory"


def test_an_export_is_utf_8_in_any_locale(shell):
    shell.apply("agents: {bot: {description: Año}}")
    with redirect_stdout(io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True)) as out:
        call_command("policy", "export")
    assert "Año".encode() in out.buffer.getvalue()
