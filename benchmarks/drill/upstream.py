"""The MCP server behind the gateway. It writes each shipment to a file before it answers, so a kill loses none."""

import sys

from mcp.server import MCPServer

from benchmarks.drill import cast


def main(port: str, journal: str) -> None:
    server = MCPServer("depot", log_level="ERROR")

    @server.tool(name=cast.SHIP)
    def ship(sku: str, units: int) -> str:
        with open(journal, "a") as file:
            file.write(f"{sku}\n")
        return f"Shipped {units} units of {sku}"

    server.run("streamable-http", port=int(port), json_response=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
