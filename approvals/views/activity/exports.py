"""Downloads of what the filters match, newest first. They are read in batches, so memory stays flat."""

from collections.abc import AsyncIterator, Callable, Iterator
from itertools import accumulate, groupby
from typing import Any

from asgiref.sync import sync_to_async
from django.db import close_old_connections
from django.db.models import QuerySet
from django.db.models.functions import Length
from django.http import HttpResponseBase, StreamingHttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils import timezone

from approvals import clock
from approvals.access import scoped
from approvals.access.actors import Actor
from approvals.audit.records import call_records, event_record, json_line
from approvals.formats.codec import Json, JsonObject
from approvals.models import Event
from approvals.views.access import Visit, staff
from approvals.views.activity import spreadsheet
from approvals.views.activity.event_sentences import describe
from approvals.views.activity.filters import CallFilter, ChangeFilter
from approvals.views.activity.paging import Search

BATCH, STRETCH = 1000, 100_000
# One call's arguments can be 4 MiB, so a batch is loaded in parts of about this many characters.
PART = 4_000_000
CALL_COLUMNS = (
    *("time_utc", "id", "agent", "source", "tool", "actions", "status", "status_reason", "ran", "outcome"),
    *("decided_by", "decided_at_utc", "comment", "granted_with", "message", "arguments", "edited_arguments"),
    *("context", "on_behalf_of", "justification", "call_id", "key", "first_decision", "first_reason", "run"),
    *("would_decision", "would_reason", "traceparent"),
)
CHANGE_COLUMNS = ("time_utc", "actor", "kind", "subject", "summary", "before", "after", "detail")
_TYPES = {"csv": "text/csv; charset=utf-8", "jsonl": "application/jsonl; charset=utf-8"}


@staff
def calls(request: Visit, extension: str) -> HttpResponseBase:
    form = CallFilter(request.actor, request.GET)
    if not form.is_valid():
        return redirect(reverse("activity", query=request.GET))
    return download("calls", extension, _calls(request.actor, form.search()), CALL_COLUMNS, dict, _call_row)


@staff
def changes(request: Visit, extension: str) -> HttpResponseBase:
    form = ChangeFilter(request.actor, request.GET)
    if not form.is_valid():
        return redirect(reverse("changes", query=request.GET))
    return download(
        "changes", extension, _changes(request.actor, form.events()), CHANGE_COLUMNS, _change_line, _change_row
    )


def download(
    name: str,
    extension: str,
    batches: Iterator[list[Any]],
    columns: tuple[str, ...],
    as_line: Callable[[Any], JsonObject],
    as_row: Callable[[Any], JsonObject],
) -> StreamingHttpResponse:
    def next_text() -> str | None:
        try:
            batch = next(batches, None)
        finally:
            # A slow download must not keep one of the pool's connections.
            close_old_connections()
        if batch is None:
            return None
        if extension == "csv":
            return spreadsheet.lines([row[column] for column in columns] for row in map(as_row, batch))
        return "".join(f"{json_line(as_line(item))}\n" for item in batch)

    # Under ASGI, Django would gather all of a plain iterator before it sent any.
    async def content() -> AsyncIterator[str]:
        if extension == "csv":
            yield spreadsheet.BOM + spreadsheet.lines([columns])
        while (text := await sync_to_async(next_text)()) is not None:
            yield text

    filename = f"toolcontrol-{name}-{timezone.localdate(clock.now())}.{extension}"
    headers = {"Content-Disposition": f'attachment; filename="{filename}"'}
    return StreamingHttpResponse(content(), content_type=_TYPES[extension], headers=headers)


def _calls(actor: Actor, search: Search) -> Iterator[list[JsonObject]]:
    length = Length("arguments") + Length("context") + Length("justification")
    found = search.page(None, BATCH, STRETCH, length=length)
    while True:
        for ids in _parts([(call.pk, call.length) for call in found.calls]):  # type: ignore[attr-defined]
            yield call_records(list(scoped.calls(actor).filter(pk__in=ids).order_by("-created_at", "-pk")))
        if found.next is None:
            return
        found = search.page(found.next, BATCH, STRETCH, length=length)


def _changes(actor: Actor, events: QuerySet[Event]) -> Iterator[list[Event]]:
    sizes = rest = events.values_list("pk", Length("detail"))
    while batch := list(rest[:BATCH]):
        for ids in _parts(batch):
            yield list(scoped.events(actor).filter(pk__in=ids).order_by("-pk"))
        rest = sizes.filter(pk__lt=batch[-1][0])


def _parts(sizes: list[tuple[int, int]]) -> Iterator[list[int]]:
    totals = zip(sizes, accumulate(size for _, size in sizes), strict=True)
    for _, part in groupby(totals, lambda pair: pair[1] // PART):
        yield [pk for (pk, _), _ in part]


def _call_row(line: JsonObject) -> JsonObject:
    """People read a spreadsheet without the manual, so its headings say which answer and which time zone."""
    return line | {
        "time_utc": line["at"],
        "actions": ",".join(line["all_actions"]),
        "decided_by": ", ".join(line["decided_by"]),
        "decided_at_utc": line["decided_at"],
        "context": line["context"] or None,
        "first_decision": line["decision"],
        "first_reason": line["reason"],
        "would_decision": line["would"] and line["would"]["decision"],
        "would_reason": line["would"] and line["would"]["reason"],
    }


def _change_line(event: Event) -> JsonObject:
    return event_record(event, None)


def _change_row(event: Event) -> JsonObject:
    detail: dict[str, Json] = dict(event.detail)
    sides = {side: detail.pop(side, None) for side in ("before", "after")}
    about = {"time_utc": event.created_at, "actor": event.actor, "kind": event.kind, "subject": event.subject}
    return about | sides | {"summary": describe(event).title, "detail": detail or None}
