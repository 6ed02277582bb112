"""Which held calls wait for whom, under today's policy. Every page counts them, so no model is built here."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cache

from django.db.models import F, QuerySet

from approvals import clock
from approvals.engine.groups import Panel, agreed, asked_so_far, panels
from approvals.engine.policy import Policy
from approvals.engine.routing import groups_today
from approvals.models import Hold, Person, Vote

# SQLite uses the index of open holds for a range, but not for IS NOT NULL.
_EVER = datetime(1970, 1, 1, tzinfo=UTC)


def awaiting(person: Person, policy: Policy) -> list[int]:
    """The ids of the holds that still need this person's answer, nearest deadline first."""
    if not any(person.email in group.deciders for group in policy.groups.values()):
        return []
    return [hold_id for hold_id, theirs in _pending(person, policy) if theirs]


def awaiting_others(person: Person, policy: Policy) -> list[int]:
    return [hold_id for hold_id, theirs in _pending(person, policy) if not theirs]


def _pending(person: Person, policy: Policy) -> Iterator[tuple[int, bool]]:
    @cache
    def asked(agent: str, source: str, tool: str, behalf: str, own: str, escalations: int, *groups: str) -> list[Panel]:
        needed = groups_today(policy.agents[agent].access(source, tool), groups or [own], own)
        return list(asked_so_far(panels(policy.groups, needed, behalf), escalations))

    holds = Hold.objects.filter(check_at__gt=_EVER, use_by=None, expires_at__gt=clock.now())
    terms = "call__agent__name", "call__source", "call__tool_name", "call__on_behalf_of", "group", "escalations"
    rows = list(holds.order_by("expires_at", "pk").values_list("pk", "groups", *terms))
    votes = _approvals(holds) if rows else {}
    for hold_id, groups, *row in rows:
        if row[0] in policy.agents:
            yield hold_id, _needs_answer(person.email, asked(*row, *groups), votes.get(hold_id, {}))


def _approvals(holds: QuerySet[Hold]) -> dict[int, dict[str, bool]]:
    """By hold: who has approved the version that stands, and whether they were signed in."""
    found: dict[int, dict[str, bool]] = defaultdict(dict)
    standing = Vote.objects.filter(hold__in=holds, version=F("hold__version"), approve=True)
    for hold_id, email, signed_in in standing.values_list("hold", "person__email", "signed_in"):
        found[hold_id][email] = signed_in
    return found


def _needs_answer(email: str, asked: list[Panel], votes: dict[str, bool]) -> bool:
    """Whether a group of theirs has yet to approve, and lacks their vote. A vote by link can have ceased to count."""
    theirs = [panel for panel in asked if email in panel.people]
    if not (theirs and votes):
        return bool(theirs)
    answered = {panel.answers_for for panel in theirs if email in panel.counted(votes)}
    return not answered.union(agreed(asked, votes)).issuperset(panel.answers_for for panel in theirs)
