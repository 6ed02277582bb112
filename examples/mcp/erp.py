"""A small ERP as an MCP server. It knows nothing of Toolcontrol."""

from mcp.server import MCPServer

server = MCPServer("erp")
stock = {"A-17": 420}


@server.tool()
def check_stock(sku: str) -> str:
    """Look up how many units of a product are in stock."""
    return f"{stock.get(sku, 0)} units of {sku} in stock"


@server.tool()
def reserve_stock(sku: str, units: int) -> str:
    """Reserve units of a product."""
    if not 0 < units <= stock.get(sku, 0):
        return f"Cannot reserve {units} units of {sku}"
    stock[sku] -= units
    return f"Reserved {units} units of {sku}; {stock[sku]} left"


@server.tool()
def delete_customer(customer: str) -> str:
    """Delete a customer and their orders."""
    return f"Deleted {customer}"


if __name__ == "__main__":
    server.run()
