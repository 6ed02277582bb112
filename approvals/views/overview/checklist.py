"""The way from an empty install to its first call."""

from dataclasses import dataclass
from functools import cached_property

from approvals.engine.policy import Agent, Policy
from approvals.insights import rolling
from approvals.models import Call, Key
from approvals.views.agents.examples import Example, example_call


def has_had_a_call() -> bool:
    """The tallies remember calls that retention has removed."""
    return Call.objects.exists() or rolling.mark().call > 0


@dataclass
class Checklist:
    policy: Policy

    @cached_property
    def done(self) -> dict[str, bool]:
        states = {tool.state for tool in self.policy.catalogue.by_id.values()}
        return {
            "tools": bool(states - {"removed"}),
            "review": "reviewed" in states,
            "agent": self.example is not None,
            "approvers": any(self.policy.groups),
            "call": False,
        }

    @property
    def current(self) -> str:
        return next(step for step, done in self.done.items() if not done)

    @cached_property
    def agent(self) -> Agent | None:
        return self.example.agent if self.example else next(iter(self.policy.agents.values()), None)

    @cached_property
    def example(self) -> Example | None:
        return next(filter(None, (example_call(self.policy, agent) for agent in self.policy.agents.values())), None)

    @property
    def has_key(self) -> bool:
        keys = Key.objects.filter(agent_id=self.agent.id) if self.agent else []
        return any(key.state == "live" for key in keys)

    @property
    def snippet(self) -> str:
        return self.example.curl() if self.example else ""
