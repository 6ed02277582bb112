"""An ordinary MCP client, pointed at the gateway. A script stands in for the model."""

import asyncio
import os

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

SCRIPT = [
    ("erp__check_stock", {"sku": "A-17"}),
    ("erp__reserve_stock", {"sku": "A-17", "units": 20}),
    ("erp__reserve_stock", {"sku": "A-17", "units": 300}),
    ("erp__delete_customer", {"customer": "Acme"}),
]


async def main() -> None:
    http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {os.environ['TOOLCONTROL_KEY']}"}, timeout=60)
    gateway = streamable_http_client(f"{os.environ['TOOLCONTROL_URL']}/mcp", http_client=http)
    async with http, Client(gateway) as client:
        print("Tools:", ", ".join(tool.name for tool in (await client.list_tools()).tools), flush=True)
        for name, arguments in SCRIPT:
            # A model reads "Pending" and repeats the call. A program reads the same in _meta.
            decision = "pending"
            while decision == "pending":
                result = await client.call_tool(name, arguments)
                decision = result.meta["toolcontrol/call"]["decision"]
                print(f"{name}: {result.content[0].text}", flush=True)


if __name__ == "__main__":
    asyncio.run(main())
