"""The part of policy that says who is asked about a held call, and on what terms."""

from collections.abc import Iterable

from approvals.engine.groups import panels
from approvals.engine.policy import Access, Policy
from approvals.formats import codec


def named_groups(access: Access) -> set[str]:
    """Those that its rules and limits ask in place of the permission's own group."""
    return {condition.approvers for condition in (*access.rules, *access.limits) if condition.approvers}


def groups_today(access: Access, asked: Iterable[str], own_then: str) -> list[str]:
    """A request follows its permission to a new group. `own_then` was the permission's group when they were asked."""
    return list(dict.fromkeys(access.group if name == own_then else name for name in asked))


def routing_digest(policy: Policy, agent_name: str, tool_id: int) -> str:
    """While this stays the same, no change to policy concerns the agent's held calls to the tool."""
    agent, tool = policy.agents.get(agent_name), policy.catalogue.by_id[tool_id]
    if agent is None:
        return "archived"
    access = agent.access(tool.source, tool.name)
    chain = panels(policy.groups, [access.group, *sorted(named_groups(access))], "")
    groups = (policy.groups[panel.name] for panel in chain)
    return codec.digest([tool.fingerprint, [[each.name, each.spec.stated(), sorted(each.deciders)] for each in groups]])
