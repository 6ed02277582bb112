"""An approver group's settings as a form, and back."""

import re
from collections.abc import Mapping
from typing import Any

from django import forms
from django.conf import settings
from django.utils.translation import gettext_lazy as _

from approvals.access.actors import Actor, Right
from approvals.engine.fields import LONGEST_DURATION, duration
from approvals.engine.specs import GroupSpec
from approvals.errors import Conflict
from approvals.policy import editing
from approvals.policy.reading import policy_for
from approvals.policy.sign_in import links_need_sign_in
from approvals.views import team_field
from approvals.views.conflicts import EditForm
from approvals.views.forms import NameField
from approvals.views.settings.members import MembersField, ProviderGroups

_UNITS = [("s", _("seconds")), ("m", _("minutes")), ("h", _("hours")), ("d", _("days"))]


class LengthInput(forms.MultiWidget):
    """A number and a unit, whose value is a policy's duration."""

    template_name = "groups/parts.html#length"

    def decompress(self, value: str | None) -> list[str | None]:
        return [value[:-1], value[-1]] if value else [None, "m"]

    def value_from_datadict(self, data: Any, files: Mapping[str, Any], name: str) -> Any:
        number, unit = (part or "" for part in super().value_from_datadict(data, files, name))  # type: ignore[arg-type]
        # After a conflict, the other person's whole duration is in the number's place.
        return number + unit if number[-1:].isdigit() else number


class LengthField(forms.CharField):
    def __init__(self, least: int = 1, **options: Any) -> None:
        self.least = least
        number = forms.NumberInput({"min": least, "aria-label": options["label"]})
        widget = LengthInput({"": number, "unit": forms.Select({"aria-label": _("Unit")}, _UNITS)})
        super().__init__(widget=widget, **options)

    def validate(self, value: str) -> None:
        super().validate(value)
        if not value:
            return
        if not re.fullmatch(r"[0-9]{1,100}[smhd]", value) or int(value[:-1]) < self.least:
            raise forms.ValidationError(_("Enter a whole number, %(least)d or more.") % {"least": self.least})
        try:
            duration(value)
        except ValueError:
            raise forms.ValidationError(_("Use at most %(days)d days.") % {"days": LONGEST_DURATION.days}) from None


class GroupForm(EditForm):
    name = NameField(help_text=_("Such as finance. It cannot be changed later."))
    members = MembersField(
        label=_("Members"),
        required=False,
        help_text=_("Email addresses, one on each line or pasted from your mail program. They need no invitation."),
    )
    sso_groups = ProviderGroups(_("Their people are members too, from their next sign-in."))
    quorum = forms.IntegerField(
        label=_("Approvals needed"),
        min_value=1,
        max_value=100,
        widget=forms.NumberInput({"class": "short-number"}),
        help_text=_("From different people. One rejection always ends a request."),
    )
    require_login = forms.BooleanField(
        label=_("Members must sign in to decide"),
        required=False,
        help_text=_("Otherwise the link in their mail is enough, for whoever holds it."),
    )
    self_approval = forms.BooleanField(
        label=_("Members may decide calls made on their own behalf"),
        required=False,
        help_text=_("Otherwise the person whom the agent acts for is left out of that request."),
    )
    expires_in = LengthField(label=_("Time to decide"), help_text=_("After this, the call is denied."))
    use_within = LengthField(
        label=_("Time to use an approval"), help_text=_("How long the agent has to run the call once it is approved.")
    )
    max_grant = LengthField(
        0,
        label=_("Longest approval in advance"),
        help_text=_("The most that “approve and stop asking” can last. 0 turns it off."),
    )
    to = forms.ChoiceField(label=_("Also ask"), required=False, help_text=_("Either group can then decide."))
    after = LengthField(label=_("After"), required=False, help_text=_("Counted from when this group is asked."))

    def __init__(self, data: Any, name: str, actor: Actor) -> None:
        groups = policy_for(actor).groups
        group = groups.get(name) if name else None
        super().__init__(data, initial=_values(group.spec if group else GroupSpec()) | {"exists": bool(group)})
        self.existing = name
        if name:
            del self.fields["name"]
        if not (settings.OIDC or self.initial["sso_groups"]):
            del self.fields["sso_groups"]
        if group is None or actor.may(Right.ADMINISTER, group.spec.team or ""):
            team_field.add_to(self, actor)
        if links_need_sign_in():
            self.fields["require_login"].help_text = _("With single sign-on, they must whatever is chosen here.")
        others = [(other, other) for other in groups if other and other != name]
        self.fields["to"].choices = [("", _("Nobody else")), *others]  # type: ignore[attr-defined]

    def clean(self) -> None:
        data = self.cleaned_data
        if not data.get("to") or "after" not in data:
            return
        if not data["after"]:
            self.add_error("after", _("Say how long to wait before asking them."))
        elif "expires_in" in data and duration(data["after"]) >= duration(data["expires_in"]):
            self.add_error("after", _("This must be shorter than the time to decide."))

    def spec(self) -> GroupSpec:
        data = self.cleaned_data
        escalate = {"to": data["to"], "after": data["after"]} if data["to"] else None
        stated = {key: data[key] for key in GroupSpec.model_fields if key in data}
        team = data.get("team", self.initial["team"]) or None
        return GroupSpec.model_validate(stated | {"escalate": escalate, "team": team})

    def save(self, actor: Actor) -> str:
        """Returns the group's name. Raises Conflict if someone else changed it first."""
        name, spec = self.existing or self.cleaned_data["name"], self.spec()

        def check() -> None:
            group, now = policy_for(actor).groups.get(name), GroupForm(None, name, actor)
            if group and group.spec != spec:
                self.require_unchanged(now)
            if not group and self._seen().get("exists"):
                self.data = self.data.copy()  # type: ignore[attr-defined]
                self.data["version"] = now.initial["version"]
                raise Conflict(_("Someone deleted this group while you were editing. Save again to bring it back."))

        if self.existing:
            editing.save(actor, groups={name: spec}, check=check)
        else:
            editing.create(actor, name, spec)
        return name


def _values(spec: GroupSpec) -> dict[str, Any]:
    values = spec.model_dump()
    escalate = values.pop("escalate") or {"to": "", "after": ""}
    return {**values, **escalate}
