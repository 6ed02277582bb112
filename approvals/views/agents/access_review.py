"""The access review: what each agent may write, send and delete, for its owner to confirm or trim."""

from collections.abc import Iterator
from itertools import islice

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_POST, require_safe

from approvals.access.actors import Forbidden
from approvals.formats.codec import JsonObject
from approvals.insights import access_review
from approvals.insights.access_review import AgentAccess
from approvals.views.access import Visit, admins, signed_in
from approvals.views.activity import exports
from approvals.views.forms import errors_on

PAGE_SIZE = 25
COLUMNS = (
    *("agent", "team", "owner", "mode", "keys", "last_call_utc", "action", "tool", "effect"),
    *("review", "reviewed_by", "reviewed_at_utc", "comment"),
)


class ReviewForm(forms.Form):
    seen = forms.CharField()
    comment = forms.CharField(label=_("Comment"), required=False, max_length=1000)


@signed_in
@require_safe
def listing(request: Visit) -> HttpResponse:
    page = Paginator(access_review.agents_for(request.actor), PAGE_SIZE).get_page(request.GET.get("page"))
    return render(request, "access/list.html", {"page": page, "rows": access_review.access_of(list(page))})


@signed_in
def agent(request: Visit, name: str) -> HttpResponse:
    form = ReviewForm(request.POST if request.method == "POST" else None)
    access, dropped = _find(request, name), set(request.POST.getlist("drop"))
    may_confirm = access_review.may_confirm(request.actor, access.agent)
    if form.is_bound and not may_confirm:
        raise Forbidden
    if form.is_valid():
        with errors_on(form):
            access_review.confirm(request.actor, name, form.cleaned_data["seen"], dropped, form.cleaned_data["comment"])
            messages.success(request, _("The review of %(name)s is recorded.") % {"name": name})
            return redirect("access-review")
        access = _find(request, name)
    context = {"access": access, "form": form, "dropped": dropped, "may_confirm": may_confirm}
    return render(request, "access/agent.html", context, status=409 if form.errors else 200)


@admins
@require_POST
def ask_owners(request: Visit) -> HttpResponse:
    count = access_review.ask_owners(request.actor)
    text = ngettext("A mail to %(count)d owner is on its way.", "Mails to %(count)d owners are on their way.", count)
    messages.success(request, text % {"count": count} if count else _("No agent has an owner to ask."))
    return redirect("access-review")


@signed_in
@require_safe
def download(request: Visit) -> HttpResponseBase:
    rows = (row for each in access_review.access_of(access_review.agents_for(request.actor)) for row in _rows(each))
    batches = iter(lambda: list(islice(rows, exports.BATCH)), [])
    return exports.download("access-review", "csv", batches, COLUMNS, dict, dict)


def _find(request: Visit, name: str) -> AgentAccess:
    found = access_review.access_of([each for each in access_review.agents_for(request.actor) if each.name == name])
    if not found:
        raise Http404
    return found[0]


def _rows(access: AgentAccess) -> Iterator[JsonObject]:
    """One for each thing that it may do or that its review took away, since a cell cannot hold a catalogue."""
    agent, review = access.agent, access.review
    about = {
        "agent": agent.name,
        "team": agent.team,
        "owner": agent.spec.owner,
        "mode": "observe" if agent.observing else "enforce",
        "keys": ", ".join(key.prefix for key in access.keys),
        "last_call_utc": access.last_call,
        "review": access.state,
        "reviewed_by": review and review.reviewer,
        "reviewed_at_utc": review and review.reviewed_at,
        "comment": review and review.comment,
    }
    uses: list[tuple[str, ...]] = [(use.action, str(use), use.effect) for use in access.uses]
    uses += [(*each.split(" ", 1), "removed") for each in (review.removed if review else ())]
    for action, tool, effect in uses or [("", "", "")]:
        yield about | {"action": action, "tool": tool, "effect": effect}
