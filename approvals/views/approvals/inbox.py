"""The inbox: what waits for the person who is signed in, and what waits for others.

An open list names its rows in `shown`, and gets them back in the same places, whatever became of their calls.
"""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_http_methods, require_safe

from approvals import clock
from approvals.access.actors import Right
from approvals.calls.holds.inbox import awaiting, awaiting_others
from approvals.calls.holds.voting import Ballot, VoteRefused, vote
from approvals.engine.main_arguments import MainArguments
from approvals.formats import codec, text
from approvals.models import Person
from approvals.policy import snapshot
from approvals.policy.reading import visible_part
from approvals.views.access import Visit, signed_in, staff
from approvals.views.approvals.forms import RejectionForm, whole_number
from approvals.views.approvals.review import Review
from approvals.views.approvals.rows import PAGE_SIZE, main_arguments_of, reviews_of

# How many of the requests that could not be rejected are named.
MAX_NAMED = 5


@dataclass
class Row:
    hold_id: int
    # The version that the person was first shown, which is the only one that a tick can reject.
    version: int
    # None if there is no such request, or the person may not see it.
    review: Review | None
    # Why it cannot be answered from this list. Empty while it can.
    news: str
    main_arguments: MainArguments = field(default_factory=list)

    @property
    def tick(self) -> str:
        return f"{self.hold_id}-{self.version}"


@signed_in
@require_http_methods(["GET", "HEAD", "POST"])
def waiting(request: Visit) -> HttpResponse:
    status = 200
    if request.method == "POST":
        if (form := RejectionForm(request.POST)).is_valid():
            _reject(request, _read_ticks(request.POST.getlist("request")), form.cleaned_data["comment"])
            return redirect(request.get_full_path())
        messages.error(request, str(form.errors["comment"][0]))
        status = 422
    policy = snapshot.current().policy
    ids = awaiting(request.user, policy)
    elsewhere = len(_for_others(request)) if not ids and request.actor.may_somewhere(Right.READ) else 0
    return _list(request, ids, {"own": True, "elsewhere": elsewhere}, status)


@staff
@require_safe
def others(request: Visit) -> HttpResponse:
    return _list(request, _for_others(request), {"own": False})


def _for_others(request: Visit) -> list[int]:
    policy = snapshot.current().policy
    return awaiting_others(request.user, replace(policy, agents=visible_part(request.actor, policy).agents))


def _list(request: Visit, ids: list[int], more: dict[str, object], status: int = 200) -> HttpResponse:
    page = Paginator(ids, PAGE_SIZE).get_page(whole_number(request.GET.get("page", "")) or 1)
    shown = _read_ticks(request.GET.get("shown", "").split("."))
    ticked = (request.POST or request.GET).getlist("request")
    if not (ids or ticked or request.htmx):
        shown = {}
    arrived = [hold_id for hold_id in page if hold_id not in shown]
    rows = _rows(request.user, shown | dict.fromkeys(arrived[: PAGE_SIZE - len(shown)]), ids)
    untidy = any(row.news for row in rows) or [row.hold_id for row in rows] != list(page)
    minute = int(clock.now().timestamp() // 60)
    votes = [len(row.review.votes) for row in rows if row.review]
    state = codec.digest([ids, more, minute, votes, [(row.tick, row.news) for row in rows]])
    if request.htmx and request.headers.get("Inbox-State") == state:
        return HttpResponse(status=204)
    _add_main_arguments(rows)
    context = {
        "rows": rows,
        "page": page,
        "address": f"{request.path}?page={page.number}",
        "shown": ".".join(row.tick for row in rows),
        "untidy": untidy,
        "state": state,
        "ticked": ticked,
        "out_of_band": bool(request.htmx),
        **more,
    }
    # The links to other pages repeat the query, and those pages have other rows.
    request.GET = QueryDict()
    return render(request, "inbox/list.html" if request.htmx else "inbox/waiting.html", context, status=status)


def _read_ticks(ticks: Iterable[str]) -> dict[int, int | None]:
    """The version that was shown, by hold."""
    parts = [tick.partition("-") for tick in ticks if tick][:PAGE_SIZE]
    return {whole_number(hold_id): whole_number(version) for hold_id, _dash, version in parts}


def _rows(person: Person, versions: dict[int, int | None], still_listed: list[int]) -> list[Row]:
    """A version of None is one that has not been shown yet."""
    reviews, rows = reviews_of(person, versions), []
    for hold_id, seen in versions.items():
        review = reviews.get(hold_id)
        if review is None or not review.may_see:
            rows.append(Row(hold_id, seen or 0, None, _("This request is not yours to decide")))
            continue
        version = review.hold.version if seen is None else seen
        news = review.change_since(version) or ("" if hold_id in still_listed else _why_unlisted(review))
        rows.append(Row(hold_id, version, review, news))
    return rows


def _why_unlisted(review: Review) -> str:
    if review.barred:
        return _("This request is not yours to decide")
    if review.person.email in review.counted:
        return _("You approved it, and it waits for others")
    return _("It waits for you")


def _add_main_arguments(rows: list[Row]) -> None:
    main_arguments = main_arguments_of(row.review for row in rows if row.review)
    for row in rows:
        row.main_arguments = main_arguments.get(row.hold_id, [])


def _reject(request: Visit, ticks: dict[int, int | None], comment: str) -> None:
    person = request.user
    own = set(awaiting(person, snapshot.current().policy))
    left = dict(ticks)
    for hold_id, version in ticks.items():
        if hold_id in own:
            with suppress(VoteRefused):
                vote(person, hold_id, Ballot(False, version or 0, comment, signed_in=True))
                del left[hold_id]
    if rejected := len(ticks) - len(left):
        done = ngettext("Rejected %(count)d request.", "Rejected %(count)d requests.", rejected)
        messages.success(request, done % {"count": rejected})
    if left:
        messages.warning(request, _left_alone(person, left, nothing_rejected=not rejected))
    if not ticks:
        messages.warning(request, _("Tick the requests to reject first."))


def _left_alone(person: Person, ticks: dict[int, int | None], *, nothing_rejected: bool) -> str:
    rows = _rows(person, ticks, still_listed=[])
    _add_main_arguments(rows)
    summary = ngettext(
        "%(count)d request had changed or closed since you saw it, and was left alone.",
        "%(count)d requests had changed or closed since you saw them, and were left alone.",
        len(rows),
    )
    lines = [_("Nothing was rejected.")] if nothing_rejected else []
    lines += [summary % {"count": len(rows)}, *map(_in_a_line, rows[:MAX_NAMED])]
    if more := len(rows[MAX_NAMED:]):
        lines.append(_("And %(more)s more.") % {"more": more})
    return "\n".join(lines)


def _in_a_line(row: Row) -> str:
    if row.review is None:
        return f"• {row.news}."
    arguments = [f"{name} {value}" for name, value in row.main_arguments]
    about = ", ".join([row.review.call.agent.name, *arguments])
    return text.visible(f"• {row.news}: {row.review.title} ({text.shorten(about, 160)})")
