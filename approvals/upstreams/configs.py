"""Reads the MCP servers in a Claude, Cursor or VS Code config file."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path

from approvals.errors import Invalid, Refused
from approvals.formats import codec
from approvals.formats.codec import Json
from approvals.formats.text import quote
from approvals.upstreams.spec import UpstreamSpec

MAX_BYTES = 4 * 1024 * 1024

_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_COMMENTS = re.compile(rf"({_STRING})|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_TRAILING_COMMAS = re.compile(rf"({_STRING})|,(?=\s*+[\]}}])")
_VARIABLE = re.compile(r"\$\{(?:(env|input):)?([\w.-]+|/)(:-[^}]*)?\}", re.ASCII)
_KEYS = ("url", "headers", "command", "args", "env", "cwd")


@dataclass
class Config:
    # By source name.
    specs: dict[str, UpstreamSpec] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


def read_config(data: bytes, folder: Path) -> Config:
    config, names = Config(), dict[str, str]()
    root, servers = _servers(_parse(data))
    # ${workspaceFolder} is the project that the editor's folder is in.
    workspace = folder.parent if folder.name in (".vscode", ".cursor") else folder
    for name, entry in servers.items():
        if not isinstance(entry, dict):
            raise Invalid([((root, name), "must be keys with values")])
        if why := _why_skipped(entry):
            config.warnings.append(f"{name} was left out: {why}.")
            continue
        source = _source_name(name)
        if names.setdefault(source, name) != name:
            raise Refused(f"{quote(names[source])} and {quote(name)} would both be the source {source}; rename one.")
        stated = {key: _expanded(entry[key], workspace, config.warnings) for key in _KEYS if key in entry}
        if isinstance(env := stated.get("env"), dict):
            stated["env"] = {k: v if isinstance(v, str) else codec.dumps(v) for k, v in env.items() if v is not None}
        if "url" in stated and stated.pop("env", None):
            config.warnings.append(f"The env of {name} was left out: it has a URL, so no process is started.")
        try:
            config.specs[source] = UpstreamSpec.read(stated).in_folder(workspace)
        except Invalid as error:
            raise Invalid([((root, name, *place), text) for place, text in error.problems]) from None
    return config


def _parse(data: bytes) -> Json:
    if len(data) > MAX_BYTES:
        raise Refused(f"larger than {MAX_BYTES // 2**20} MiB")
    try:
        text = data.decode(json.detect_encoding(data))
        # Spaces take their place, so that an error's line and column stay true.
        for pattern in (_COMMENTS, _TRAILING_COMMAS):
            text = pattern.sub(lambda found: found[1] or re.sub(r"[^\n]", " ", found[0]), text)
        return codec.loads(text)
    except UnicodeDecodeError:
        raise Refused("the text is not valid UTF-8") from None
    except codec.BadJson as error:
        raise Refused(str(error)) from None


def _servers(document: Json) -> tuple[str, codec.JsonObject]:
    match document:
        case {"mcpServers": dict(servers)} if servers:
            return "mcpServers", servers
        case {"servers": dict(servers)} | {"mcp": {"servers": dict(servers)}} if servers:
            return "servers", servers
    raise Refused("it names no server under mcpServers or servers")


def _why_skipped(entry: codec.JsonObject) -> str:
    if entry.get("disabled") is True:
        return "it is disabled"
    if entry.get("type") in ("sse", "ws"):
        return f"its type is {entry['type']}, and the gateway speaks Streamable HTTP and stdio"
    if entry.get("envFile"):
        return "envFile is not read; name its variables under env, as ${env:NAME}"
    return ""


def _source_name(name: str) -> str:
    words = re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")
    return (words if words[:1].isalpha() else f"mcp-{words}")[:32].rstrip("-")


def _expanded(value: Json, workspace: Path, warnings: list[str]) -> Json:
    """Each editor has its own way to name a variable. All become ${env:NAME}, which is read at each start."""
    if isinstance(value, dict):
        return {key: _expanded(item, workspace, warnings) for key, item in value.items()}
    if isinstance(value, list):
        return [_expanded(item, workspace, warnings) for item in value]
    known = {"workspaceFolder": str(workspace), "workspaceFolderBasename": workspace.name, "userHome": "${env:HOME}"}
    known |= {"pathSeparator": "/", "/": "/"}

    def expand(found: re.Match[str]) -> str:
        kind, name, default = found.groups("")
        if kind == "input":
            variable = re.sub(r"\W", "_", name).upper()
            warnings.append(f"Nobody can be prompted for {found[0]}; it is read from the variable {variable}.")
            return f"${{env:{variable}}}"
        return known[name] if not kind and name in known else f"${{env:{name}{default}}}"

    return _VARIABLE.sub(expand, value) if isinstance(value, str) else value
