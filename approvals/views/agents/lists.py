"""The lists of agents and of roles, and making a new one."""

from collections import defaultdict

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from approvals import labels
from approvals.access import scoped
from approvals.engine.specs import AgentSpec, RoleSpec
from approvals.insights import tallies
from approvals.policy import editing
from approvals.policy.reading import policy_for
from approvals.views.access import Visit, admins, staff
from approvals.views.agents.agent_forms import NewAgentForm, NewRoleForm
from approvals.views.agents.holders import Holder
from approvals.views.agents.seen import Seen
from approvals.views.forms import errors_on

PAGE_SIZE = 25


@staff
def agents(request: Visit) -> HttpResponse:
    policy, wanted = policy_for(request.actor), request.GET.get("q", "").casefold().strip()
    found = [
        agent
        for agent in policy.agents.values()
        if not wanted or wanted in f"{agent.name} {agent.spec.owner or ''} {agent.team}".casefold()
    ]
    page = Paginator(found, PAGE_SIZE).get_page(request.GET.get("page"))
    last_calls = tallies.last_calls()
    rows = [(agent, Seen(Holder("agent", agent.name, policy)), last_calls.get(agent.id)) for agent in page]
    archived = scoped.agents(request.actor).filter(archived=True).order_by("name").values_list("name", flat=True)
    context = {"page": page, "rows": rows, "archived": archived, "actions": labels.ACTIONS, "any": bool(policy.agents)}
    return render(request, "agents/list.html", context)


@staff
def roles(request: Visit) -> HttpResponse:
    policy, members = policy_for(request.actor), defaultdict(list)
    for agent in policy.agents.values():
        for role in agent.spec.roles:
            members[role].append(agent.name)
    page = Paginator(list(policy.roles.values()), PAGE_SIZE).get_page(request.GET.get("page"))
    rows = [(role, Seen(Holder("role", role.name, policy)), members[role.name]) for role in page]
    return render(request, "agents/roles.html", {"page": page, "rows": rows, "actions": labels.ACTIONS})


@admins
def create(request: Visit, kind: str) -> HttpResponse:
    actor, is_agent = request.actor, kind == "agent"
    form_class = NewAgentForm if is_agent else NewRoleForm
    initial = {"owner": actor.name} | ({"start": "observe"} if request.GET.get("start") == "observe" else {})
    form = form_class(actor, request.POST or None, initial=initial)
    if form.is_valid():
        name = form.cleaned_data["name"]
        with errors_on(form):
            spec_class = AgentSpec if is_agent else RoleSpec
            editing.create(actor, name, spec_class.model_validate(form.settings()))
            messages.success(request, _("%(name)s is created.") % {"name": name})
            return redirect(kind, name)
    return render(request, "agents/new.html", {"form": form, "is_agent": is_agent}, status=422 if form.errors else 200)
