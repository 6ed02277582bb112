"""The drill's company: its policy, and what its approvers do."""

from typing import Any

AGENTS = [f"agent-{n}" for n in range(20)]
GROUPS = {name: [f"{name}-1@example.com", f"{name}-2@example.com"] for name in ("north", "south")}
READ, WRITE, FORBIDDEN = "check_stock", "reserve_stock", "delete_stock"
ASKS_ABOVE = 100

# A held call's sku starts with one of these, which tells its group's first and second member how to answer.
PLANS = {
    "approve": ("approve", None),
    "agree": ("approve", "approve"),
    "differ": ("approve", "reject"),
    "reject": (None, "reject"),
    "ignore": (None, None),
}


def group_of(agent: str) -> str:
    return list(GROUPS)[AGENTS.index(agent) % len(GROUPS)]


def agent_spec(agent: str, *, permitted: bool = True) -> dict[str, Any]:
    rules = [{"argument": "units", "max": ASKS_ABOVE, "otherwise": "ask"}]
    permissions = [
        {"source": "erp", "tool": READ, "read": "allow"},
        {"source": "erp", "tool": WRITE, "write": "allow", "rules": rules},
    ]
    return {"approvers": group_of(agent), "permissions": permissions if permitted else []}


def policy() -> dict[str, Any]:
    schema = {"type": "object", "properties": {"sku": {"type": "string"}, "units": {"type": "integer"}}}
    actions = {READ: "read", WRITE: "write", FORBIDDEN: "delete"}
    source = {
        "definitions": [{"name": name, "inputSchema": schema} for name in actions],
        "tools": {name: {"actions": [action]} for name, action in actions.items()},
    }
    return {
        "version": 1,
        "sources": {"erp": source},
        "approvers": {name: {"members": members} for name, members in GROUPS.items()},
        "agents": {agent: agent_spec(agent) for agent in AGENTS},
    }
