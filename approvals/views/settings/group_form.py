"""An approver group's settings as a form, and back."""

import re
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from approvals import changes, words
from approvals.engine.fields import LONGEST_DURATION, duration, email_address, plain_name
from approvals.engine.groups import Group
from approvals.engine.specs import GroupSpec
from approvals.errors import Conflict, Invalid
from approvals.formats import codec
from approvals.formats.text import quote
from approvals.policy import editing, snapshot

MAX_MEMBERS = 1000
_UNITS = [("s", _("seconds")), ("m", _("minutes")), ("h", _("hours")), ("d", _("days"))]


class LengthInput(forms.MultiWidget):
    template_name = "groups/parts.html#length"

    def decompress(self, value: str | None) -> list[str | None]:
        return [value[:-1], value[-1]] if value else [None, "m"]


class LengthField(forms.MultiValueField):
    """A number and a unit, as a policy's duration."""

    def __init__(self, least: int = 1, **options: Any) -> None:
        number = forms.NumberInput({"min": least, "aria-label": options["label"]})
        widget = LengthInput({"": number, "unit": forms.Select({"aria-label": _("Unit")}, _UNITS)})
        fields = [forms.IntegerField(min_value=least), forms.ChoiceField(choices=_UNITS)]
        super().__init__(fields, widget=widget, **options)

    def compress(self, data_list: list[Any]) -> str:
        if not data_list or data_list[0] is None:
            return ""
        text = f"{data_list[0]}{data_list[1]}"
        try:
            duration(text)
        except ValueError:
            raise forms.ValidationError(_("Use at most %(days)d days.") % {"days": LONGEST_DURATION.days}) from None
        return text


class GroupForm(forms.Form):
    # The group as the page showed it, so that a change made since is noticed.
    seen = forms.CharField(required=False, widget=forms.HiddenInput)
    name = forms.CharField(label=_("Name"), max_length=64, help_text=_("Such as finance. It cannot be changed later."))
    members = forms.CharField(
        label=_("Members"),
        required=False,
        max_length=100_000,
        widget=forms.Textarea({"rows": 4, "spellcheck": "false", "autocapitalize": "none"}),
        help_text=_("Email addresses, one on each line. They need no account or password."),
    )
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

    def __init__(self, data: Any, name: str, groups: dict[str, Group]) -> None:
        group = groups.get(name)
        super().__init__(data, initial=_values(group.spec if group else GroupSpec()) | {"seen": version(group)})
        self.existing = name
        if name:
            del self.fields["name"]
        others = [(other, other) for other in groups if other != name]
        self.fields["to"].choices = [("", _("Nobody else")), *others]  # type: ignore[attr-defined]

    def clean_name(self) -> str:
        try:
            return plain_name(self.cleaned_data["name"])
        except ValueError:
            raise forms.ValidationError(_("Use letters and digits, with - _ . or spaces between them.")) from None

    def clean_members(self) -> list[str]:
        found = []
        # Mail programs copy an address as `Name <address>`. A name holds no @, so no address is ever dropped as one.
        pieces = re.split(r"[\r\n,;]|(?<=>)", self.cleaned_data["members"])
        for piece in pieces:
            name, bracket, inside = piece.partition("<")
            for word in [inside.removesuffix(">")] if bracket and "@" not in name else piece.split():
                try:
                    found.append(email_address(word))
                except ValueError:
                    raise forms.ValidationError(_("%s is not an email address.") % quote(word)) from None
        if len(found) > MAX_MEMBERS:
            raise forms.ValidationError(_("A group can have up to 1,000 members here."))
        return found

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
        return GroupSpec.model_validate({key: data.get(key, escalate) for key in GroupSpec.model_fields})

    def save(self, actor: str) -> str:
        """Returns the group's name. Raises Conflict if someone else changed it first."""
        name, spec = self.existing or self.cleaned_data["name"], self.spec()
        with changes.policy_change():
            group = snapshot.current().policy.groups.get(name)
            if group and not self.existing:
                raise Invalid([(("name",), str(_("There is already a group with this name.")))])
            if version(group) != self.cleaned_data["seen"] and not (group and group.spec == spec):
                raise Conflict
            editing.save(actor, groups={name: spec})
        return name

    def differences(self, theirs: GroupSpec) -> list[tuple[object, object]]:
        """The label and their value, for each setting that saving this form would change."""
        mine = _values(self.spec())
        return [
            (self[key].label, self._say(key, value)) for key, value in _values(theirs).items() if value != mine[key]
        ]

    def _say(self, key: str, value: Any) -> object:
        if isinstance(value, bool):
            return _("Yes") if value else _("No")
        if not value:
            return _("None")
        return (
            words.length_of_time(value) if isinstance(self.fields[key], LengthField) else str(value).replace("\n", ", ")
        )


def version(group: Group | None) -> str:
    return codec.digest(group.spec.stated()) if group else ""


def _values(spec: GroupSpec) -> dict[str, Any]:
    values = spec.model_dump()
    escalate = values.pop("escalate") or {"to": "", "after": ""}
    return {**values, **escalate, "members": "\n".join(spec.members)}
