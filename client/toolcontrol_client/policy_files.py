"""Plans, applies and exports policy through the admin API. The server does all the reading and judging."""

import argparse
import base64
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx2
import yaml

from toolcontrol_client.server import Server, read_key

# Besides 0, and 1 for an error.
DRIFT, WAITING = 2, 3
# The server lists MCP servers and replays calls before it answers.
SECONDS = 600


def run(options: argparse.Namespace) -> int:
    try:
        server = Server(options.url, read_key(options.token_file), "TOOLCONTROL_TOKEN")
        if options.action == "export":
            sys.stdout.buffer.write(_request(server, "GET", "policy.yaml").content)
            return 0
        return _send_files(server, options)
    except (ValueError, OSError) as error:
        print(f"Error: {_visible(str(error))}", file=sys.stderr)
        return 1


def _send_files(server: Server, options: argparse.Namespace) -> int:
    is_plan = options.action == "plan"
    query = (
        {"dry_run": True, "replay_days": options.days}
        if is_plan
        else {"comment": options.comment, "plan": options.plan}
    )
    body = {"files": [_packed(Path(name)) for name in options.files]}
    response = _request(server, "POST", "policy/files", params=query | {"prune": options.prune}, json=body)
    answer = response.json()
    if response.status_code == 202:
        _say(f"Nothing has changed yet. It waits for a second admin: {answer['url']}")
        return WAITING
    for warning in answer["warnings"]:
        print(f"Warning: {_visible(warning)}", file=sys.stderr)
    if not answer["changes"]:
        _say("No changes.")
        return 0
    for change in answer["changes"]:
        topic, _dot, verb = change["kind"].partition(".")
        _say(f"{topic} {change['subject']}".strip() + f": {verb}", *(f"  {line}" for line in change["details"]))
    if not is_plan:
        _say(*([f"This is version {answer['version']}."] if answer["version"] else []))
        return 0
    _say(*(["", *answer["replay"]["lines"]] if answer["replay"] else []), "", f"Plan: {answer['plan']}")
    if answer["needs_second_person"]:
        _say("Applying it will wait for a second admin.")
    return DRIFT if options.fail_on_drift else 0


def _packed(path: Path) -> dict[str, Any]:
    content = path.read_bytes()
    attached = {name: _encoded((path.parent / name).read_bytes()) for name in _files_named(content)}
    return {"name": str(path)[-255:], "content": _encoded(content), "attached": attached}


def _files_named(content: bytes) -> list[str]:
    """By its sources' `file` keys. If it cannot be read, the server says what is wrong with it."""
    with suppress(yaml.YAMLError, AttributeError, RecursionError):
        # JSON may be indented with tabs, which YAML does not allow.
        sources = yaml.safe_load(content.replace(b"\t", b" ")).get("sources") or {}
        named = (source.get("file") for source in sources.values() if isinstance(source, dict))
        return [name for name in named if isinstance(name, str)]
    return []


def _request(server: Server, method: str, path: str, **options: Any) -> httpx2.Response:
    url = f"{server.url}/api/admin/v1/{path}"
    try:
        response = httpx2.request(
            method, url, headers=server.headers, timeout=httpx2.Timeout(SECONDS, connect=15), **options
        )
    except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
        raise OSError(f"{server.url} cannot be reached: {error}") from None
    except httpx2.RequestError as error:
        raise OSError(f"{server.url} gave no answer ({type(error).__name__}). Plan again to see what it did.") from None
    kind = response.headers.get("content-type", "").partition(";")[0]
    if kind == "application/problem+json":
        raise ValueError(response.json()["detail"])
    if not response.is_success or kind not in ("application/json", "application/yaml"):
        raise ValueError(f"{server.url} answered HTTP {response.status_code}, and not as Toolcontrol does.")
    return response


def _encoded(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _say(*lines: str) -> None:
    for line in lines:
        print(_visible(line).replace("\n", "\\n"))


def _visible(text: str) -> str:
    """A replay quotes agents, whose text must not reach a terminal as control characters."""
    return "".join(each if each.isprintable() or each == "\n" else ascii(each)[1:-1] for each in text)
