"""A call's status, outcome and edit change after it is sealed, so they are checked against its events."""

from collections.abc import Iterator
from dataclasses import dataclass

from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast

from approvals.audit.leaves import CHUNK
from approvals.formats import codec
from approvals.formats.codec import Json
from approvals.models import Call, Event
from approvals.models.calls import OPEN
from approvals.models.fields import STORED_DEPTH

_FIRST = {"allow": "allowed", "deny": "denied", "pending": "pending"}
_MOVES = {f"call.{status}": status for status in Call.Status.values} | {"call.asked_again": "pending"}
_KINDS = [*_MOVES, "call.edited", "call.outcome"]


@dataclass(slots=True)
class _State:
    status: str
    outcome: str = ""
    edited: bytes | None = None

    def follow(self, kind: str, detail: Json) -> None:
        """An event that could not have happened, such as a denied call being allowed, explains nothing."""
        if kind == "call.outcome":
            if self.status == "allowed" and self.outcome in ("", "unknown"):
                self.outcome = detail.get("status")
        elif self.status not in OPEN:
            return
        elif kind == "call.edited":
            self.edited = codec.canonical(detail.get("after"))
        else:
            self.status = _MOVES[kind]
            if kind == "call.asked_again" or (kind == "call.allowed" and detail.get("reason") != "approved"):
                self.edited = None


def disagreements(calls: QuerySet[Call]) -> Iterator[tuple[int, str]]:
    """The id of each call that its events do not explain, with the column that differs."""
    rows = list(calls.values_list("pk", "decision", "status", "outcome", Cast("edited_arguments", TextField())))
    states = {pk: _State(_FIRST.get(decision, "")) for pk, decision, *_ in rows}
    events = Event.objects.filter(call__in=calls.values("pk"), kind__in=_KINDS).order_by("pk")
    for pk, kind, text in events.values_list("call_id", "kind", Cast("detail", TextField())).iterator(CHUNK):
        states[pk].follow(kind, detail if isinstance(detail := _read(text), dict) else {})
    for pk, _, status, outcome, edited in rows:
        state = states[pk]
        if status != state.status:
            yield pk, "status"
        elif outcome != state.outcome:
            yield pk, "outcome"
        elif (edited is not None or state.edited) and state.edited != _final_arguments(pk, edited):
            yield pk, "edited_arguments"


def _final_arguments(pk: int, edited: str | None) -> bytes:
    """An edit back to the original arguments is stored as no edit."""
    if edited is None:
        edited = Call.objects.values_list(Cast("arguments", TextField()), flat=True).get(pk=pk)
    return codec.canonical(_read(edited))


def _read(text: str) -> Json:
    try:
        return codec.loads(text, max_depth=STORED_DEPTH)
    except codec.BadJson:
        return text
