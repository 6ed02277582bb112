"""Past each stated limit comes a refusal, from a process that has too little memory to do otherwise."""

import json
import shutil
import socket
from contextlib import suppress
from itertools import repeat

import pytest

from approvals.api.http import MAX_BODY
from approvals.catalogue.importing import MAX_FILE_BYTES
from approvals.engine.values.sql import MAX_SQL
from approvals.formats import codec
from approvals.formats.definitions import MAX_TOOLS
from tests import needs
from tests.calls.steps import PERMITTED, said
from tests.company import POLICY_FILE, Runtime
from tests.installation import Installation

CAP = 768 * 2**20
# More than a process could hold. It is sent only for as long as the server keeps reading.
ENDLESS = 2 * CAP
PATTERNS = {"nested": "^(a+)+$", "backtracking": r"^(?=a)(a|aa)+\1$", "quadratic": "(?=.*x)y"}
SCHEMAS = {name: {"pattern": pattern} for name, pattern in PATTERNS.items()}
SCHEMAS["options"] = {"items": {"enum": list(range(5000))}}
FORM = {"name": "form", "inputSchema": {"type": "object", "properties": SCHEMAS}}
FORMS = {
    "version": 1,
    "sources": {"forms": {"definitions": [FORM], "tools": {"form": {"actions": ["read"]}}}},
    "agents": {"clerk": {"permissions": [{"source": source, "read": "allow"} for source in ("erp", "forms")]}},
}


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    prlimit = shutil.which("prlimit") or needs.missing("needs prlimit, from util-linux")
    with Installation(tmp_path_factory.mktemp("capped")) as installation:
        installation.program = [prlimit, f"--data={CAP}", *installation.program]
        (installation.folder / "forms.json").write_text(json.dumps(FORMS))
        installation.run("policy", "apply", POLICY_FILE, "forms.json")
        installation.key = installation.run("keys", "create", "clerk").stdout.strip()
        installation.server = installation.serve()
        yield installation


@pytest.fixture
def clerk(capped):
    """After each test, the same server must still be deciding."""
    runtime = Runtime(capped.url, capped.key)
    runtime.http.timeout = 300
    with runtime.http:
        yield runtime
        assert said(runtime.ask("check_stock", {"sku": "A"})) == PERMITTED
    assert capped.server.poll() is None
    assert "MemoryError" not in capped.server.log.read_text()


def stream(capped, start, piece):
    """The status that answers a request with no end, which the server must give without reading it all."""
    with socket.create_connection(("127.0.0.1", capped.port), timeout=60) as connection:
        connection.sendall(start % {b"key": capped.key.encode()})
        for block in repeat(piece * (2**20 // len(piece)), ENDLESS // 2**20):
            with suppress(ConnectionError):
                connection.sendall(block)
            connection.setblocking(False)
            with suppress(BlockingIOError):
                return int(connection.recv(12)[9:])
            connection.settimeout(60)
    return None


POST = b"POST /api/v1/decisions HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer %(key)s\r\n"


@pytest.mark.parametrize(
    ("framing", "piece"),
    [(b"Content-Length: %d" % ENDLESS, b" "), (b"Transfer-Encoding: chunked", b"1000\r\n" + b" " * 4096 + b"\r\n")],
    ids=["declared", "chunked"],
)
def test_an_endless_body_is_refused(capped, clerk, framing, piece):
    assert stream(capped, POST + framing + b"\r\n\r\n", piece) == 413


@pytest.mark.parametrize(
    ("start", "piece"),
    [
        (b"GET /healthz?", b"a"),
        (b"GET /healthz HTTP/1.1\r\nCookie: ", b"a"),
        (b"GET /healthz HTTP/1.1\r\n", b"a: b\r\n"),
        (POST + b"Transfer-Encoding: chunked\r\n\r\n2\r\n{}\r\n0\r\n", b"a: b\r\n"),
    ],
    ids=["path", "one header", "many headers", "trailers"],
)
def test_endless_headers_are_refused(capped, clerk, start, piece):
    assert stream(capped, start, piece) == 431


def test_headers_within_the_limit_pass_again_and_again_on_one_connection(clerk):
    for _ in range(3):
        assert clerk.http.get("/healthz", headers={"Cookie": "a" * 60_000}).status_code == 200


@pytest.mark.parametrize(
    ("start", "piece", "end", "cause"),
    [
        (b"", b"[", b"", "64 levels"),
        (b"", b'{"a":', b"1", "64 levels"),
        (b"[" + b"[" * 64 + b"]" * 64, b",[]", b"]", "64 levels"),
        (b"", b"9", b"", "400 digits"),
        (b"0.", b"9", b"", "400 digits"),
        (b"1e", b"9", b"", "400 digits"),
        (b'{"tool":"', b"a", b'"}', "512 characters"),
        (b'{"tool":"a","justification":"', b"a", b'"}', "20000 characters"),
    ],
)
def test_a_full_body_past_another_limit_is_refused(clerk, start, piece, end, cause):
    response = clerk.http.post("/api/v1/decisions", content=start + piece * ((MAX_BODY - 200) // len(piece)) + end)
    assert response.status_code == 400 and cause in response.json()["detail"]


def test_a_full_body_of_unknown_fields_is_refused(clerk):
    response = clerk.post("decisions", {"tool": "a"} | {f"{n:x}": 0 for n in range(400_000)})
    assert response.status_code == 400 and len(response.content) < 2000


def test_a_full_body_of_the_smallest_values_fits(clerk):
    body = b'{"tool":"check_stock","arguments":{"sku":"A","more":[%s{}]}}' % (b"{}," * (MAX_BODY // 3 - 30))
    assert b'"decision":"allow"' in clerk.http.post("/api/v1/decisions", content=body).content[:200]


@pytest.mark.parametrize(
    "statement",
    ["select 1" + " " * MAX_SQL, "select 1" + ",1" * 2_000_000, "select 1" + ",1" * 40_000, "select " + "(" * 15_000],
    ids=["just over", "full body", "tokens", "depth"],
)
def test_sql_that_is_too_large_counts_as_every_action(clerk, statement):
    answer = clerk.ask("query", {"statement": statement})
    assert (answer["reason"], len(answer["actions"])) == ("not_permitted", 4)


@pytest.mark.parametrize("length", [60, 10_000, 4_000_000])
@pytest.mark.parametrize("name", PATTERNS)
def test_text_made_to_stall_a_pattern_is_denied(clerk, name, length):
    assert said(clerk.ask("form", {name: "a" * length + "b"})) == ("deny", "invalid_arguments")


def test_many_misses_of_a_long_enum_are_denied_without_an_error_for_each(clerk):
    assert "too large to say where" in clerk.ask("form", {"options": [-1] * 4000})["message"]


def refusal(capped, name, content, *command):
    path = capped.folder / name
    if content is None:
        # A sparse file: larger than the process could read, and no room on disk.
        with path.open("wb") as file:
            file.truncate(ENDLESS)
    else:
        path.write_text(content)
    done = capped.run(*command, name, check=False)
    path.unlink()
    assert done.returncode == 1 and "Traceback" not in done.stderr, done.stderr
    return done.stderr


@pytest.mark.parametrize("command", [("policy", "apply"), ("tools", "import", "big")])
def test_a_file_over_sixteen_mebibytes_is_refused_unread(capped, command):
    assert "larger than 16 MiB" in refusal(capped, "big.json", None, *command)


def test_an_alias_bomb_is_refused(capped):
    lines = ["a0: &a0 [x, x]", *(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]" for n in range(50))]
    assert "aliases expanded" in refusal(capped, "bomb.yaml", "\n".join(lines), "policy", "apply")


def test_a_full_file_of_tools_is_refused_for_their_number(capped):
    tools = codec.dumps([{"name": f"t{n}", "inputSchema": {}} for n in range(MAX_FILE_BYTES // 40)])
    assert f"more than {MAX_TOOLS} tools" in refusal(capped, "many.json", tools, "tools", "import", "many")
