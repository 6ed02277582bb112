"""The list of calls."""

from functools import lru_cache
from html import escape
from itertools import groupby

from django.http import HttpResponse
from django.shortcuts import render
from django.utils.safestring import SafeString

from approvals import clock, words
from approvals.engine.tools import Catalogue
from approvals.models import Agent, Call, Hold
from approvals.policy import snapshot
from approvals.views.access import Visit, staff
from approvals.views.activity.filters import CallFilter
from approvals.views.activity.paging import Found, Place
from approvals.views.activity.wording import REASONS

PAGE_SIZE = 50
# How many calls a page looks through before it is shown, and how many each request that then completes it does.
FIRST_STRETCH, LATER_STRETCH = 10_000, 100_000
_COLUMNS = ("uuid", "agent_id", "tool_id", "source", "tool_name", "actions", "decision", "reason", "status", "outcome")


@staff
def calls(request: Visit) -> HttpResponse:
    form, found = CallFilter(request.GET), Found([], None)
    # The rows that this page already has, when htmx asks for the rest of them.
    shown = int(text) if (text := request.GET.get("shown", "")) in map(str, range(PAGE_SIZE)) and request.htmx else None
    if form.is_valid():
        stretch = FIRST_STRETCH if shown is None else LATER_STRETCH
        after = Place.read(form.cleaned_data["before"])
        found = form.search().page(after, PAGE_SIZE - (shown or 0), stretch, *_COLUMNS)
    agents = dict(Agent.objects.order_by("name").values_list("pk", "name"))
    holds = Hold.objects.filter(pk__in=[call.pk for call in found.calls if call.is_open]).only("use_by", "expires_at")
    overdue = {hold.pk for hold in holds if hold.deadline <= clock.now()}
    context = {
        "form": form,
        "rows": [
            (
                call,
                agents.get(call.agent_id),
                "expired" if call.pk in overdue else call.status,
                REASONS.get(call.reason),
            )
            for call in found.calls
        ],
        "next": found.next,
        "shown": (shown or 0) + len(found.calls),
        "searching": found.next and not found.next.pk and (shown or 0) + len(found.calls) < PAGE_SIZE,
    }
    if shown is not None:
        return render(request, "activity/calls.html#rows", context)
    chosen = f'<option value="{form.cleaned_data.get("tool")}"'
    choices = {
        "agents": agents.values(),
        "tools": SafeString(_tool_options(snapshot.current().policy.catalogue).replace(chosen, f"{chosen} selected")),
        "decisions": Call.Decision.choices,
        "actions": words.ACTIONS,
        "reason": REASONS.get(form.cleaned_data.get("reason", "")),
    }
    return render(request, "activity/calls.html", context | choices, status=400 if form.errors else 200)


@lru_cache(maxsize=1)
def _tool_options(catalogue: Catalogue) -> str:
    """A template would take longer over a thousand of these than over the rest of the page."""
    tools = sorted(catalogue.by_id.values(), key=lambda tool: (tool.source, tool.name))
    return "".join(
        f'<optgroup label="{escape(source)}">'
        + "".join(f'<option value="{tool.id}">{escape(tool.name)}</option>' for tool in group)
        + "</optgroup>"
        for source, group in groupby(tools, lambda tool: tool.source)
    )
