"""What an agent sees: exactly the tools to which some call can get as far as its arguments being judged."""

from collections.abc import Iterator

from approvals.engine.actions import ALL, same_value
from approvals.engine.decide import refusals
from approvals.engine.policy import Agent, Policy
from approvals.engine.tools import Tool
from approvals.formats import relayed
from approvals.formats.codec import Json
from approvals.formats.listing import MOST_TOOLS, Listed, over_limit


def usable_actions(agent: Agent, tool: Tool) -> frozenset[str]:
    """The actions that the agent could take with the tool, were it not paused. Empty when the tool is closed to it."""
    if tool.state != "reviewed":
        return frozenset()
    access = agent.access(tool.source, tool.name)
    picker = tool.actions.argument
    # A later definition can drop the argument that picks the action, and then every call counts as all four.
    possible = {ALL} if picker and picker not in tool.schema.root.properties else tool.actions.possibilities()
    return frozenset().union(*(actions for actions in possible if not refusals(access, tool, actions)))


def is_seen(agent: Agent, tool: Tool) -> bool:
    """An observing agent is shown all that it could be allowed, or its use of that would never be observed."""
    if tool.is_fallback:
        return False
    # No call comes for a tool that the provider runs, so there would be nothing to observe.
    if not agent.observing or tool.state in ("removed", "broken") or tool.definition.provider_run:
        return bool(usable_actions(agent, tool))
    possible = tool.actions.possibilities() if tool.state == "reviewed" else {ALL}
    return tool.source in agent.sources and any(map(agent.barred(tool.source).isdisjoint, possible))


def seen_tools(policy: Policy, agent: Agent) -> Iterator[Tool]:
    if agent.paused or policy.stopped:
        return
    for source in sorted(agent.sources):
        for tool in policy.catalogue.by_source.get(source, {}).values():
            if tool.name not in relayed.DEFINITIONS and is_seen(agent, tool):
                yield tool


def listing(policy: Policy, agent: Agent) -> list[Listed]:
    return [as_listed(agent, tool) for tool in seen_tools(policy, agent)]


def refusing_formats(policy: Policy, agent: Agent) -> dict[str, int]:
    """The formats whose providers would refuse as many tools as the agent sees, each with its limit."""
    offered = [tool for source in agent.sources for tool in policy.catalogue.by_source.get(source, {}).values()]
    if len(offered) <= min(MOST_TOOLS.values()):
        return {}
    usable = [tool.definition for tool in offered if is_seen(agent, tool)]
    return {format: most for format in MOST_TOOLS if (most := over_limit(format, usable))}


def as_listed(agent: Agent, tool: Tool) -> Listed:
    by = tool.actions.by
    if by is None or tool.state != "reviewed" or (declared := tool.schema.root.properties.get(by)) is None:
        return Listed(tool.listed_name, tool.definition)
    access = agent.access(tool.source, tool.name)

    def permits(actions: frozenset[str]) -> bool:
        return actions.isdisjoint(agent.barred(tool.source)) if agent.observing else access.permits(actions)

    def passing(values: list[Json]) -> tuple[Json, ...]:
        distinct = [v for index, v in enumerate(values) if not any(same_value(v, w) for w in values[:index])]
        return tuple(value for value in distinct if permits(tool.actions.of_operation(value)))

    in_schema = passing(list(declared.enum or ()))
    mapped = passing([value for value, _ in tool.actions.operations])
    return Listed(tool.listed_name, tool.definition, (by, in_schema or mapped))
