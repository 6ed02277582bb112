"""An agent or a role, as the pages that edit permissions see it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from django.http import Http404
from django.urls import reverse
from django.utils.translation import gettext as _

from approvals import changes
from approvals.engine.policy import Agent, Permissions, Policy
from approvals.engine.specs import AgentSpec, RoleSpec
from approvals.errors import Conflict
from approvals.formats import codec
from approvals.policy import editing, snapshot
from approvals.policy.references import Problem

Change = Callable[["Holder"], RoleSpec]


@dataclass(frozen=True)
class Holder:
    kind: str
    name: str
    policy: Policy

    @classmethod
    def find(cls, kind: str, name: str) -> "Holder":
        policy = snapshot.current().policy
        if name not in (policy.agents if kind == "agent" else policy.roles):
            raise Http404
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
        return Agent(0, self.name, Permissions("agent", self.name, self.own.spec_text), {})

    @property
    def members(self) -> list[str]:
        return [agent.name for agent in self.policy.agents.values() if self.name in agent.spec.roles]

    @property
    def version(self) -> str:
        return codec.digest(self.own.spec_text)

    def url(self, page: str = "") -> str:
        return reverse(f"{self.kind}-{page}" if page else self.kind, args=[self.name])

    def change(self, actor: str, change: Change) -> list[Problem]:
        """`change` gets the holder as it is under the policy lock, so it can tell if someone else got there first."""
        with changes.policy_change():
            spec = change(Holder.find(self.kind, self.name))
            if isinstance(spec, AgentSpec):
                return editing.save(actor, agents={self.name: spec})
            return editing.save(actor, roles={self.name: spec})

    def policy_with(self, spec: RoleSpec) -> Policy:
        """What policy would be, for a preview."""
        own, policy = Permissions(self.kind, self.name, codec.dumps(spec.stated())), self.policy
        if self.is_agent:
            return replace(policy, agents={**policy.agents, self.name: replace(self.agent, own=own)})
        roles = {**policy.roles, self.name: own}
        members = {name: replace(policy.agents[name], all_roles=roles) for name in self.members}
        return replace(policy, roles=roles, agents={**policy.agents, **members})


def require_unchanged(seen: str | None, now: str) -> None:
    if seen != now:
        raise Conflict(
            _("Someone else changed this after you opened it, so nothing was saved. Check it and try again.")
        )
