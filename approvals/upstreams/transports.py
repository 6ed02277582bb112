"""Opens the SDK's two transports, and watches for what they do not tell: HTTP statuses and a process's last words."""

import asyncio
import logging
import os
from contextlib import AsyncExitStack, suppress
from contextvars import ContextVar
from typing import Any

import httpx2
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from approvals.upstreams.spec import UpstreamSpec

MAX_EVENT_BYTES = 64 * 1024 * 1024
STDERR_KEPT = 64 * 1024

# The SDK sends each request in the context of the task that made it, which finds the HTTP statuses here.
statuses: ContextVar[list[int]] = ContextVar("statuses")

# These quote whatever a server sent that they could not parse, secrets included.
for _name in ("client", "mcp.client", "mcp.shared"):
    logging.getLogger(_name).setLevel(logging.CRITICAL)


async def open_http(stack: AsyncExitStack, spec: UpstreamSpec) -> Any:
    client = httpx2.AsyncClient(
        headers=spec.headers,
        timeout=httpx2.Timeout(None, connect=10),
        # Most servers close an idle connection after five seconds, and a request that meets that may be lost.
        limits=httpx2.Limits(max_connections=None, max_keepalive_connections=32, keepalive_expiry=3),
        event_hooks={"response": [_note_status]},
    )
    await stack.enter_async_context(client)
    return await stack.enter_async_context(
        streamable_http_client(
            spec.url, http_client=client, max_sse_event_size=MAX_EVENT_BYTES, keep_open_on_network_error=True
        )
    )


async def open_process(stack: AsyncExitStack, spec: UpstreamSpec, stderr: bytearray) -> Any:
    """`stderr` receives the end of what the process writes there. None of it is logged: it may hold secrets."""
    loop, (reading, writing) = asyncio.get_running_loop(), os.pipe()
    os.set_blocking(reading, False)

    def read() -> None:
        with suppress(BlockingIOError):
            if chunk := os.read(reading, STDERR_KEPT):
                stderr.extend(chunk)
                del stderr[:-STDERR_KEPT]
            else:
                loop.remove_reader(reading)

    stack.callback(os.close, reading)
    stack.callback(loop.remove_reader, reading)
    stack.callback(read)
    loop.add_reader(reading, read)
    server = StdioServerParameters(command=spec.command, args=spec.args, env=spec.env, cwd=spec.cwd or None)
    with open(writing, "w") as errors:
        return await stack.enter_async_context(stdio_client(server, errors))


async def _note_status(response: httpx2.Response) -> None:
    if response.request.method == "POST":
        statuses.get([]).append(response.status_code)
