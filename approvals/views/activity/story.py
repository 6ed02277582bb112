"""One call, from its request to its outcome."""

from dataclasses import dataclass
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.text import get_text_list
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext

from approvals import labels
from approvals.access import scoped
from approvals.access.actors import Right
from approvals.audit import checking, deciders, endings
from approvals.engine.notes import Note, message_for_model
from approvals.formats.codec import Json, JsonObject
from approvals.formats.differences import Difference
from approvals.models import Call, Event
from approvals.policy.reading import policy_for
from approvals.views.access import Visit, staff
from approvals.views.activity.event_sentences import REASONS, Line, facts, moment, why
from approvals.views.activity.policy_then import policy_then
from approvals.views.activity.searching import secret_names
from approvals.views.approvals.review import changes_between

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
    "call.approved": ("allow", "user-check", gettext_lazy("Approved by %(deciders)s")),
    "call.rejected": ("deny", "user-x", gettext_lazy("Rejected by %(actor)s")),
    "call.allowed": ("allow", "check", gettext_lazy("Asked again, and allowed to run: %(reason)s")),
    "call.denied": ("deny", "ban", gettext_lazy("Closed as denied: %(reason)s")),
    "call.expired": ("neutral", "clock", gettext_lazy("Expired with no decision")),
    "call.expired unused": ("neutral", "clock", gettext_lazy("The approval expired unused")),
    "call.cancelled": ("neutral", "undo-2", gettext_lazy("Withdrawn by %(actor)s")),
    "call.joined": ("neutral", "merge", gettext_lazy("Repeated under another call id: %(call_id)s")),
    "call.repeated": ("neutral", "repeat", gettext_lazy("Repeated, and answered %(answer)s: %(reason)s")),
    "call.outcome succeeded": ("allow", "circle-check", gettext_lazy("It ran and succeeded")),
    "call.outcome failed": ("deny", "circle-x", gettext_lazy("It ran and failed")),
    "call.outcome unsent": ("deny", "unplug", gettext_lazy("It did not run: the call never reached its server")),
    "call.outcome unknown": ("ask", "circle-question-mark", gettext_lazy("It may or may not have run")),
    "grant.given call": ("allow", "timer", gettext_lazy("The same call is approved in advance until %(until)s")),
    "grant.given command": ("allow", "timer", gettext_lazy("This command is approved in advance until %(until)s")),
    "grant.given place": (
        "allow",
        "timer",
        gettext_lazy("These files or hosts are approved in advance until %(until)s"),
    ),
    "grant.given tool": ("allow", "timer", gettext_lazy("This tool is approved in advance until %(until)s")),
    "grant.ended": ("neutral", "timer-off", gettext_lazy("%(actor)s ended the approval in advance")),
}
_CAUSES = {
    "agent archived": gettext_lazy("Its agent was archived."),
    "backup restored": gettext_lazy("A backup was restored."),
    "argument made secret": gettext_lazy("One of its arguments was made secret."),
}


@dataclass(frozen=True)
class Step:
    event: Event
    tone: str
    icon: str
    title: str
    aside: str = ""
    comment: str = ""
    notes: tuple[Note, ...] = ()
    lines: tuple[Line, ...] = ()
    changes: tuple[Difference, ...] = ()
    result: Json = None


class _Parts(dict[str, str]):
    def __missing__(self, key: str) -> str:
        return "…"


@staff
def call(request: Visit, uuid: UUID) -> HttpResponse:
    row = get_object_or_404(scoped.calls(request.actor).select_related("agent"), uuid=uuid)
    catalogue = policy_for(request.actor).catalogue
    tool = catalogue.by_id.get(row.tool_id or 0)
    hold = scoped.holds(request.actor).filter(call=row).first()
    if hold:
        hold.call = row
    newest_first = scoped.events(request.actor).filter(call=row).order_by("-pk")
    repeats = list(deciders.readable(newest_first.filter(kind__in=REPEATS)[: MAX_REPEATS + 1]))
    others = deciders.readable(newest_first.exclude(kind__in=REPEATS)[:MAX_STEPS])
    events = sorted([*others, *repeats[:MAX_REPEATS]], key=lambda event: event.pk)
    ending = endings.ending_of(row)
    report = checking.status(request.actor).report if request.actor.may(Right.READ) else None
    faults = {(fault.record, fault.name) for fault in report.faults} if report else set()
    context = {
        "call": row,
        "tool": tool,
        "hold": hold,
        "ending": ending,
        "why": why(ending),
        "then": policy_then(request.actor, row, frozenset(ending.actions)),
        "failed_verification": ("call", str(row.uuid)) in faults,
        "suspect_events": [int(name) for record, name in faults if record == "event"],
        "may_open_request": hold and hold.asks.filter(person=request.user).exists(),
        "reason": REASONS.get(row.reason, row.reason),
        "first_answer": row.verdict if row.reason == "observed" else row.decision,
        "told": message_for_model(row.decision, row.reason, row.why),
        "schema": tool.schema.root if tool else None,
        "marks": hold.grounds.marks if hold and row.edited_arguments is None else (),
        "secrets": secret_names(row.tool_id, catalogue),
        "tested": [note.values["argument"] for note in row.why if note.origin and "argument" in note.values],
        "about_the_tool": ("unreviewed", "changed", "broken", "invalid", "unlisted", "unknown_sql", "unchecked"),
        "steps": [_step(event, events[:index]) for index, event in enumerate(events)],
        "more_repeats": len(repeats) > MAX_REPEATS,
    }
    return render(request, "activity/call.html", context)


def _step(event: Event, earlier: list[Event]) -> Step:
    detail = event.detail
    known = _STEPS.get(f"{event.kind} {_variant(detail)}") or _STEPS.get(event.kind)
    if known is None:
        return Step(event, "neutral", "dot", event.kind, labels.actor(event.actor), lines=facts(detail))
    tone, icon, sentence = known
    parts, aside = _parts(event.actor, detail), _aside(event)
    if event.kind == "call.approved" and (decision := deciders.follow([*earlier, event])):
        parts["deciders"] = get_text_list([*decision.people], _("and")) or "…"
        aside = _not_counted(earlier, decision.people)
    return Step(
        event,
        tone,
        icon,
        sentence % parts,
        aside=aside,
        comment=detail.get("comment", "") if event.kind == "call.voted" else "",
        notes=tuple(map(Note.from_json, detail.get("notes", ()))),
        changes=tuple(changes_between(detail.get("before"), detail["after"])) if "after" in detail else (),
        result=_unwrapped(detail.get("result")),
    )


def _variant(detail: JsonObject) -> Json:
    if detail.get("unused_approval"):
        return "unused"
    if not endings.was_sent(detail):
        return "unsent"
    return detail.get("verdict") or detail.get("status") or detail.get("scope")


def _aside(event: Event) -> str:
    match event.kind, event.detail:
        case "call.voted", detail:
            return _("Signed in") if detail.get("signed_in") else _("By their personal link")
        case "call.outcome", {"status": "failed", "result": None}:
            return _("No error text is on record.")
        case "call.cancelled", {"cause": str(cause)}:
            return str(_CAUSES.get(cause, cause))
        case _, {"people": list(people)} if people:
            return _("Asked: %(people)s") % {"people": ", ".join(people)}
    return ""


def _not_counted(earlier: list[Event], counted: list[str]) -> str:
    voters = dict.fromkeys(event.actor for event in earlier if event.kind == "call.voted")
    if not (others := [voter for voter in voters if voter not in counted]):
        return ""
    sentence = ngettext("The vote of %(people)s did not count.", "The votes of %(people)s did not count.", len(others))
    return sentence % {"people": get_text_list([*others], _("and"))}


def _unwrapped(result: Json) -> Json:
    """An MCP result that holds one text and nothing else is shown as that text."""
    match result:
        case {"content": [{"type": "text", "text": str(text)}], **rest} if rest.keys() <= {"isError"}:
            return text
    return result


def _parts(actor: str, detail: JsonObject) -> _Parts:
    parts = _Parts({key: value for key, value in detail.items() if isinstance(value, str)})
    parts |= {key: moment(parts[key]) for key in ("expires_at", "until")}
    parts["actor"] = labels.actor(actor)
    parts["reason"] = str(REASONS.get(parts["reason"], parts["reason"])).lower()
    parts["answer"] = str(dict(Call.Decision.choices).get(parts["answer"], "…")).lower()
    return parts
