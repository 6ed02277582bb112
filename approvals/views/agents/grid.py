"""The permission grid, for an agent or a role."""

from itertools import groupby

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render

from approvals import words
from approvals.calls import grants
from approvals.engine.actions import ACTIONS, EFFECTS
from approvals.engine.specs import RoleSpec
from approvals.errors import Refused
from approvals.insights.advice import top_findings
from approvals.policy import permissions
from approvals.views.access import Visit, staff
from approvals.views.agents.advice import headline
from approvals.views.agents.cells import Row
from approvals.views.agents.filters import GridFilter
from approvals.views.agents.holders import Holder, require_unchanged
from approvals.views.agents.seen import Seen

PAGE_SIZE = 40


@staff
def grid(request: Visit, kind: str, name: str) -> HttpResponse:
    holder, status = Holder.find(kind, name), 200
    before = Seen(holder).cost.tokens if request.method == "POST" else None
    if request.method == "POST":
        try:
            holder.change(request.user.email, lambda now: _set_cell(now, request.POST.get("set", "")))
        except Refused as refusal:
            messages.error(request, str(refusal))
            status = 409
        if not request.htmx:
            return redirect(request.get_full_path())
        holder = Holder.find(kind, name)
    filters, seen = GridFilter(holder, request.GET), Seen(holder)
    page = Paginator(filters.tools(), PAGE_SIZE).get_page(request.GET.get("page"))
    by_source = groupby(page, lambda tool: tool.source)
    groups = [(source, [Row(holder, source, tool) for tool in tools]) for source, tools in by_source]
    groups += [] if page.has_next() else [(source, []) for source in filters.folded]
    context = {
        "holder": holder,
        "filters": filters,
        "page": page,
        "sources": [(Row(holder, source), rows) for source, rows in groups],
        "seen": seen,
        "moved": 0 if before is None else seen.cost.tokens - before,
        "actions": words.ACTIONS,
        "effects": words.EFFECTS,
    }
    if request.htmx and not request.htmx.history_restore_request:
        return render(request, "agents/grid.html#grid", context, status=status)
    running = grants.running().filter(agent_id=holder.agent.id).select_related("tool__source", "hold__call")
    standing = [grant for grant in running.order_by("expires_at") if grants.holds(grant, holder.policy, holder.agent)]
    advice = [(finding.key, headline(finding)) for finding in top_findings(3, agent_id=holder.agent.id)]
    return render(request, "agents/grid.html", context | {"grants": standing, "advice": advice})


def _set_cell(holder: Holder, pressed: str) -> RoleSpec:
    """`pressed` is the value of a cell's button: the row, the action, the new effect, and the state that it showed."""
    try:
        source, tool_id, action, effect, state = pressed.split("_")
        tool = holder.policy.catalogue.by_id[int(tool_id)] if tool_id != "0" else None
    except (ValueError, KeyError):
        raise BadRequest from None
    if action not in ACTIONS or effect not in (*EFFECTS, "inherit") or source not in holder.policy.catalogue.by_source:
        raise BadRequest
    row = Row(holder, tool.source if tool else source, tool)
    require_unchanged(state, row.cell(action).state)
    return permissions.set_effect(holder.spec, row.source, [row.name], action, None if effect == "inherit" else effect)
