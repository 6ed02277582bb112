"""The queue of tools that are closed until someone accepts them."""

from collections.abc import Mapping

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import urlencode
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from approvals.access import scoped
from approvals.access.actors import Actor, Right
from approvals.catalogue import gains, reviewing
from approvals.errors import Conflict, Refused
from approvals.formats import codec
from approvals.models import Tool
from approvals.policy.reading import policy_for
from approvals.views.access import Visit, staff
from approvals.views.forms import errors_on
from approvals.views.tools.definition import Shown
from approvals.views.tools.listing import WAITING, Search, section

PAGE_SIZE = 25


@staff
def review(request: Visit) -> HttpResponse:
    form, status = forms.Form(request.POST), 200
    if request.method == "POST":
        with errors_on(form):
            accepted = len(reviewing.review(request.actor, _chosen(request)))
            text = ngettext("Accepted %(count)d tool.", "Accepted %(count)d tools.", accepted)
            messages.success(request, text % {"count": accepted})
            return redirect(request.get_full_path())
        status = 409 if "everything" in request.POST or "tool" in request.POST else 422
    policy, search = policy_for(request.actor), Search.read(request.GET)
    waiting = _waiting(request.actor, search)
    page = Paginator(list(waiting), PAGE_SIZE).get_page(request.GET.get("page"))
    together = _together(request.actor, waiting)
    rows = scoped.tools(request.actor).select_related("source").in_bulk(list(page))
    context = {
        "form": form,
        "search": search,
        "states": [(state, Tool.State(state).label) for state in WAITING],
        "page": page,
        "tools": [Shown(rows[pk]) for pk in page],
        "ticked": request.POST.getlist("tool"),
        "filters": urlencode({"queue": request.GET.urlencode()}),
        "everything": _digest(together),
        "together": len(together),
        "alone": len(waiting) - len(together),
        "changed": sum(tool.state == "changed" for pk, tool in policy.catalogue.by_id.items() if pk in together),
        "has_agents": bool(policy.agents),
    }
    return render(request, "tools/review.html", section(request.actor) | context, status=status)


def _waiting(actor: Actor, search: Search) -> dict[int, str]:
    """The meaning of each matching tool that waits, by id. Changed tools come first, since agents have lost them."""
    rows = scoped.tools(actor).filter(state__in=WAITING)
    if (own := actor.teams_with(Right.ADMINISTER)) and not actor.may(Right.ADMINISTER):
        rows = rows.filter(source__team__in=own)
    meanings = dict(rows.values_list("pk", "meaning"))
    found = sorted(search.among(policy_for(actor).catalogue), key=lambda tool: tool.state != "changed")
    return {tool.id: meanings[tool.id] for tool in found if tool.id in meanings}


def _together(actor: Actor, waiting: dict[int, str]) -> dict[int, str]:
    """Those that can be accepted in bulk, which keeps the settings that each has."""
    changed = scoped.tools(actor).filter(state=Tool.State.CHANGED).only("state", "spec", "suggestion")
    alone = {tool.pk for tool in changed if gains.describe(tool)}
    return {pk: meaning for pk, meaning in waiting.items() if pk not in alone}


def _chosen(request: Visit) -> dict[int, str]:
    waiting = _together(request.actor, _waiting(request.actor, Search.read(request.GET)))
    # One digest stands for all the meanings, so that any number of tools fits in one field.
    if "everything" in request.POST:
        if request.POST["everything"] != _digest(waiting):
            raise Conflict(_("This list changed after you opened it, so nothing was accepted. Look at it again."))
        return waiting
    ticked = set(request.POST.getlist("tool"))
    if not ticked:
        raise Refused(_("Tick the tools to accept."))
    chosen = {pk: meaning for pk, meaning in waiting.items() if f"{pk}:{meaning}" in ticked}
    if len(chosen) < len(ticked):
        raise Conflict(_("A ticked tool changed or was reviewed after you opened this, so nothing was accepted."))
    return chosen


def _digest(meanings: Mapping[int, str]) -> str:
    return codec.digest(sorted(meanings.items()))
