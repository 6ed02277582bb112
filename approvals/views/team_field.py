"""The choice of the team that owns something. A form has it only where there is a choice."""

from django import forms
from django.utils.translation import gettext as _

from approvals.access.actors import Actor, Right
from approvals.engine.teams import INSTALLATION
from approvals.policy.reading import policy_for


def administered(actor: Actor) -> list[str]:
    return [team for team in (INSTALLATION, *policy_for(actor).teams) if actor.may(Right.ADMINISTER, team)]


def add_to(form: forms.BaseForm, actor: Actor) -> None:
    if len(teams := administered(actor)) > 1:
        form.fields["team"] = forms.ChoiceField(
            label=_("Team"),
            required=INSTALLATION not in teams,
            choices=[(team, team or _("No team")) for team in teams],
            help_text=_("Its admins can see and change this, as the installation's admins can."),
        )


def add_for_new_source(form: forms.BaseForm, actor: Actor) -> None:
    """The installation's admins give a source away afterwards, on its page."""
    if not actor.may(Right.ADMINISTER):
        add_to(form, actor)


def chosen(form: forms.BaseForm, actor: Actor) -> str:
    return str(form.cleaned_data.get("team", administered(actor)[0]))
