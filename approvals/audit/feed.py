"""The trail a page at a time, for a collector. Following the cursors gives each record exactly once."""

import re
from dataclasses import dataclass
from typing import Any

from django.db.models import Q, QuerySet
from django.db.models.functions import Length

from approvals.access import scoped
from approvals.access.actors import Actor, Right
from approvals.audit import records, sealing
from approvals.audit.reading import Mark, newest, settled
from approvals.errors import Conflict, Invalid
from approvals.formats.codec import JsonObject

CURSOR = r"^(|0|[0-9]{1,18}\.[0-9]{1,18})$"
# A page ends early once its calls, or its events, have this many characters.
PAGE_CHARACTERS = 8_000_000


@dataclass(frozen=True)
class Page:
    items: list[JsonObject]
    # Where the next one starts. A page with no items is the end of the trail, for now.
    next: str


def page(actor: Actor, after: str, size: int) -> Page:
    """Up to `size` calls and as many events. Ids are given out before a commit, so it waits for writers to finish."""
    actor.require_somewhere(Right.READ)
    start = read_cursor(after)
    end = settled(start)
    if start.passes(Mark(*map(max, newest(), sealing.reach(sealing.latest())))):
        raise Conflict("This cursor is past the end of the trail. If a backup was restored, start from an earlier one.")
    calls = scoped.calls(actor).filter(pk__gt=start.call, pk__lte=end.call)
    last_call = _last_of(calls, size, Length("arguments") + Length("context")) or start.call
    events = scoped.events(actor).filter(pk__gt=start.event, pk__lte=end.event)
    # No event comes before its call.
    upcoming = events.filter(pk__lte=_last_of(events, size, Length("detail")) or 0).order_by("pk")
    too_early = upcoming.filter(call_id__gt=last_call).values_list("pk", flat=True).first()
    ids = list(upcoming.filter(Q(pk__lt=too_early) if too_early else Q()).values_list("pk", flat=True))
    stop = Mark(last_call, ids[-1] if ids else start.event)
    items = records.trail(calls.filter(pk__lte=stop.call), events.filter(pk__lte=stop.event))
    return Page(list(items), f"{stop.call}.{stop.event}")


def read_cursor(cursor: str) -> Mark:
    if not re.fullmatch(CURSOR, cursor):
        raise Invalid([(("after",), "is not a cursor; give 0 for the start, or the `next` of an earlier page")])
    return Mark(*map(int, cursor.split("."))) if "." in cursor else Mark()


def _last_of(rows: QuerySet[Any], size: int, length: Any) -> int | None:
    last, characters = None, 0
    for pk, more in rows.order_by("pk").values_list("pk", length)[:size]:
        last, characters = pk, characters + more
        if characters >= PAGE_CHARACTERS:
            break
    return last
