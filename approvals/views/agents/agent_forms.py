"""Forms for a new agent or role, and for their settings."""

import re
from email.utils import parseaddr
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from approvals import labels
from approvals.access.actors import Actor
from approvals.engine.actions import ACTIONS, ALL, in_order
from approvals.engine.fields import plain_name
from approvals.engine.policy import Policy
from approvals.engine.shell import check_stated
from approvals.engine.specs import AgentSpec, RoleSpec
from approvals.engine.teams import ceiling
from approvals.formats.codec import JsonObject
from approvals.policy.reading import policy_for
from approvals.views import team_field
from approvals.views.agents.condition_fields import Lines
from approvals.views.agents.rule_sentences import LISTINGS, MODES, SETTINGS
from approvals.views.conflicts import EditForm
from approvals.views.forms import DurationField

STARTING_POINTS = {
    "read": (_("Read only"), _("It may use the tools that only read. All others are hidden from it.")),
    "ask": (_("Read, and ask for the rest"), _("It reads freely. A person approves each write, send and delete.")),
    "observe": (
        _("Observe first"),
        _("Nothing is held or denied. Its calls are recorded, and a policy is proposed from them."),
    ),
    "role": (_("A role"), _("It shares the permissions of a role.")),
    "nothing": (_("Nothing yet"), _("Everything is denied until you set it in the grid.")),
}
_EFFECTS: dict[str, JsonObject] = {
    "read": {"read": "allow"},
    "ask": {"all": "ask", "read": "allow"},
    "observe": {"all": "ask", "read": "allow"},
}


def _choices(names: Any) -> list[tuple[str, str]]:
    return [(name, name) for name in names if name]


def _approvers(policy: Policy) -> forms.ChoiceField:
    return forms.ChoiceField(
        label=SETTINGS["approvers"],
        required=False,
        choices=[("", _("The admins")), *_choices(policy.groups)],
        help_text=_("They get a mail when one of its calls is held. Groups are made in Settings."),
    )


def _owner() -> forms.EmailField:
    return forms.EmailField(label=SETTINGS["owner"], required=False, help_text=_("Approvers see who answers for it."))


class NewRoleForm(forms.Form):
    name = forms.CharField(label=_("Name"), widget=forms.TextInput({"autofocus": True, "autocomplete": "off"}))
    description = forms.CharField(label=SETTINGS["description"], required=False, max_length=2000)
    start = forms.ChoiceField(label=_("Start with"), initial="read")
    sources = forms.MultipleChoiceField(
        label=_("In these sources"), required=False, widget=forms.CheckboxSelectMultiple
    )

    def __init__(self, actor: Actor, data: Any, **options: Any) -> None:
        super().__init__(data, **options)
        self.actor, self.policy = actor, (policy := policy_for(actor))
        team_field.add_to(self, actor)
        self.starting_points = {key: text for key, text in STARTING_POINTS.items() if self.offers(key, policy)}
        self.fields["start"].choices = _choices(self.starting_points)  # type: ignore[attr-defined]
        self.fields["sources"].choices = _choices(policy.catalogue.by_source)  # type: ignore[attr-defined]
        if len(policy.catalogue.by_source) == 1:
            self.initial["sources"] = list(policy.catalogue.by_source)
        elif not policy.catalogue.by_source:
            self.initial.setdefault("start", "nothing")

    def offers(self, start: str, policy: Policy) -> bool:
        return start == "nothing" or (start in ("read", "ask") and bool(policy.catalogue.by_source))

    def clean_name(self) -> str:
        try:
            return plain_name(self.cleaned_data["name"])
        except ValueError:
            raise forms.ValidationError(_("Use up to 64 letters and digits, with - _ . or spaces between.")) from None

    def clean(self) -> None:
        if self.cleaned_data.get("start") in ("read", "ask") and not self.cleaned_data.get("sources"):
            self.add_error("sources", _("Tick at least one source."))

    def settings(self) -> JsonObject:
        effects, team = _EFFECTS.get(self.cleaned_data["start"]), team_field.chosen(self, self.actor)
        entries = [self._entry(source, effects, team) for source in self.cleaned_data["sources"]] if effects else []
        return {"team": team or None, "description": self.cleaned_data["description"], "permissions": entries}

    def _entry(self, source: str, effects: JsonObject, team: str) -> JsonObject:
        """A starting point stays within what is shared."""
        if (most := ceiling(self.policy.owners, team, source)) != ALL:
            each = {action: effects.get(action, effects.get("all")) for action in in_order(most)}
            effects = {action: effect for action, effect in each.items() if effect} or effects
        return {"source": source, **effects}


class NewAgentForm(NewRoleForm):
    def __init__(self, actor: Actor, data: Any, **options: Any) -> None:
        super().__init__(actor, data, **options)
        policy = self.policy
        self.fields["role"] = forms.ChoiceField(label=_("Role"), required=False, choices=_choices(policy.roles))
        self.fields |= {"owner": _owner(), "approvers": _approvers(policy)}

    def offers(self, start: str, policy: Policy) -> bool:
        if start == "role":
            return bool(policy.roles)
        return start == "observe" or super().offers(start, policy)

    def settings(self) -> JsonObject:
        chosen = self.cleaned_data
        roles = [chosen["role"]] if chosen["start"] == "role" else []
        return super().settings() | {
            "mode": "observe" if chosen["start"] == "observe" else None,
            "roles": roles,
            "owner": chosen["owner"] or None,
            "approvers": chosen["approvers"] or None,
        }


class RoleSettingsForm(EditForm):
    description = forms.CharField(
        label=SETTINGS["description"], required=False, max_length=2000, widget=forms.Textarea({"rows": 2})
    )

    def __init__(self, policy: Policy, spec: RoleSpec, data: Any) -> None:
        super().__init__(data, initial=self.shown(spec))

    def shown(self, spec: RoleSpec) -> JsonObject:
        return spec.model_dump(exclude={"permissions"})

    def settings(self) -> JsonObject:
        chosen = {
            name: None if value == "" else value for name, value in self.cleaned_data.items() if name != "version"
        }
        return chosen | {"description": self.cleaned_data["description"].replace("\r\n", "\n")}


class Commands(Lines):
    def __init__(self, label: object) -> None:
        super().__init__(label=label)
        self.help_text = ""

    def clean(self, value: Any) -> list[str]:
        commands = [" ".join(line.split()) for line in super().clean(value)]
        for command in commands:
            try:
                check_stated(command)
            except ValueError as error:
                raise forms.ValidationError(str(error)) from None
        return commands


class Users(Lines):
    def clean(self, value: Any) -> list[str]:
        """Also as a mail program copies addresses: with names, and commas or semicolons between."""
        pieces = [piece.strip() for line in super().clean(value) for piece in re.split("[,;]", line)]
        return [parseaddr(piece)[1] if "@" in piece else piece for piece in pieces if piece]


class AgentSettingsForm(RoleSettingsForm):
    users = Users("ana@example.com", label=SETTINGS["users"])
    users.help_text = _(
        "Who may connect an app to it as themselves: email addresses or approver groups, one on each line."
    )
    mode = forms.ChoiceField(
        label=SETTINGS["mode"],
        required=False,
        choices=MODES,
        widget=forms.RadioSelect,
        help_text=_("In both modes its keys, the stop switches and what it is never allowed are enforced."),
    )
    never = forms.MultipleChoiceField(
        label=SETTINGS["never"],
        required=False,
        choices=labels.ACTIONS,
        widget=forms.CheckboxSelectMultiple,
        help_text=_("Denied whatever any permission or role says."),
    )
    keyboard = forms.MultipleChoiceField(
        label=SETTINGS["keyboard"],
        required=False,
        choices=labels.ACTIONS,
        widget=forms.CheckboxSelectMultiple,
        help_text=_(
            "A held call with only these actions is asked in the coding agent's own prompt, if it has one. "
            "You have only its word for that. Every other held call goes to the approvers."
        ),
    )
    max_pending = forms.IntegerField(
        label=SETTINGS["max_pending"], min_value=0, help_text=_("Further calls that need a person are denied.")
    )
    token_budget = forms.IntegerField(
        label=SETTINGS["token_budget"],
        required=False,
        min_value=1,
        help_text=_("You are warned when the definitions of its tools cost more than this. It blocks nothing."),
    )
    listing = forms.ChoiceField(
        label=SETTINGS["listing"],
        required=False,
        choices=LISTINGS,
        help_text=_("With search it starts under 1,000 tokens, and finds only the tools that it may see."),
    )
    gateway_wait = DurationField(
        label=SETTINGS["gateway_wait"], help_text=_("Such as 45s. Keep it below your MCP client's time-out.")
    )
    max_result_characters = forms.IntegerField(
        label=SETTINGS["max_result_characters"],
        min_value=1000,
        help_text=_("Of a longer one the model gets the start, and a tool to read or search the rest."),
    )

    def __init__(self, policy: Policy, spec: AgentSpec, data: Any) -> None:
        super().__init__(policy, spec, data)
        # In the agent's own order, which decides whose approver group comes first.
        roles = _choices(dict.fromkeys([*spec.roles, *policy.roles]))
        widget = forms.CheckboxSelectMultiple
        self.fields["roles"] = forms.MultipleChoiceField(
            label=SETTINGS["roles"], required=False, choices=roles, widget=widget
        )
        self.fields |= {"owner": _owner(), "approvers": _approvers(policy)}
        for action, label in labels.ACTIONS.items():
            self.fields[f"commands_{action}"] = Commands(label=label)
        tools = (tool for source in policy.catalogue.by_source.values() for tool in source.values())
        self.shows_commands = bool(spec.project_commands) or any(tool.actions.shell for tool in tools)

    @property
    def commands(self) -> list[forms.BoundField]:
        return [self[f"commands_{action}"] for action in ACTIONS]

    def shown(self, spec: RoleSpec) -> JsonObject:
        shown = super().shown(spec)
        stated = shown.pop("project_commands")
        shown["users"] = "\n".join(shown["users"])
        return shown | {f"commands_{action}": "\n".join(stated.get(action, ())) for action in ACTIONS}

    def settings(self) -> JsonObject:
        chosen = super().settings()
        listed = {action: chosen.pop(f"commands_{action}") for action in ACTIONS}
        return chosen | {"project_commands": {action: commands for action, commands in listed.items() if commands}}
