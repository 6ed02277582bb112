"""An argument that a rule or limit reads changes the decision, so it cannot also be a tool's commentary."""

from collections.abc import Iterator, Mapping

from approvals import changes
from approvals.access.actors import Actor, Right
from approvals.catalogue import reviewing
from approvals.engine.policy import Permissions
from approvals.engine.specs import ToolSpec
from approvals.engine.tools import Tool
from approvals.errors import Invalid
from approvals.formats.text import quote
from approvals.policy import snapshot
from approvals.policy.references import Problem, arguments_read


def review(actor: Actor, seen: Mapping[int, str], spec: ToolSpec, unchanged: changes.Check) -> None:
    """A review that states a tool's settings. The catalogue itself knows nothing of rules."""
    actor.require_somewhere(Right.ADMINISTER)
    with changes.policy_change():
        reviewing.review(actor, seen, spec, unchanged)
        if spec.commentary:
            check(actor)


def check(actor: Actor) -> None:
    """Raises Invalid. Call it inside a change to tools' settings or to permissions, once that is made."""
    actor.require_somewhere(Right.ADMINISTER)
    policy = snapshot.current().policy
    tools = [tool for tool in policy.catalogue.by_id.values() if tool.commentary]
    holders = [*policy.roles.values(), *(agent.own for agent in policy.agents.values())]
    found = [(holder, problem) for tool in tools for holder in holders for problem in _readers(holder, tool)]
    if seen := [problem for holder, problem in found if actor.may(Right.READ, holder.team)]:
        raise Invalid(seen)
    if found:
        raise Invalid([(("commentary",), "another team's rule or limit reads this argument")])


def _readers(holder: Permissions, tool: Tool) -> Iterator[Problem]:
    for index, entry in enumerate(holder.spec.permissions):
        if entry.source != tool.source or tool.name not in (entry.tool or [tool.name]):
            continue
        conditions = [each for each in entry.conditions() if tool.name not in each.except_tools]
        read = {name for condition in conditions for name in arguments_read(entry, condition)}
        for name in sorted(read & tool.commentary):
            place = f"{holder.kind}s", holder.name, "permissions", index
            yield place, f"a rule or limit reads {quote(name)}, so it cannot be commentary of {tool.name}"
