"""Teams, and who administers each."""

from typing import Any

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from approvals.access import scoped
from approvals.access.actors import Actor
from approvals.engine.policy import Policy
from approvals.engine.specs import TeamSpec
from approvals.engine.teams import INSTALLATION
from approvals.errors import Conflict, Invalid
from approvals.policy import people, teams
from approvals.policy.reading import policy_for
from approvals.policy.sign_in import sso_name
from approvals.views.access import Visit, installation_admins, staff
from approvals.views.conflicts import EditForm
from approvals.views.forms import NameField, errors_as_messages, errors_on
from approvals.views.settings.members import MembersField, ProviderGroups


class TeamForm(EditForm):
    name = NameField(help_text=_("Such as sales. It cannot be changed later."))
    admins = MembersField(
        label=_("Admins"),
        required=False,
        help_text=_("Email addresses. They see and change what the team owns, and nothing else."),
    )
    sso_groups = ProviderGroups(_("Their people are its admins too, from their next sign-in."))

    def __init__(self, data: Any, spec: TeamSpec | None) -> None:
        super().__init__(data, initial=(spec or TeamSpec()).model_dump())
        if spec:
            del self.fields["name"]
        if not (sso_name() or self.initial["sso_groups"]):
            del self.fields["sso_groups"]

    def save(self, actor: Actor, existing: str) -> str:
        name = existing or self.cleaned_data["name"]
        spec = TeamSpec.model_validate({key: self.cleaned_data.get(key, []) for key in TeamSpec.model_fields})

        def check() -> None:
            now = policy_for(actor).teams.get(name)
            if now and not existing:
                raise Invalid([(("name",), str(_("There is already a team with this name.")))])
            if existing and not now:
                raise Conflict(_("Someone deleted this team after you opened it, so nothing was saved."))
            if now not in (None, spec):
                self.require_unchanged(TeamForm(None, now))

        teams.save(actor, {name: spec}, check)
        return name


@staff
def listing(request: Visit) -> HttpResponse:
    policy, request.owner = policy_for(request.actor), INSTALLATION
    rows = [(name, spec, _owned(policy, name)) for name, spec in policy.teams.items()]
    return render(request, "teams/list.html", {"rows": rows})


@installation_admins
def new(request: Visit) -> HttpResponse:
    return _page(request, "")


@staff
def edit(request: Visit, name: str) -> HttpResponse:
    if name not in policy_for(request.actor).teams:
        raise Http404
    return _page(request, name)


@installation_admins
@require_POST
def delete(request: Visit, name: str) -> HttpResponse:
    if name not in policy_for(request.actor).teams:
        raise Http404
    with errors_as_messages(request):
        teams.delete(request.actor, name)
        messages.success(request, _("%(name)s is deleted.") % {"name": name})
        return redirect("teams")
    return redirect("team", name)


def _page(request: Visit, name: str) -> HttpResponse:
    policy, request.owner = policy_for(request.actor), INSTALLATION
    spec = policy.teams.get(name)
    form = TeamForm(request.POST if request.method == "POST" else None, spec)
    if form.is_valid():
        with errors_on(form):
            saved = form.save(request.actor, name)
            messages.success(request, _("%(name)s is saved.") % {"name": saved})
            return redirect("team", saved)
    named = scoped.people(request.actor).filter(email__in=spec.admins if spec else [], is_active=True)
    context = {
        "form": form,
        "name": name,
        "owned": _owned(policy, name) if name else {},
        "locked_out": [] if sso_name() else [each for each in named if not people.has_account(each)],
    }
    return render(request, "teams/team.html", context, status=form.status)


def _owned(policy: Policy, team: str) -> dict[str, list[str]]:
    """By the name of the route to each kind of thing."""
    return {
        "agent": [name for name, agent in policy.agents.items() if agent.team == team],
        "role": [name for name, role in policy.roles.items() if role.team == team],
        "group": [name for name, group in policy.groups.items() if group.spec.team == team],
        "source": [name for name, owner in policy.owners.items() if owner.team == team],
    }
