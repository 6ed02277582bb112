"""What became of a rule, a limit, a role or an agent, as the log of changes tells it."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import QuerySet

from approvals.access import scoped
from approvals.access.actors import Actor, Right
from approvals.engine.rules import condition_id
from approvals.engine.specs import PermissionSpec, RoleSpec
from approvals.formats.codec import JsonObject
from approvals.models import Event
from approvals.policy.permissions import conditions_of

CHANGES_SEARCHED = 500


@dataclass(frozen=True)
class Departure:
    """The change that took a rule or limit away, and those that the same change put there."""

    event: Event
    condition: JsonObject
    successors: list[JsonObject]


@dataclass(frozen=True)
class Place:
    """The rules or the limits that an agent or a role states for one tool, or with no tool, for a source."""

    actor: Actor
    kind: str
    holder: str
    source: str
    tool: str
    section: str

    def conditions(self, spec: RoleSpec) -> dict[str, JsonObject]:
        return conditions_of(self._entry(spec.stated()), self.section)

    def departure(self, gone_id: str) -> Departure | None:
        """None if the log does not reach back to it."""
        for event in _changes(self.actor, self.kind, self.holder).order_by("-pk")[:CHANGES_SEARCHED].iterator(20):
            before = conditions_of(self._entry(event.detail.get("before")), self.section)
            if gone_id in before:
                after = conditions_of(self._entry(event.detail.get("after")), self.section)
                return Departure(event, before[gone_id], [new for key, new in after.items() if key not in before])
        return None

    def id_at(self, position: int, moment: datetime, current: RoleSpec) -> str:
        """The id of the one that was at this position then, or nothing."""
        next_change = _changes(self.actor, self.kind, self.holder).filter(created_at__gt=moment).order_by("pk").first()
        entry = self._entry(next_change.detail.get("before") if next_change else current.stated())
        if entry is None or position >= len(listed := getattr(entry, self.section)):
            return ""
        return condition_id(listed[position], entry.tool)

    def _entry(self, spec: JsonObject | None) -> PermissionSpec | None:
        for entry in (spec or {}).get("permissions", ()):
            tools = entry.get("tool", "")
            if entry["source"] == self.source and self.tool in (tools if isinstance(tools, list) else [tools]):
                return PermissionSpec.model_validate(entry)
        return None


def retirement(actor: Actor, kind: str, name: str) -> Event | None:
    """The latest deletion of a role, or archiving of an agent, by this name."""
    actor.require_somewhere(Right.READ)
    events = scoped.events(actor).filter(call=None, kind__in=[f"{kind}.deleted", f"{kind}.archived"], subject=name)
    return events.order_by("-pk").first()


def _changes(actor: Actor, kind: str, name: str) -> QuerySet[Event]:
    kinds = [f"{kind}.{verb}" for verb in ("changed", "restored", "deleted")]
    return scoped.events(actor).filter(call=None, kind__in=kinds, subject=name)
