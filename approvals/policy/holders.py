"""An agent or a role: whatever holds permissions. Changes one, and says beforehand what a change would do."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from approvals import changes
from approvals.access.actors import Actor, Right
from approvals.engine.policy import Agent, Permissions, Policy
from approvals.engine.specs import AgentSpec, RoleSpec
from approvals.engine.tools import Tool
from approvals.formats import codec
from approvals.policy import editing
from approvals.policy.effects import Effects, reaches, shifts
from approvals.policy.reading import policy_for
from approvals.policy.references import Problem


class NoHolder(LookupError):
    def __init__(self, kind: str, name: str) -> None:
        self.kind = kind
        self.name = name


@dataclass(frozen=True)
class Holder:
    kind: str
    name: str
    policy: Policy

    @classmethod
    def find(cls, actor: Actor, kind: str, name: str) -> Self:
        policy = policy_for(actor)
        if name not in (policy.agents if kind == "agent" else policy.roles):
            raise NoHolder(kind, name)
        return cls(kind, name, policy)

    @property
    def is_agent(self) -> bool:
        return self.kind == "agent"

    @property
    def own(self) -> Permissions:
        return self.policy.agents[self.name].own if self.is_agent else self.policy.roles[self.name]

    @property
    def spec(self) -> RoleSpec:
        return self.own.spec

    @cached_property
    def agent(self) -> Agent:
        """For a role: an agent that has its permissions and nothing else."""
        if self.is_agent:
            return self.policy.agents[self.name]
        return Agent(0, self.name, Permissions("agent", self.name, self.own.spec_text), {}, owners=self.policy.owners)

    @cached_property
    def without_never(self) -> Agent:
        """The agent as it would be if `never` were lifted."""
        stated = codec.dumps(self.agent.spec.stated() | {"never": []})
        return replace(self.agent, own=Permissions("agent", self.name, stated))

    @cached_property
    def members(self) -> list[str]:
        """The agents that have this role."""
        agents = () if self.is_agent else self.policy.agents.values()
        return [agent.name for agent in agents if self.name in agent.spec.roles]

    @property
    def reached(self) -> list[Agent]:
        return [self.agent, *(self.policy.agents[name] for name in self.members)]

    def tools_by_id(self, ids: Iterable[str]) -> list[Tool]:
        """Those that exist, in the order given."""
        known = {str(tool.id): tool for tool in self.policy.catalogue.by_id.values()}
        return [known[each] for each in dict.fromkeys(ids) if each in known]

    def change(self, actor: Actor, change: Callable[[Self], RoleSpec]) -> list[Problem]:
        """`change` gets the holder as it is under the policy lock, so it can tell if someone else got there first."""
        actor.require_somewhere(Right.ADMINISTER)
        with changes.policy_change():
            spec = change(self.find(actor, self.kind, self.name))
            if isinstance(spec, AgentSpec):
                return editing.save(actor, agents={self.name: spec})
            return editing.save(actor, roles={self.name: spec})

    def with_spec(self, spec: RoleSpec) -> Self:
        """What it would be, for a preview."""
        return replace(self, policy=self._policy_with(spec))

    def effects_of(self, after: "Holder", tools: Collection[Tool] | None = None) -> Effects:
        """Of becoming `after`. Give `tools` if no others can have changed."""
        catalogue = self.policy.catalogue
        own = shifts((catalogue, self.agent), (catalogue, after.agent), tools)
        members = reaches(self.policy, after.policy, self.members, tools)
        alike = [name for reach in members if own and reach.shifts == own for name in reach.agents]
        return Effects(own, alike, [reach for reach in members if reach.shifts != own])

    def effects_of_lifting_never(self, spec: RoleSpec) -> Effects | None:
        """None unless `spec` takes an action out of `never` and some tool's effects would change."""
        if not isinstance(spec, AgentSpec) or set(self.agent.spec.never) <= set(spec.never):
            return None
        effects = self.effects_of(self.with_spec(spec))
        return effects if effects.own else None

    def _policy_with(self, spec: RoleSpec) -> Policy:
        own, policy = Permissions(self.kind, self.name, codec.dumps(spec.stated())), self.policy
        if self.is_agent:
            return replace(policy, agents={**policy.agents, self.name: replace(self.agent, own=own)})
        roles = {**policy.roles, self.name: own}
        members = {name: replace(policy.agents[name], all_roles=roles) for name in self.members}
        return replace(policy, roles=roles, agents={**policy.agents, **members})
