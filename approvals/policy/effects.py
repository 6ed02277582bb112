"""What a change does to the effects that decide calls, wherever they are stated."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from approvals.engine.actions import ACTIONS
from approvals.engine.policy import Agent, Policy
from approvals.engine.tools import Catalogue, Tool
from approvals.engine.visibility import usable_actions
from approvals.formats import codec


@dataclass(frozen=True)
class Move:
    action: str
    before: str
    after: str


@dataclass(frozen=True)
class Shift:
    """Tools of one source that change in the same way."""

    source: str
    moves: tuple[Move, ...]
    # Whether the agent sees them, before and after.
    was_open: bool
    is_open: bool
    tools: tuple[str, ...]


@dataclass(frozen=True)
class Reach:
    """Agents for which a change does the same. With no shifts, it does nothing for them."""

    agents: list[str]
    shifts: tuple[Shift, ...]


@dataclass(frozen=True)
class Effects:
    # For the agent or the role that is changed.
    own: tuple[Shift, ...]
    # The agents of that role for which it does the same, and those for which it does not.
    alike: list[str]
    others: list[Reach]

    @property
    def version(self) -> str:
        return codec.digest(repr(self))


def shifts(
    before: tuple[Catalogue, Agent | None], after: tuple[Catalogue, Agent | None], tools: Collection[Tool] | None = None
) -> tuple[Shift, ...]:
    """Give `tools` if no others can have changed. An agent or a tool that does not exist is denied everything."""
    if tools is None:
        sources = sorted({source for _catalogue, agent in (before, after) if agent for source in agent.sources})
        tools = [tool for source in sources for tool in after[0].by_source.get(source, {}).values()]
    alike: dict[tuple[str, tuple[Move, ...], bool, bool], list[str]] = defaultdict(list)
    for tool in tools:
        (old, was_open), (new, is_open) = _effects(*before, tool), _effects(*after, tool)
        moves = tuple(
            Move(action, old[action], new[action]) for action in tool.actions.flat if old[action] != new[action]
        )
        if moves or was_open != is_open:
            alike[tool.source, moves, was_open, is_open].append(tool.name)
    return tuple(Shift(*change, tuple(names)) for change, names in alike.items())


def reaches(before: Policy, after: Policy, agents: Sequence[str], tools: Collection[Tool] | None = None) -> list[Reach]:
    alike: dict[tuple[Shift, ...], list[str]] = defaultdict(list)
    # Many agents have the same roles and nothing of their own.
    known: dict[str, tuple[Shift, ...]] = {}
    for name in agents:
        old, new = before.agents.get(name), after.agents.get(name)
        terms = repr(
            [each and (each.spec.permissions, each.spec.roles, each.spec.never, each.team) for each in (old, new)]
        )
        if terms not in known:
            known[terms] = shifts((before.catalogue, old), (after.catalogue, new), tools)
        alike[known[terms]].append(name)
    return sorted((Reach(names, found) for found, names in alike.items()), key=lambda reach: not reach.shifts)


def _effects(catalogue: Catalogue, agent: Agent | None, like: Tool) -> tuple[dict[str, str], bool]:
    tool = catalogue.get(like.source, like.name)
    if agent is None or tool is None or tool.state == "removed":
        return dict.fromkeys(ACTIONS, "deny"), False
    settings = agent.access(tool.source, tool.name).settings
    return {action: setting.effect for action, setting in settings.items()}, bool(usable_actions(agent, tool))
