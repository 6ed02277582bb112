import pytest

from approvals.errors import Invalid
from approvals.upstreams.spec import STORED, UpstreamSpec

URL = "https://mcp.example.com/mcp"


@pytest.mark.parametrize(
    "stated",
    [
        {"url": f"{URL}?api_key=SECRET"},
        {"url": "https://me:SECRET@mcp.example.com/mcp"},
        {"url": "https://mcp.example.com/s/SECRETa1b2c3d4e5f6g7h8i9j0/mcp"},
        {"url": URL, "headers": {"X-Anything": "SECRET"}},
        {"url": URL, "headers": {"Authorization": "SECRET ${env:REST}"}},
        {"url": URL, "headers": {"Authorization": "${env:TOKEN:-SECRET}"}},
        {"command": "server", "env": {"ANYTHING": "SECRET"}},
        {"command": "server", "args": ["postgresql://me:SECRET@db/shop"]},
        {"command": "server", "args": ["--api-key", "SECRET"]},
        {"command": "server", "args": ["--access-token=SECRET"]},
        {"command": "server", "args": ["--header", "X-Anything: SECRET"]},
        {"command": "server", "args": ["--config", '{"password": "SECRET"}']},
        {"command": "docker", "args": ["run", "-e", "DB_PASSWORD=SECRET", "image"]},
        {"command": "server", "args": ["sk_SECRETa1b2c3d4e5f6g7h8i9j0"]},
    ],
)
def test_what_is_shown_holds_no_secret_and_stands_for_what_is_stored(stated):
    spec = UpstreamSpec.read(stated)
    assert "SECRET" not in f"{spec.shown()} {spec!r} {spec}" and STORED in str(spec.shown())
    assert UpstreamSpec.read(spec.shown()).with_stored(spec) == spec


@pytest.mark.parametrize(
    "stated",
    [
        {"url": URL, "headers": {"Authorization": "Bearer ${env:TOKEN}"}, "timeout": "5m"},
        {"command": "npx", "args": ["-y", "@modelcontextprotocol/server-filesystem@2026.8.31", "/srv/keys"]},
        {"command": "server", "args": ["--token", "${env:TOKEN}"], "env": {"TOKEN": "${env:TOKEN}"}},
    ],
)
def test_plain_settings_and_references_are_shown_as_they_are(stated):
    assert UpstreamSpec.read(stated).shown() == stated


@pytest.mark.parametrize(
    ("stated", "cause"),
    [
        ({}, "either url or command"),
        ({"url": URL, "command": "server"}, "either url or command"),
        ({"url": URL, "env": {"A": "b"}}, "go with command"),
        ({"command": "server", "headers": {"A": "b"}}, "go with url"),
        ({"url": "https://SECRET:port/"}, "http or https"),
        ({"url": "https://mcp.example.com/\nSECRET"}, "http or https"),
        ({"url": URL, "headers": {"Authorization: SECRET": ""}}, "header's name"),
        ({"url": URL, "headers": {"Mcp-Session-Id": "SECRET"}}, "set by the protocol"),
        ({"command": "server", "env": {"TOKEN=SECRET": ""}}, "variable's name"),
        ({"command": "server", "args": [8080]}, r"args\[0\]: must be text"),
        ({"url": URL, "header": {}}, "did you mean headers"),
    ],
)
def test_a_mistake_is_named_without_repeating_a_value(stated, cause):
    with pytest.raises(Invalid, match=cause) as refusal:
        UpstreamSpec.read(stated)
    assert "SECRET" not in str(refusal.value)
