"""Which team owns a source, and the most that each other team may permit on it."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _

from approvals import labels
from approvals.access import scoped
from approvals.access.actors import Actor, Right
from approvals.engine.teams import Ownership
from approvals.policy import sources
from approvals.policy.reading import policy_for
from approvals.views import team_field
from approvals.views.access import Visit, admins
from approvals.views.conflicts import EditForm
from approvals.views.forms import errors_on

# In front of a team's name, for the field that has its share.
_WITH = "with "


class SharingForm(EditForm):
    def __init__(self, data: Any, actor: Actor, source: str) -> None:
        policy = policy_for(actor)
        self.owner = owner = policy.owners[source]
        others = sorted({*policy.teams, *owner.shared_with} - {owner.team})
        shares = {_WITH + team: owner.shared_with.get(team, []) for team in others}
        super().__init__(data, initial={"team": owner.team, **shares})
        team_field.add_to(self, actor)
        self.fields |= {_WITH + team: _actions(team) for team in others}
        # They are shown no list of the other teams.
        if not actor.may(Right.READ):
            self.fields["other"] = forms.CharField(label=_("Another team's name"), required=False, max_length=64)
            self.fields["other_actions"] = _actions(_("The most that it may permit"))

    def clean(self) -> None:
        data = self.cleaned_data
        if bool(data.get("other")) != bool(data.get("other_actions")):
            self.add_error("other", _("Give a team's name, and tick at least one action."))

    def ownership(self) -> Ownership:
        data = self.cleaned_data
        shares = {name.removeprefix(_WITH): actions for name, actions in data.items() if name.startswith(_WITH)}
        if data.get("other"):
            shares[data["other"]] = data["other_actions"]
        team = data.get("team", self.owner.team)
        return Ownership(team, {other: actions for other, actions in shares.items() if other != team})


@admins
def sharing(request: Visit, name: str) -> HttpResponse:
    actor = request.actor
    actor.require(Right.ADMINISTER, get_object_or_404(scoped.sources(actor), name=name).team)
    form = SharingForm(request.POST if request.method == "POST" else None, actor, name)
    if form.is_valid():
        with errors_on(form):
            sources.set_owner(
                actor, name, form.ownership(), lambda: form.require_unchanged(SharingForm(None, actor, name))
            )
            messages.success(request, _("Saved. It applies from the next call."))
            return redirect("source", name)
    return render(request, "tools/sharing.html", {"form": form, "name": name}, status=form.status)


def _actions(label: str) -> forms.Field:
    widget = forms.CheckboxSelectMultiple
    return forms.MultipleChoiceField(label=label, required=False, choices=labels.ACTIONS, widget=widget)
