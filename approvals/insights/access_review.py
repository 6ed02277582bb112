"""What each agent may write, send and delete, for its owner to confirm or trim."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

from django.utils.translation import gettext as _

from approvals import changes, clock
from approvals.access.actors import Actor, Forbidden, Right
from approvals.engine.exposure import exposure
from approvals.engine.policy import Agent, Policy
from approvals.engine.tools import Tool
from approvals.errors import Conflict
from approvals.formats import codec
from approvals.insights import tallies
from approvals.models import AccessReview, Delivery, Key, Person
from approvals.notifications import outbox
from approvals.policy import editing, keys, permissions, snapshot

RISKY = ("write", "send", "delete")


@dataclass(frozen=True)
class Use:
    """One thing that an agent may do."""

    action: str
    tool: Tool
    effect: str

    @property
    def id(self) -> str:
        return f"{self.action}-{self.tool.id}"

    def __str__(self) -> str:
        return f"{self.tool.source}/{self.tool.name}"


@dataclass
class AgentAccess:
    policy: Policy
    agent: Agent
    keys: list[Key]
    last_call: datetime | None
    review: AccessReview | None

    @cached_property
    def uses(self) -> list[Use]:
        catalogue = self.policy.catalogue
        usable = [(catalogue.by_id[pk], actions) for pk, actions in exposure(catalogue, self.agent).tools.items()]
        return [
            Use(action, tool, self.agent.access(tool.source, tool.name).settings[action].effect)
            for action in RISKY
            for tool, actions in usable
            if action in actions
        ]

    @property
    def by_action(self) -> dict[str, list[Use]]:
        return {action: [use for use in self.uses if use.action == action] for action in RISKY}

    @cached_property
    def digest(self) -> str:
        uses = [(use.id, use.effect) for use in self.uses]
        return codec.digest([self.agent.spec.owner, self.agent.observing, uses, [key.prefix for key in self.keys]])

    @property
    def state(self) -> str:
        if self.review is None:
            return "unreviewed"
        if self.review.digest != self.digest:
            return "changed since"
        return "trimmed" if self.review.removed else "confirmed"


def agents_for(actor: Actor) -> list[Agent]:
    """Those that it may read, and those that it owns, which takes no other access."""
    policy = snapshot.current().policy
    return [agent for agent in policy.agents.values() if actor.may(Right.READ, agent.team) or _owns(actor, agent)]


def access_of(agents: Sequence[Agent]) -> list[AgentAccess]:
    policy, ids, live = snapshot.current().policy, [agent.id for agent in agents], defaultdict(list)
    for key in Key.objects.filter(agent_id__in=ids, revoked_at=None).order_by("pk"):
        if key.state == "live":
            live[key.agent_id].append(key)
    last_calls, reviews = tallies.last_calls(), AccessReview.objects.in_bulk(ids)
    return [AgentAccess(policy, each, live[each.id], last_calls.get(each.id), reviews.get(each.id)) for each in agents]


def may_confirm(actor: Actor, agent: Agent) -> bool:
    return actor.may(Right.ADMINISTER, agent.team) or _owns(actor, agent)


def confirm(actor: Actor, name: str, seen: str, dropped: Collection[str], comment: str = "") -> None:
    """`dropped` has the ids of uses and the prefixes of keys to take away. `seen` is the digest that was shown."""
    with changes.policy_change() as change:
        agent = snapshot.current().policy.agents.get(name)
        if agent is None or not may_confirm(actor, agent):
            raise Forbidden
        [access] = access_of([agent])
        if access.digest != seen:
            raise Conflict(_("This agent's access changed after you opened it, so nothing was saved. Look again."))
        change.comment = f"Access review. {comment}".strip()
        removed = _trim(actor, access, dropped)
        [left] = access_of([snapshot.current().policy.agents[name]])
        columns = {"reviewer": actor.name, "reviewed_at": clock.now(), "comment": comment, "removed": removed}
        AccessReview.objects.update_or_create(agent_id=agent.id, defaults=columns | {"digest": left.digest})
        kept = {action: list(map(str, uses)) for action, uses in left.by_action.items()}
        kept["keys"] = [key.prefix for key in left.keys]
        kind = "review.trimmed" if removed else "review.confirmed"
        changes.record(actor, kind, name, removed=removed or None, kept=kept, comment=comment)


def ask_owners(actor: Actor) -> int:
    """Mails the owners of the agents that it administers. Returns how many there are."""
    actor.require_somewhere(Right.ADMINISTER)
    agents = [agent for agent in agents_for(actor) if actor.may(Right.ADMINISTER, agent.team)]
    owners = sorted({agent.spec.owner for agent in agents if agent.spec.owner})
    with changes.policy_change():
        editing.add_people(actor, owners)
        people = list(Person.objects.filter(email__in=owners, is_active=True))
        outbox.post([Delivery(kind=Delivery.Kind.REVIEW, person=person) for person in people])
        changes.record(actor, "review.requested", people=sorted(person.email for person in people))
    return len(people)


def _owns(actor: Actor, agent: Agent) -> bool:
    # Looking at the text first spares compiling every agent.
    return actor.has_session and codec.dumps(actor.name) in agent.own.spec_text and agent.spec.owner == actor.name


def _trim(actor: Actor, access: AgentAccess, dropped: Collection[str]) -> list[str]:
    """It only denies and revokes, so an owner is lent an admin's right for it."""
    trimmer = replace(actor, rights=actor.rights | {Right.READ, Right.ADMINISTER})
    uses, spec, tools = [use for use in access.uses if use.id in dropped], access.agent.spec, defaultdict(list)
    for use in uses:
        tools[use.tool.source, use.action].append(use.tool.name)
    for (source, action), names in tools.items():
        spec = permissions.set_effect(spec, source, names, action, "deny")
    if uses:
        editing.save(trimmer, agents={access.agent.name: spec})
    revoked = [keys.revoke_key(trimmer, key.prefix) for key in access.keys if key.prefix in dropped]
    return [*(f"{use.action} {use}" for use in uses), *(f"key {key.prefix}" for key in revoked)]
