"""The inbox: what waits for the person who is signed in, what waits for others, and what they have answered."""

from dataclasses import dataclass
from itertools import islice

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, F, TextField
from django.db.models.functions import Coalesce, Left
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_http_methods, require_safe

from approvals import clock
from approvals.calls.inbox import awaiting, awaiting_others
from approvals.calls.standing import Standing
from approvals.calls.voting import Ballot, VoteRefused, vote
from approvals.engine.policy import Policy
from approvals.engine.tools import Tool
from approvals.formats import codec, text
from approvals.formats.codec import Json
from approvals.models import Hold, Vote
from approvals.policy import snapshot
from approvals.views.access import STAFF, Visit, signed_in, staff
from approvals.views.approvals.forms import RejectionForm, whole_number
from approvals.views.approvals.review import tool_title

PAGE_SIZE = 50
GLIMPSE_OF = 5000
_HEAVY = ("call__arguments", "call__edited_arguments", "call__context", "call__justification", "call__agent__spec")


@dataclass(frozen=True)
class Row:
    standing: Standing
    title: str
    # The first few arguments, cut short: enough to tell calls apart, never enough to approve one.
    glimpse: list[tuple[str, str]]
    approvals: int

    @property
    def tick(self) -> str:
        return f"{self.standing.hold.pk}-{self.standing.hold.version}"

    @property
    def urgent(self) -> bool:
        hold = self.standing.hold
        return (hold.expires_at - clock.now()) * 4 < hold.expires_at - hold.asked_at


@signed_in
@require_http_methods(["GET", "HEAD", "POST"])
def waiting(request: Visit) -> HttpResponse:
    policy, status = snapshot.current().policy, 200
    if request.method == "POST":
        if (form := RejectionForm(request.POST)).is_valid():
            _reject(request, policy, form.cleaned_data["comment"])
            return redirect(request.get_full_path())
        messages.error(request, str(form.errors["comment"][0]))
        status = 422
    ids = awaiting(request.user, policy)
    elsewhere = len(awaiting_others(request.user, policy)) if not ids and request.user.level in STAFF else 0
    return _list(request, policy, ids, {"own": True, "elsewhere": elsewhere}, status)


@staff
@require_safe
def others(request: Visit) -> HttpResponse:
    policy = snapshot.current().policy
    return _list(request, policy, awaiting_others(request.user, policy), {"own": False})


@signed_in
@require_safe
def history(request: Visit) -> HttpResponse:
    votes = Vote.objects.filter(person=request.user).select_related("hold__call__agent").order_by("-pk")
    if before := whole_number(request.GET.get("before", "")):
        votes = votes.filter(pk__lt=before)
    found = list(votes.defer(*(f"hold__{column}" for column in _HEAVY))[: PAGE_SIZE + 1])
    tools = snapshot.current().policy.catalogue.by_id
    context = {
        "rows": [(each, tool_title(tools[each.hold.call.tool_id or 0])) for each in found[:PAGE_SIZE]],
        "older": found[PAGE_SIZE - 1].pk if len(found) > PAGE_SIZE else None,
        "before": before,
    }
    return render(request, "inbox/history.html", context)


def _list(request: Visit, policy: Policy, ids: list[int], more: dict[str, object], status: int = 200) -> HttpResponse:
    page = Paginator(ids, PAGE_SIZE).get_page(whole_number(request.GET.get("page", "")) or 1)
    rows = _rows(policy, list(page))
    minute = int(clock.now().timestamp() // 60)
    state = codec.digest([ids, more, minute, [(row.tick, row.approvals) for row in rows]])
    context = {"rows": rows, "page": page, "state": state, "ticked": request.POST.getlist("request"), **more}
    if not request.htmx:
        return render(request, "inbox/waiting.html", context, status=status)
    if request.headers.get("Inbox-State") == state:
        return HttpResponse(status=204)
    return render(request, "inbox/list.html", context | {"out_of_band": True})


def _rows(policy: Policy, ids: list[int]) -> list[Row]:
    start = Left(Coalesce("call__edited_arguments", "call__arguments"), GLIMPSE_OF + 1, output_field=TextField())
    holds = Hold.objects.filter(pk__in=ids).select_related("call__agent").defer(*_HEAVY).annotate(start=start)
    current = Vote.objects.filter(version=F("hold__version"), hold__in=ids, approve=True)
    approvals = dict(current.values_list("hold").annotate(Count("pk")))
    rows = []
    for hold in holds.order_by("expires_at", "pk"):
        standing = Standing(hold, policy)
        glimpse = _glimpse(hold.start, standing.tool)
        rows.append(Row(standing, tool_title(standing.tool), glimpse, approvals.get(hold.pk, 0)))
    return rows


def _glimpse(written: str, tool: Tool) -> list[tuple[str, str]]:
    if len(written) > GLIMPSE_OF:
        return [("", _("Long arguments"))]
    open_ones = ((k, v) for k, v in codec.loads(written).items() if k.casefold() not in tool.secret_arguments)
    return [(text.shorten(key, 30), text.shorten(_in_brief(value), 48)) for key, value in islice(open_ones, 3)]


def _in_brief(value: Json) -> str:
    if value and isinstance(value, list):
        return ", ".join(map(_in_brief, value))
    return (
        " ".join(value.split()) if isinstance(value, str) else "{…}" if isinstance(value, dict) else text.quote(value)
    )


def _reject(request: Visit, policy: Policy, comment: str) -> None:
    ticks = list(dict.fromkeys(request.POST.getlist("request")))
    own, rejected = set(awaiting(request.user, policy)), 0
    for tick in ticks[:PAGE_SIZE]:
        hold_id, _dash, version = tick.partition("-")
        if whole_number(hold_id) in own:
            try:
                vote(request.user, int(hold_id), Ballot(False, whole_number(version), comment, signed_in=True))
            except VoteRefused:
                continue
            rejected += 1
    if rejected:
        done = ngettext("Rejected %(count)d request.", "Rejected %(count)d requests.", rejected)
        messages.success(request, done % {"count": rejected})
    if left := len(ticks) - rejected:
        changed = ngettext(
            "%(count)d request had changed or closed since you saw it, and was left alone.",
            "%(count)d requests had changed or closed since you saw them, and were left alone.",
            left,
        )
        messages.warning(request, changed % {"count": left})
    if not ticks:
        messages.warning(request, _("Tick the requests to reject first."))
