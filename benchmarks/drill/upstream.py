"""The MCP server behind the gateway. It runs whatever it is sent, and first notes that in a journal on disk.

python -m benchmarks.drill.upstream PORT JOURNAL
"""

import asyncio
import json
import os
import sys
import time
from itertools import count
from pathlib import Path
from typing import Any

import mcp_types as types
import uvicorn
from mcp.server import Server

from benchmarks.drill import cast

# Long enough for faults to strike between a call's decision and its outcome.
SECONDS = 0.15
FAILS_ONE_IN = 10


def serve(port: int, path: Path) -> None:
    receipts = count(1)

    async def list_tools(context: Any, params: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[types.Tool(name=name, input_schema=cast.SCHEMA) for name in cast.ACTIONS])

    async def call_tool(context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        receipt = next(receipts)
        entry = {"receipt": receipt, "at": time.time(), "tool": params.name, "arguments": params.arguments}
        # With no await before it, a cancellation cannot keep a call out of the journal.
        print(json.dumps(entry), file=journal, flush=True)
        os.fsync(journal.fileno())
        await asyncio.sleep(SECONDS)
        return types.CallToolResult(
            content=[types.TextContent(text=f"Ran {params.name}.")],
            structured_content={"receipt": receipt},
            is_error=receipt % FAILS_ONE_IN == 0,
        )

    server = Server("erp", on_list_tools=list_tools, on_call_tool=call_tool)
    # A session would outlive each node that is killed.
    app = server.streamable_http_app(json_response=True, stateless_http=True)
    with path.open("x") as journal:
        uvicorn.run(app, host="127.0.0.1", port=port, access_log=False)


if __name__ == "__main__":
    serve(int(sys.argv[1]), Path(sys.argv[2]))
