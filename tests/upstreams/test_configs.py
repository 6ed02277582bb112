import json

import pytest
from django.core.management import CommandError, call_command

from approvals.errors import Refused
from approvals.models import Source
from approvals.upstreams import store
from approvals.upstreams.configs import read_config

VS_CODE = """{
  // Prompted for by the editor
  "inputs": [{"id": "github-token", "type": "promptString", "password": true},],
  "servers": {
    /* remote, "quoted" */
    "GitHub Issues": {
      "type": "http",
      "url": "https://mcp.example.com//mcp/*a*/", // the comma in "a,}" stays too
      "headers": {"Authorization": "Bearer ${input:github-token}", "X-Note": "a,}\\" //",},
    },
    "files": {"command": "npx", "args": ["${workspaceFolder}/docs", "${userHome}"], "env": {"PORT": 80, "OFF": null}},
    "old": {"type": "sse", "url": "https://mcp.example.com/sse"},
  },
}"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_an_editor_saves_it_is_read(tmp_path, encoding):
    config = read_config(VS_CODE.replace("\n", "\r\n").encode(encoding), tmp_path / ".vscode")
    assert {name: spec.stated() for name, spec in config.specs.items()} == {
        "github-issues": {
            "url": "https://mcp.example.com//mcp/*a*/",
            "headers": {"Authorization": "Bearer ${env:GITHUB_TOKEN}", "X-Note": 'a,}" //'},
        },
        "files": {"command": "npx", "args": [f"{tmp_path}/docs", "${env:HOME}"], "env": {"PORT": "80"}},
    }
    assert "GITHUB_TOKEN" in config.warnings[0] and "old was left out" in config.warnings[1]


def test_claudes_variables_become_references_and_a_script_beside_the_file_is_found(tmp_path):
    (tmp_path / "server.py").touch()
    entry = {"command": "python", "args": ["server.py"], "env": {"A": "${TOKEN}", "B": "${MODE:-test}", "C": "$5"}}
    config = read_config(json.dumps({"mcpServers": {"1st": entry, "off": {"disabled": True}}}).encode(), tmp_path)
    env = {"A": "${env:TOKEN}", "B": "${env:MODE:-test}", "C": "$5"}
    assert config.specs["mcp-1st"].stated() == entry | {"env": env, "cwd": str(tmp_path)}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('/* one\ntwo */ {"servers": oops}', "line 2, column 20"),
        ('{"tools": []}', "names no server"),
        ('{"servers": {"a": 1}}', "servers.a: must be keys"),
        ('{"servers": {"a": {"command": "x", "args": "y"}}}', "servers.a.args: must be a list"),
        ('{"servers": {"a b": {"command": "x"}, "A_B": {"command": "y"}}}', "both be the source a-b"),
        pytest.param(" " * 2**22 + "{}", "larger than 4 MiB", id="large"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, cause):
    with pytest.raises(Refused, match=cause):
        read_config(text.encode(), tmp_path)


def test_the_command_imports_lists_syncs_and_disconnects(empty, shop, tmp_path, capsys):
    def run(*arguments):
        call_command("sources", *map(str, arguments))
        return capsys.readouterr()

    path = tmp_path / "mcp.json"
    path.write_text(json.dumps({"mcpServers": {"shop": shop.command, "gone": {"command": str(tmp_path / "gone")}}}))
    out, err = run("import", path)
    assert out == "shop: 6 tools, 6 added.\n" and "gone is down: cannot run" in err
    run("add", "web", shop.url, "--header", "Authorization: Bearer shop-secret-0123")
    assert shop.headers[-1]["authorization"] == "Bearer shop-secret-0123"
    run("add", "local", "--env", "A=b=c", "--", shop.command["command"], *shop.command["args"])
    assert store.stored("local").stated() == shop.command | {"env": {"A": "b=c"}}

    listed = {row["source"]: (row["tools"], row["upstream"]["state"]) for row in json.loads(run("list", "--json").out)}
    assert listed == {"gone": (0, "down"), "local": (6, "up"), "shop": (6, "up"), "web": (6, "up")}
    with pytest.raises(CommandError, match="Could not list gone"):
        run("sync")
    assert "web: 6 tools, no changes." in capsys.readouterr().out
    run("disconnect", "gone")
    table = run("list").out
    assert "no server" in table and shop.url in table and "shop-secret" not in table

    for arguments in [("sync", "gone"), ("disconnect", "gone"), ("add", "new", tmp_path / "gone")]:
        with pytest.raises(CommandError, match=r"no source named|Cannot list"):
            run(*arguments)
    assert not Source.objects.filter(name="new").exists()
