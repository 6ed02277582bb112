"""The permission grid, for an agent or a role."""

from itertools import groupby

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from approvals import labels
from approvals.calls.holds import grants
from approvals.engine.actions import ACTIONS, EFFECTS
from approvals.engine.specs import RoleSpec
from approvals.engine.tools import Tool
from approvals.errors import Conflict, Refused
from approvals.formats.text import visible
from approvals.insights.advice import top_findings
from approvals.policy import permissions, snapshot
from approvals.views.access import Visit, staff
from approvals.views.agents.advice import headline
from approvals.views.agents.cells import Row
from approvals.views.agents.filters import GridFilter
from approvals.views.agents.holders import Holder
from approvals.views.agents.seen import Seen

PAGE_SIZE = 40


@staff
def grid(request: Visit, kind: str, name: str) -> HttpResponse:
    if request.method == "POST":
        return _press(request, Holder.of_page(request, kind, name))
    revision, holder = snapshot.read_revision(), Holder.of_page(request, kind, name)
    filters = GridFilter(holder, request.GET)
    matching = filters.tools()
    page = Paginator(matching, PAGE_SIZE).get_page(request.GET.get("page"))
    context = _drawn(holder, list(page), [] if page.has_next() else filters.folded) | {
        "revision": revision,
        "filters": filters,
        "page": page,
        "matching": ",".join(str(tool.id) for tool in matching),
        "effects": labels.EFFECTS,
    }
    if request.htmx and not request.htmx.history_restore_request:
        return render(request, "agents/grid.html#grid", context)
    running = grants.running().filter(agent_id=holder.agent.id).select_related("tool__source", "hold__call")
    approval = [grant for grant in running.order_by("expires_at") if grants.holds(grant, holder.policy, holder.agent)]
    advice = [(finding.key, headline(finding)) for finding in top_findings(request.actor, 3, agent_id=holder.agent.id)]
    return render(request, "agents/grid.html", context | {"grants": approval, "advice": advice})


def _press(request: Visit, holder: Holder) -> HttpResponse:
    """Answers with the very rows that the page has, whatever its filter matches by now, so that none of them moves."""
    tokens_before, refusal = Seen(holder).cost.tokens, ""
    try:
        holder.change(request.actor, lambda now: _set_cell(now, request.POST.get("set", "")))
    except Refused as error:
        refusal = str(error)
    if not request.htmx:
        if refusal:
            messages.error(request, refusal)
        return redirect(request.get_full_path())
    revision, holder = snapshot.read_revision(), Holder.of_page(request, holder.kind, holder.name)
    tools = holder.tools_by_id(request.POST.getlist("tools"))
    known = holder.policy.catalogue.by_source.keys() - {tool.source for tool in tools}
    context = _drawn(holder, tools, [source for source in request.POST.getlist("sources") if source in known])
    context |= {"revision": revision, "refusal": refusal, "moved": Seen(holder).cost.tokens - tokens_before}
    return render(request, "agents/grid.html#pressed", context, status=409 if refusal else 200)


def _drawn(holder: Holder, tools: list[Tool], folded: list[str]) -> dict[str, object]:
    sources = [
        (Row(holder, source), [Row(holder, source, tool) for tool in these])
        for source, these in groupby(tools, lambda tool: tool.source)
    ]
    sources += [(Row(holder, source), []) for source in folded]
    return {"holder": holder, "sources": sources, "seen": Seen(holder), "actions": labels.ACTIONS}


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
    names = {"tool": visible(row.name or row.source), "action": labels.ACTIONS[action]}
    if tool and action not in tool.actions.flat:
        raise Conflict(
            _("%(tool)s has lost the action %(action)s since you opened this, so nothing was saved.") % names
        )
    spec = permissions.set_effect(holder.spec, row.source, [row.name], action, None if effect == "inherit" else effect)
    # A cell that already says what was asked is no conflict, so a press can safely be sent again.
    if spec != holder.spec and state != row.cell(action).state:
        text = _("Someone else changed this, so nothing was saved: %(action)s for %(tool)s is %(effect)s.")
        raise Conflict(text % (names | {"effect": labels.EFFECTS[row.access.settings[action].effect]}))
    return spec
