"""Times one MCP client calling one upstream, directly and through the gateway.

    python -m benchmarks.gateway [--calls N] [--postgres URL]

The client and the upstream are the official Python SDK's, and the tools do no work, so all of the difference is the
gateway's. The two paths take turns, so that whatever else the machine is doing falls on both.
"""

import argparse
import asyncio
import json
import statistics
import sys
import tempfile
import time
from contextlib import AsyncExitStack
from typing import Any

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.server import MCPServer
from starlette.responses import Response

from tests.installation import ROOT, Installation, eventually, free_port, is_up

UPSTREAM = [sys.executable, "-m", "benchmarks.gateway", "--upstream"]
TOOLS = {"read": "check_stock", "write": "reserve_stock"}
TURN = 20


def serve_upstream(where: str) -> None:
    server = MCPServer("erp", log_level="ERROR")

    @server.tool()
    def check_stock(sku: str, units: int) -> str:
        return f"{units} units of {sku} are in stock"

    @server.tool()
    def reserve_stock(sku: str, units: int) -> str:
        return f"Reserved {units} units of {sku}"

    @server.custom_route("/up", ["GET"])
    async def up(request: Any) -> Response:
        return Response()

    if where == "stdio":
        server.run()
    else:
        server.run("streamable-http", port=int(where), json_response=True)


def install(installation: Installation, upstream_url: str) -> str:
    """Returns the agent's key."""
    tools = {name: {"actions": [action]} for action, name in TOOLS.items()}
    stdio = {"command": UPSTREAM[0], "args": [*UPSTREAM[1:], "stdio"], "cwd": str(ROOT)}
    sources = {"http": {"mcp": {"url": upstream_url}, "tools": tools}, "stdio": {"mcp": stdio, "tools": tools}}
    rule = {"argument": "units", "max": 1_000_000, "otherwise": "ask"}
    permissions = [{"source": name, "read": "allow", "write": "allow", "rules": [rule]} for name in sources]
    path = installation.folder / "policy.json"
    path.write_text(json.dumps({"sources": sources, "agents": {"clerk": {"permissions": permissions}}}))
    installation.run("policy", "apply", path)
    return str(installation.run("keys", "create", "clerk").stdout.strip())


async def timed(client: Client, tool: str, first: int) -> list[float]:
    times = []
    for units in range(first, first + TURN):
        started = time.perf_counter()
        result = await client.call_tool(tool, {"sku": "A-17", "units": units})
        times.append(1000 * (time.perf_counter() - started))
        if result.is_error:
            sys.exit(f"{tool} failed: {result.content}")
    return times


async def compare(gateway_url: str, key: str, upstream_url: str, calls: int) -> None:
    print("Upstream | Client | Action | Direct, ms | Gateway, ms | Added, ms | Ratio | Gateway p99, ms")
    for source, mode in [("http", "auto"), ("http", "legacy"), ("stdio", "auto")]:
        async with AsyncExitStack() as stack:

            async def over_http(url: str, **headers: str) -> Any:
                http = await stack.enter_async_context(httpx2.AsyncClient(headers=headers, timeout=60))
                return streamable_http_client(url, http_client=http)

            process = StdioServerParameters(command=UPSTREAM[0], args=[*UPSTREAM[1:], "stdio"], cwd=ROOT)
            routes = await over_http(upstream_url) if source == "http" else process
            direct = await stack.enter_async_context(Client(routes, mode=mode))
            gated = await stack.enter_async_context(
                Client(await over_http(gateway_url, Authorization=f"Bearer {key}"), mode=mode)
            )
            for action, tool in TOOLS.items():
                before, after = [], []
                for first in range(0, calls + TURN, TURN):
                    before += await timed(direct, tool, first)
                    after += await timed(gated, f"{source}__{tool}", first)
                # The first turn warms both up.
                plain, through = statistics.median(before[TURN:]), statistics.median(after[TURN:])
                figures = (
                    plain,
                    through,
                    through - plain,
                    through / plain,
                    statistics.quantiles(after[TURN:], n=100)[98],
                )
                print(source, gated.protocol_version, action, *(f"{figure:.2f}" for figure in figures), sep=" | ")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--calls", type=int, default=1000, help="for each row, on each path")
    parser.add_argument("--postgres", metavar="URL", help="a server on which it can create a database; else SQLite")
    parser.add_argument("--upstream", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.upstream:
        return serve_upstream(options.upstream)
    with tempfile.TemporaryDirectory() as folder, Installation(folder) as installation:
        if options.postgres:
            installation.use_postgres(options.postgres)
        port = free_port()
        installation.env["PYTHONPATH"] = str(ROOT)
        installation.start([*UPSTREAM, str(port)])
        eventually(lambda: is_up(f"http://127.0.0.1:{port}/up"))
        upstream_url = f"http://127.0.0.1:{port}/mcp"
        key = install(installation, upstream_url)
        installation.serve()
        return asyncio.run(compare(f"{installation.url}/mcp", key, upstream_url, options.calls))


if __name__ == "__main__":
    main()
