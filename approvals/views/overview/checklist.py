"""The way from an empty install to its first call."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from approvals.access import scoped
from approvals.access.actors import Actor, Right
from approvals.engine.groups import Group
from approvals.engine.policy import Agent, Policy
from approvals.insights import rolling
from approvals.views.agents.examples import Example, example_call


def has_had_a_call(actor: Actor) -> bool:
    """The tallies remember calls that retention has removed."""
    return scoped.calls(actor).exists() or (actor.may(Right.READ) and rolling.mark().call > 0)


@dataclass
class Checklist:
    actor: Actor
    policy: Policy

    @cached_property
    def done(self) -> dict[str, bool]:
        return {
            "tools": self.usable > 0,
            "review": self.reviewed > 0,
            "agent": self.example is not None,
            "approvers": bool(self._groups_named & self._groups_able),
            "call": False,
        }

    @property
    def current(self) -> str:
        return next(step for step, done in self.done.items() if not done)

    @property
    def usable(self) -> int:
        """How many tools there are to review."""
        return self._states.total() - self._states["removed"] - self._states["broken"]

    @property
    def reviewed(self) -> int:
        return self._states["reviewed"]

    @property
    def group(self) -> Group | None:
        """The group that is nearest to completing its step: one that an agent names, else one that can approve."""
        names = sorted(filter(None, self.policy.groups))
        nearest = max(names, key=lambda name: (name in self._groups_named, name in self._groups_able), default=None)
        return self.policy.groups[nearest] if nearest else None

    @cached_property
    def agent(self) -> Agent | None:
        return self.example.agent if self.example else next(iter(self.policy.agents.values()), None)

    @cached_property
    def example(self) -> Example | None:
        return next(filter(None, (example_call(self.policy, agent) for agent in self.policy.agents.values())), None)

    @cached_property
    def observer(self) -> Agent | None:
        return next((agent for agent in self.policy.agents.values() if agent.observing), None)

    @property
    def has_key(self) -> bool:
        keys = scoped.keys(self.actor).filter(agent_id=self.agent.id) if self.agent else []
        return any(key.state == "live" for key in keys)

    @property
    def snippet(self) -> str:
        return self.example.curl() if self.example else ""

    @cached_property
    def _states(self) -> Counter[str]:
        return Counter(tool.state for tool in self.policy.catalogue.by_id.values())

    @cached_property
    def _groups_named(self) -> set[str]:
        """By an agent, or by one of its permissions or its roles'."""
        agents = self.policy.agents.values()
        entries = [entry for a in agents for holder in (a.own, *a.roles) for entry in holder.spec.permissions]
        return {name for name in (*(a.spec.approvers for a in agents), *(e.approvers for e in entries)) if name}

    @cached_property
    def _groups_able(self) -> set[str]:
        return {name for name, group in self.policy.groups.items() if len(group.members) >= group.spec.quorum}
