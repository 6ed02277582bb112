"""What the activity pages can be narrowed by. A filter that cannot be read shows nothing, rather than everything."""

from datetime import UTC, date, datetime, time, timedelta
from functools import reduce
from operator import or_
from typing import Any

from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db.models import F, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from approvals import words
from approvals.models import Agent, Call, Event
from approvals.views.activity.paging import Place, Search
from approvals.views.activity.wording import REASONS

LARGEST_ID = 2**63 - 1
TOPICS = {
    "agents": (_("Agents and roles"), ("agent.", "role.", "everything.", "advice.")),
    "keys": (_("Keys"), ("key.",)),
    "tools": (_("Tools and sources"), ("tool.", "source.", "upstream.")),
    "people": (_("People and groups"), ("person.", "group.")),
}


class Day(forms.DateField):
    default_validators = [MinValueValidator(date(1970, 1, 1)), MaxValueValidator(date(9000, 1, 1))]

    def __init__(self, label: Any) -> None:
        super().__init__(label=label, required=False, widget=forms.DateInput({"type": "date"}))


class Period(forms.Form):
    """Both days are included, in the reader's time zone."""

    since = Day(_("From"))
    until = Day(_("To"))

    def period(self) -> Q:
        since, until = self.cleaned_data["since"], self.cleaned_data["until"]
        start = Q(created_at__gte=_midnight(since)) if since else Q()
        return start & (Q(created_at__lt=_midnight(until + timedelta(days=1))) if until else Q())

    @property
    def narrowed(self) -> bool:
        return any(self.data.get(name) for name in self.fields if name != "before")


class CallFilter(Period):
    agent = forms.ModelChoiceField(Agent.objects.only("name"), label=_("Agent"), to_field_name="name", required=False)
    tool = forms.IntegerField(label=_("Tool"), min_value=1, max_value=LARGEST_ID, required=False)
    decision = forms.ChoiceField(label=_("Decision"), choices=Call.Decision.choices, required=False)
    action = forms.ChoiceField(label=_("Action"), choices=list(words.ACTIONS.items()), required=False)
    reason = forms.ChoiceField(label=_("Reason"), choices=list(REASONS.items()), required=False)
    before = forms.RegexField(Place.PATTERN, label=_("Page"), required=False)

    def search(self) -> Search:
        data = self.cleaned_data
        along, others = Call.objects.filter(self.period()), Q()
        if data["tool"]:
            # Adding 0 hides the agent's index, so that the database keeps to the tool's.
            along = along.filter(tool_id=data["tool"]).alias(asker=F("agent_id") + 0)
            others = Q(asker=data["agent"].pk) if data["agent"] else Q()
        elif data["agent"]:
            along = along.filter(agent=data["agent"])
        columns = {"decision": data["decision"], "reason": data["reason"], "actions__contains": data["action"]}
        return Search(along, others & Q(**{lookup: value for lookup, value in columns.items() if value}))


class ChangeFilter(Period):
    q = forms.CharField(label=_("Search"), max_length=300, required=False)
    about = forms.ChoiceField(
        label=_("About"), choices=[(name, topic[0]) for name, topic in TOPICS.items()], required=False
    )
    before = forms.IntegerField(label=_("Page"), min_value=1, max_value=LARGEST_ID, required=False)

    def events(self, before: int | None = None) -> QuerySet[Event]:
        """Newest first. Adding 0 keeps the database from walking by id or time, past every call's events."""
        data = self.cleaned_data
        found = Event.objects.filter(self.period(), call=None).alias(place=F("pk") + 0).order_by("-place")
        if data["q"]:
            found = found.filter(Q(subject__icontains=data["q"]) | Q(actor__icontains=data["q"]))
        if data["about"]:
            found = found.filter(reduce(or_, (Q(kind__startswith=start) for start in TOPICS[data["about"]][1])))
        return found.filter(place__lt=before) if before else found


def _midnight(day: date) -> datetime:
    return datetime.combine(day, time(), timezone.get_current_timezone()).astimezone(UTC)
