"""One call, from its request to its outcome."""

from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from approvals import words
from approvals.engine.notes import Note, message_for_model
from approvals.formats.codec import Json, JsonObject
from approvals.models import Call, Event, Hold
from approvals.policy import snapshot
from approvals.views.access import Visit, staff
from approvals.views.activity.wording import REASONS, Line, compared, facts, moment

# A runtime can repeat a call without end, and only the newest of those are shown.
REPEATS = ("call.repeated", "call.joined")
MAX_REPEATS, MAX_STEPS = 10, 300

# Each kind's tone, icon and sentence.
_STEPS = {
    "call.held": ("ask", "mail", gettext_lazy("Held until %(expires_at)s")),
    "call.routed": ("neutral", "mail", gettext_lazy("More people were asked")),
    "call.reminded": ("neutral", "bell", gettext_lazy("A reminder was sent")),
    "call.escalated": ("ask", "chevrons-up", gettext_lazy("Escalated to %(group)s")),
    "call.asked_again": ("ask", "rotate-ccw", gettext_lazy("Started over, because the tool or its approvers changed")),
    "call.voted approve": ("allow", "thumbs-up", gettext_lazy("%(actor)s said yes")),
    "call.voted reject": ("deny", "thumbs-down", gettext_lazy("%(actor)s said no")),
    "call.edited": ("info", "pencil", gettext_lazy("%(actor)s edited the arguments")),
    "call.approved": ("allow", "user-check", gettext_lazy("Approved")),
    "call.rejected": ("deny", "user-x", gettext_lazy("Rejected")),
    "call.allowed": ("allow", "check", gettext_lazy("Asked again, and allowed to run: %(reason)s")),
    "call.denied": ("deny", "ban", gettext_lazy("Closed as denied: %(reason)s")),
    "call.expired": ("neutral", "clock", gettext_lazy("Expired with no decision")),
    "call.expired unused": ("neutral", "clock", gettext_lazy("The approval expired unused")),
    "call.cancelled": ("neutral", "undo-2", gettext_lazy("Withdrawn by %(actor)s")),
    "call.joined": ("neutral", "merge", gettext_lazy("Repeated under another call id: %(call_id)s")),
    "call.repeated": ("neutral", "repeat", gettext_lazy("Repeated, and answered %(answer)s: %(reason)s")),
    "call.outcome succeeded": ("allow", "circle-check", gettext_lazy("It ran and succeeded")),
    "call.outcome failed": ("deny", "circle-x", gettext_lazy("It ran and failed")),
    "call.outcome unknown": ("ask", "circle-question-mark", gettext_lazy("It may or may not have run")),
    "grant.given call": ("allow", "timer", gettext_lazy("The same call is approved in advance until %(until)s")),
    "grant.given tool": ("allow", "timer", gettext_lazy("This tool is approved in advance until %(until)s")),
    "grant.ended": ("neutral", "timer-off", gettext_lazy("%(actor)s ended the approval in advance")),
}


@dataclass(frozen=True)
class Step:
    at: datetime
    tone: str
    icon: str
    title: str
    aside: str = ""
    comment: str = ""
    notes: tuple[Note, ...] = ()
    lines: tuple[Line, ...] = ()
    result: Json = None


class _Parts(dict[str, str]):
    def __missing__(self, key: str) -> str:
        return "…"


@staff
def call(request: Visit, uuid: UUID) -> HttpResponse:
    row = get_object_or_404(Call.objects.select_related("agent"), uuid=uuid)
    catalogue = snapshot.current().policy.catalogue
    tool = catalogue.by_id.get(row.tool_id or 0)
    hold = Hold.objects.filter(call=row).first()
    if hold:
        hold.call = row
    repeats = list(row.events.filter(kind__in=REPEATS).order_by("-pk")[: MAX_REPEATS + 1])
    events = [*row.events.exclude(kind__in=REPEATS).order_by("-pk")[:MAX_STEPS], *repeats[:MAX_REPEATS]]
    context = {
        "call": row,
        "tool": tool,
        "hold": hold,
        "status": hold.status if hold else row.status,
        "may_open_request": hold and hold.asks.filter(person=request.user).exists(),
        "reason": REASONS.get(row.reason, row.reason),
        "told": message_for_model(row.decision, row.reason, row.why),
        "schema": tool.schema.root if tool else None,
        "secrets": tool.secret_arguments if tool else catalogue.secret_arguments,
        "tested": [note.values["argument"] for note in row.why if note.origin and "argument" in note.values],
        "about_the_tool": ("unreviewed", "changed", "broken", "invalid", "unlisted", "unchecked"),
        "steps": [step(event) for event in sorted(events, key=lambda event: event.pk)],
        "more_repeats": len(repeats) > MAX_REPEATS,
    }
    return render(request, "activity/call.html", context)


def step(event: Event) -> Step:
    detail = event.detail
    variant = detail.get("verdict") or detail.get("status") or detail.get("scope")
    variant = "unused" if detail.get("unused_approval") else variant
    known = _STEPS.get(f"{event.kind} {variant}") or _STEPS.get(event.kind)
    if known is None:
        return Step(event.created_at, "neutral", "dot", event.kind, words.actor(event.actor), lines=facts(detail))
    tone, icon, sentence = known
    voted = event.kind == "call.voted"
    aside = _("Sent to %(people)s") % {"people": ", ".join(detail["people"])} if detail.get("people") else ""
    return Step(
        event.created_at,
        tone,
        icon,
        sentence % _parts(event.actor, detail),
        aside=(_("Signed in") if detail.get("signed_in") else _("By their personal link")) if voted else aside,
        comment=detail.get("comment", "") if voted else "",
        notes=tuple(map(Note.from_json, detail.get("notes", ()))),
        lines=compared(detail["before"], detail["after"]) if "after" in detail else (),
        result=detail.get("result"),
    )


def _parts(actor: str, detail: JsonObject) -> _Parts:
    parts = _Parts({key: value for key, value in detail.items() if isinstance(value, str)})
    parts |= {key: moment(parts[key]) for key in ("expires_at", "until")}
    parts["actor"] = words.actor(actor)
    parts["reason"] = str(REASONS.get(parts["reason"], parts["reason"])).lower()
    parts["answer"] = str(dict(Call.Decision.choices).get(parts["answer"], "…")).lower()
    return parts
