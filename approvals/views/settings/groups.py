from collections import defaultdict
from dataclasses import dataclass

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpResponseBase
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from approvals.access import scoped
from approvals.engine.fields import plain_name
from approvals.engine.groups import ADMINS, Group
from approvals.engine.policy import Policy
from approvals.errors import Refused
from approvals.formats.text import shorten
from approvals.notifications import outbox
from approvals.policy import editing
from approvals.policy.reading import policy_for
from approvals.policy.sign_in import links_need_sign_in
from approvals.views.access import Visit, admins, staff
from approvals.views.forms import errors_on
from approvals.views.settings.group_form import GroupForm

PAGE_SIZE = 50


@dataclass
class Use:
    """An agent, role or other group that sends calls to a group."""

    kind: str
    name: str
    how: list[str]


@staff
def listing(request: Visit) -> HttpResponseBase:
    policy = policy_for(request.actor)
    ordered, uses = [*_named(policy).values(), policy.groups[ADMINS]], _uses(policy)
    page = Paginator(ordered, PAGE_SIZE).get_page(request.GET.get("page"))
    rows = [(group, sorted(group.members), uses[group.name]) for group in page]
    return render(request, "groups/list.html", {"page": page, "rows": rows, "all_sign_in": links_need_sign_in()})


@admins
def new(request: Visit) -> HttpResponseBase:
    return _form_page(request, "")


@staff
def edit(request: Visit, name: str) -> HttpResponseBase:
    # A post for a group that has just been deleted still gets its page back, with what was typed.
    if name not in policy_for(request.actor).groups and not ("version" in request.POST and _is_name(name)):
        raise Http404
    return _form_page(request, name)


@admins
@require_POST
def delete(request: Visit, name: str) -> HttpResponseBase:
    if name not in policy_for(request.actor).groups:
        if not _is_name(name):
            raise Http404
        messages.info(request, _("%(name)s had already been deleted.") % {"name": name})
        return redirect("groups")
    try:
        editing.delete_group(request.actor, name)
    except Refused as error:
        messages.error(request, shorten(str(error), 300))
        return redirect("group", name)
    messages.success(request, _("%(name)s is deleted.") % {"name": name})
    return redirect("groups")


def _form_page(request: Visit, name: str) -> HttpResponseBase:
    form = GroupForm(request.POST if request.method == "POST" else None, name, request.actor)
    if form.is_valid():
        with errors_on(form):
            saved = form.save(request.actor)
            messages.success(request, _("%(name)s is saved.") % {"name": saved})
            return redirect("group", saved)
    policy = policy_for(request.actor)
    group = _named(policy).get(name)
    request.owner = (group.spec.team or "") if group else None
    members = {*group.spec.members, *group.members} if group else set()
    context = {
        "form": form,
        "name": name,
        "group": group,
        "members": scoped.people(request.actor).filter(email__in=members).order_by("email"),
        "bouncing": set(
            outbox.undelivered(scoped.deliveries(request.actor)).filter(bounced=True).values_list("person", flat=True)
        ),
        "uses": _uses(policy)[name] if group else [],
    }
    return render(request, "groups/group.html", context, status=form.status)


def _named(policy: Policy) -> dict[str, Group]:
    return {name: group for name, group in policy.groups.items() if name != ADMINS}


def _uses(policy: Policy) -> dict[str, list[Use]]:
    found: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for agent in policy.agents.values():
        found[agent.spec.approvers or ADMINS, "agent", agent.name].append(_("Its usual approvers"))
    for kind, holders in (("agent", [agent.own for agent in policy.agents.values()]), ("role", policy.roles.values())):
        for holder in holders:
            for entry in holder.spec.permissions:
                if entry.approvers:
                    tools = shorten(", ".join(entry.tool or [entry.source]), 120)
                    found[entry.approvers, kind, holder.name].append(_("For %(tools)s") % {"tools": tools})
    for group in policy.groups.values():
        if group.spec.escalate:
            found[group.spec.escalate.to, "group", group.name].append(_("When that group does not answer"))
    uses = defaultdict(list)
    for (name, kind, user), how in found.items():
        uses[name].append(Use(kind, user, how))
    return uses


def _is_name(text: str) -> bool:
    try:
        return bool(plain_name(text))
    except ValueError:
        return False
