"""Asks an MCP server for its tools, on a connection of its own."""

import asyncio
import time

from approvals.formats import codec
from approvals.formats.codec import Json
from approvals.upstreams.failures import UpstreamError
from approvals.upstreams.links import Link
from approvals.upstreams.spec import UpstreamSpec

LIST_SECONDS = 20.0


def list_tools(spec: UpstreamSpec, max_bytes: int) -> bytes:
    """Every page as one JSON document, or UpstreamError: part of a list would make the other tools look removed."""
    return codec.encode({"tools": asyncio.run(_list(spec, max_bytes))})


async def _list(spec: UpstreamSpec, max_bytes: int) -> list[Json]:
    link = Link(spec)
    try:
        await link.connected()
        tools: list[Json] = []
        cursors: set[str] = set()
        params, size, deadline = dict[str, str](), 0, time.monotonic() + LIST_SECONDS
        while time.monotonic() < deadline:
            page = await link.request("tools/list", params, deadline - time.monotonic())
            if not isinstance(page.get("tools"), list):
                raise UpstreamError("its answer holds no list of tools")
            tools += page["tools"]
            if (size := size + len(codec.encode(page))) > max_bytes:
                raise UpstreamError(f"its list of tools is larger than {max_bytes // 2**20} MiB")
            # An empty string is a cursor like any other.
            if not isinstance(cursor := page.get("nextCursor"), str):
                return tools
            if cursor in cursors:
                raise UpstreamError("its list of tools goes round in a circle")
            cursors.add(cursor)
            params = {"cursor": cursor}
        raise UpstreamError("its list of tools did not end in time")
    finally:
        await link.close()
