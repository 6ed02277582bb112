"""Setting many of the grid's cells at once, after a look at what that would do."""

from collections import defaultdict

from django.contrib import messages
from django.http import HttpResponseBase, QueryDict
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from approvals.engine.actions import ACTIONS, EFFECTS
from approvals.engine.specs import RoleSpec
from approvals.errors import Refused
from approvals.formats import codec
from approvals.policy import permissions
from approvals.views.access import Visit, admins
from approvals.views.agents import previews
from approvals.views.agents.filters import GridFilter
from approvals.views.agents.holders import Holder, require_unchanged
from approvals.views.agents.seen import Seen
from approvals.views.agents.wording import spec_changes


@admins
@require_POST
def bulk(request: Visit, kind: str, name: str) -> HttpResponseBase:
    holder, status = Holder.find(kind, name), 200
    back = f"{holder.url()}?{request.GET.urlencode()}"

    def confirmed(now: Holder) -> RoleSpec:
        spec = _proposal(now, request.GET, request.POST)
        require_unchanged(request.POST.get("version"), _version(now, spec))
        return spec

    if "confirm" in request.POST:
        try:
            holder.change(request.user.email, confirmed)
            messages.success(request, _("Permissions changed."))
            return redirect(back)
        except Refused as refusal:
            messages.error(request, str(refusal))
            holder, status = Holder.find(kind, name), 409
    spec = _proposal(holder, request.GET, request.POST)
    after = Holder(kind, name, holder.policy_with(spec))
    if "preview" in request.POST:
        return previews.replay_response(holder.policy, after.policy)
    lines = spec_changes(holder.spec.stated(), spec.stated())
    if not lines:
        messages.warning(request, _("Nothing to change. Choose tools that have that action and another setting."))
        return redirect(back)
    kept = [(key, value) for key in ("scope", "action", "effect", "ticked") for value in request.POST.getlist(key)]
    context = {"holder": holder, "lines": lines, "kept": kept, "version": _version(holder, spec), "back": back}
    return render(request, "agents/bulk.html", context | {"before": Seen(holder), "after": Seen(after)}, status=status)


def _proposal(holder: Holder, query: QueryDict, choice: QueryDict) -> RoleSpec:
    tools, ticked = GridFilter(holder, query).tools(), set(choice.getlist("ticked"))
    if choice.get("scope") != "matching":
        tools = [tool for tool in tools if str(tool.id) in ticked]
    spec, effect = holder.spec, choice.get("effect")
    if effect not in (*EFFECTS, "inherit"):
        return spec
    for action in (action for action in ACTIONS if choice.get("action") in (action, "all")):
        by_source = defaultdict(list)
        for tool in tools:
            if action in tool.actions.flat:
                by_source[tool.source].append(tool.name)
        for source, names in by_source.items():
            spec = permissions.set_effect(spec, source, names, action, None if effect == "inherit" else effect)
    return spec


def _version(holder: Holder, spec: RoleSpec) -> str:
    """Covers the result too: a tool imported since the preview must not slip into "all matching"."""
    return codec.digest([holder.version, spec.stated()])
