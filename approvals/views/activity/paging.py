"""Pages of calls, newest first, at a cost that does not grow with the table.

Only time, agent and tool have indexes, since each slows every decision. Other filters are tested on a bounded stretch
of an index, and a page that runs out of stretch says where to go on from.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Q, QuerySet

from approvals import clock
from approvals.models import Call


@dataclass(frozen=True)
class Place:
    """Just after this call. With a `pk` of 0, after every call of that moment."""

    PATTERN = r"\A[0-9]{1,17}-[0-9]{1,18}\Z"

    at: datetime
    pk: int

    def __str__(self) -> str:
        return f"{clock.to_microseconds(self.at)}-{self.pk}"

    @classmethod
    def read(cls, text: str) -> "Place | None":
        ticks, _, pk = text.partition("-")
        return cls(clock.from_microseconds(int(ticks)), int(pk)) if text else None


@dataclass(frozen=True)
class Found:
    calls: list[Call]
    # None at the end.
    next: Place | None


@dataclass(frozen=True)
class Search:
    # The calls that one index gives in order of time, and what else they must meet.
    along: QuerySet[Call, Any]
    others: Q

    def page(self, after: Place | None, size: int, stretch: int, *columns: str, **computed: Any) -> Found:
        calls, edge = self.along, None
        if after:
            calls = calls.filter(created_at__lte=after.at).exclude(created_at=after.at, pk__gte=after.pk)
        if self.others:
            older = self.along.filter(created_at__lt=after.at) if after else self.along
            edge = older.order_by("-created_at").values_list("created_at", flat=True)[stretch:].first()
            calls = calls.filter(self.others, Q(created_at__gte=edge) if edge else Q())
        ordered = calls.only("created_at", *columns).annotate(**computed).order_by("-created_at", "-pk")
        rows = list(ordered[: size + 1])
        if len(rows) > size:
            return Found(rows[:size], Place(rows[size - 1].created_at, rows[size - 1].pk))
        return Found(rows, Place(edge, 0) if edge else None)
