from typing import Any

from django import forms
from django.conf import settings
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from approvals.access import scoped
from approvals.access.actors import Actor, Right
from approvals.formats.text import visible
from approvals.views import carrying, team_field
from approvals.views.frame import time_zones


def _url_field(help_text: Any) -> forms.CharField:
    # Never drawn again, not even on a form that was refused.
    widget = forms.PasswordInput(attrs={"autocomplete": "off", "spellcheck": "false"})
    return forms.CharField(label=_("URL"), max_length=2000, help_text=help_text, widget=widget)


class TargetForm(forms.Form):
    # A URL that is kept leaves its box empty.
    use_required_attribute = False

    name = forms.CharField(label=_("Name"), max_length=64, help_text=_("Shown here in place of the URL."))

    def __init__(self, data: QueryDict | None, **options: Any) -> None:
        if data and not data.get("url"):
            data = data.copy()
            data["url"] = carrying.unpack(data.get("kept_url", "")).decode(errors="replace")
        super().__init__(data, **options)

    def kept_url(self) -> str:
        """For a form that was refused over something else."""
        url = self.cleaned_data.get("url") if self.errors else None
        return carrying.pack(url.encode()) if url else ""

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        if visible(name) != name:
            raise forms.ValidationError(_("Leave out line breaks and invisible characters."))
        return name


class WebhookForm(TargetForm):
    url = _url_field(_("Receives a signed POST when any call is held, decided or expired. It is never shown again."))

    def __init__(self, actor: Actor, data: QueryDict | None) -> None:
        super().__init__(data)
        team_field.add_to(self, actor)
        if "team" in self.fields:
            self.fields["team"].help_text = _("A team's webhook hears only of that team's agents.")


class ChatForm(TargetForm):
    url = _url_field(
        _(
            "The incoming webhook URL from Slack, Teams, Discord or Google Chat, or an Apprise URL such as "
            "mmosts://host/token. It is never shown again."
        )
    )
    group = forms.ChoiceField(
        label=_("Approver group"),
        required=False,
        help_text=_("The channel hears of this group's held calls."),
    )
    language = forms.ChoiceField(label=_("Language"), choices=settings.LANGUAGES, required=False)
    time_zone = forms.ChoiceField(label=_("Time zone"), required=False)

    def __init__(self, actor: Actor, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        groups = [("", _("Admins"), ""), *scoped.groups(actor).order_by("name").values_list("name", "name", "team")]
        own = [(name, label) for name, label, team in groups if actor.may(Right.ADMINISTER, team)]
        self.fields["group"].choices = own  # type: ignore[attr-defined]
        self.fields["group"].required = not actor.may(Right.ADMINISTER)
        self.fields["time_zone"].choices = [(zone, zone) for zone in sorted(time_zones())]  # type: ignore[attr-defined]
