"""The drill's company: its policy, and what its approvers do."""

from dataclasses import dataclass
from typing import Any

AGENTS = [f"agent-{n}" for n in range(20)]
GROUPS = {name: [f"{name}-1@example.com", f"{name}-2@example.com"] for name in ("north", "south")}
READ, WRITE, PAY, FORBIDDEN = "check_stock", "reserve_stock", "pay_supplier", "delete_stock"
TICKET, MAIL, REFUND = "read_ticket", "send_mail", "refund"
ACTIONS = {READ: "read", WRITE: "write", PAY: "send", FORBIDDEN: "delete", TICKET: "read", MAIL: "send", REFUND: "send"}
SCHEMA = {
    "type": "object",
    "properties": {"sku": {"type": "string"}, "units": {"type": "integer"}, "supplier": {"type": "string"}},
}
ASKS_ABOVE = 100
# Less than a digest takes, so that hosts are told "pending" and have to ask again.
GATEWAY_WAIT = "5s"

# A held call's sku starts with one of these, which tells its group's first and second member how to answer.
PLANS = {
    "approve": ("approve", None),
    "agree": ("approve", "approve"),
    "differ": ("approve", "reject"),
    "reject": (None, "reject"),
    "ignore": (None, None),
}


@dataclass(frozen=True)
class Limit:
    tool: str
    ceiling: int
    seconds: int
    # Otherwise it counts calls.
    sums_units: bool
    # The argument for each value of which it counts apart.
    by: str = ""

    def spec(self) -> dict[str, Any]:
        counted = {"sum": "units", "max": self.ceiling} if self.sums_units else {"calls": self.ceiling}
        return counted | {"per": f"{self.seconds}s", "otherwise": "deny"} | ({"by": self.by} if self.by else {})


MONTH = 30 * 24 * 3600
# An agent has at most one limit, so that it has one meter.
LIMITS = {
    # Uses lapse all the time, so these two are at their ceiling through every fault.
    **dict.fromkeys(AGENTS[:2], Limit(PAY, ceiling=25, seconds=3, sums_units=True)),
    **dict.fromkeys(AGENTS[2:4], Limit(PAY, ceiling=40, seconds=MONTH, sums_units=False)),
    # Never reached. Their meters count approved calls too.
    **dict.fromkeys(AGENTS[4:12], Limit(WRITE, ceiling=10**9, seconds=MONTH, sums_units=True)),
    **dict.fromkeys(AGENTS[12:14], Limit(PAY, ceiling=12, seconds=3, sums_units=True, by="supplier")),
}
PAYERS = [agent for agent, limit in LIMITS.items() if limit.tool == PAY]


def group_of(agent: str) -> str:
    return list(GROUPS)[AGENTS.index(agent) % len(GROUPS)]


def agent_spec(agent: str, *, permitted: bool = True) -> dict[str, Any]:
    rules = [{"argument": "units", "max": ASKS_ABOVE, "otherwise": "ask"}]
    permissions: dict[str, dict[str, Any]] = {
        READ: {"source": "erp", "tool": READ, "read": "allow"},
        WRITE: {"source": "erp", "tool": WRITE, "write": "allow", "rules": rules},
        PAY: {"source": "erp", "tool": PAY, "send": "allow"},
        TICKET: {"source": "erp", "tool": TICKET, "read": "allow"},
        MAIL: {"source": "erp", "tool": MAIL, "send": "allow", "rules": [{"untainted": True, "otherwise": "deny"}]},
        REFUND: {
            "source": "erp",
            "tool": REFUND,
            "send": "allow",
            "lookups": {"order": {"tool": READ, "same": "sku"}},
            "rules": [{"argument": "units", "max": {"lookup": "order.total"}, "otherwise": "deny"}],
        },
    }
    if limit := LIMITS.get(agent):
        permissions[limit.tool]["limits"] = [limit.spec()]
    granted = list(permissions.values()) if permitted else []
    return {"approvers": group_of(agent), "gateway_wait": GATEWAY_WAIT, "permissions": granted}


def policy(upstream_url: str) -> dict[str, Any]:
    # One source for both doors, so that their calls share its limits.
    source = {
        "mcp": {"url": upstream_url},
        "tools": {name: {"actions": [action], "untrusted": name == TICKET} for name, action in ACTIONS.items()},
    }
    return {
        "version": 1,
        "sources": {"erp": source},
        "approvers": {name: {"members": members} for name, members in GROUPS.items()},
        "agents": {agent: agent_spec(agent) for agent in AGENTS},
    }
