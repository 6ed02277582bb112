"""What the activity pages can be narrowed by. A filter that cannot be read shows nothing, rather than everything."""

from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from functools import reduce
from operator import or_
from typing import Any

from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce
from django.db.models.lookups import In
from django.http import QueryDict
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from approvals import clock, labels
from approvals.access import scoped
from approvals.access.actors import Actor
from approvals.engine.tools import Catalogue
from approvals.models import Call, Event
from approvals.models.calls import OPEN
from approvals.policy.reading import policy_for
from approvals.views.activity import searching
from approvals.views.activity.event_sentences import REASONS
from approvals.views.activity.paging import Place, Search

LARGEST_ID = 2**63 - 1
TOPICS = {
    "agents": (_("Agents and roles"), ("agent.", "role.", "everything.", "advice.", "review.")),
    "keys": (_("Keys and connections"), ("key.", "connection.", "token.")),
    "policy": (_("Versions and second approvals"), ("version.", "change.", "settings.")),
    "tools": (_("Tools and sources"), ("tool.", "source.", "upstream.")),
    "people": (_("People and groups"), ("person.", "group.", "team.")),
    "notices": (_("Chat and webhooks"), ("chat.", "webhook.")),
    "records": (_("Records and secrets"), ("audit.", "secrets.", "data.", "clock.")),
}
_EITHER = {"allow": ("allowed", "approved"), "deny": ("denied", "rejected")}
# Calls that were allowed only because their agent was observing.
_OBSERVED = {"observed": Q(), "would-hold": Q(verdict="pending"), "would-deny": Q(verdict="deny")}
DECISIONS = [
    ("allow", _("Allowed or approved")),
    ("deny", _("Denied or rejected")),
    *Call.Status.choices,
    ("observed", _("Observed, not enforced")),
    ("would-hold", _("Would have been held")),
    ("would-deny", _("Would have been denied")),
]
OUTCOMES = {
    "succeeded": _("Succeeded"),
    "failed": _("Failed"),
    "unknown": _("Outcome unknown"),
    "unreported": _("No outcome reported"),
}
# What the overview counts a call as, whatever became of it afterwards.
PASTS = {
    "allow": _("Allowed at once"),
    "deny": _("Denied at once"),
    "pending": _("Held for a person"),
    "approved": _("Approved by a person"),
}


class Day(forms.DateField):
    default_validators = [MinValueValidator(date(1970, 1, 1)), MaxValueValidator(date(9000, 1, 1))]

    def __init__(self, label: Any) -> None:
        super().__init__(label=label, required=False, widget=forms.DateInput({"type": "date"}))


class Period(forms.Form):
    """Both days are included, in the reader's time zone."""

    since = Day(_("From"))
    until = Day(_("To"))

    def __init__(self, actor: Actor, data: QueryDict) -> None:
        super().__init__(data)
        self.actor = actor

    def period(self) -> Q:
        since, until = self.cleaned_data["since"], self.cleaned_data["until"]
        start = Q(created_at__gte=_midnight(since)) if since else Q()
        return start & (Q(created_at__lt=_midnight(until + timedelta(days=1))) if until else Q())

    @property
    def narrowed(self) -> bool:
        return any(self.data.get(name) for name in self.fields if name != "before")


class CallFilter(Period):
    q = forms.CharField(label=_("Search"), max_length=300, required=False)
    agent: Any = forms.ModelChoiceField(None, label=_("Agent"), to_field_name="name", required=False)
    tool = forms.IntegerField(label=_("Tool"), min_value=1, max_value=LARGEST_ID, required=False)
    decision = forms.ChoiceField(label=_("Decision"), choices=DECISIONS, required=False)
    action = forms.ChoiceField(label=_("Action"), choices=list(labels.ACTIONS.items()), required=False)
    outcome = forms.ChoiceField(label=_("Outcome"), choices=list(OUTCOMES.items()), required=False)
    # These two are reached by links, from the figures that they stand behind.
    reason = forms.ChoiceField(label=_("Reason"), choices=list(REASONS.items()), required=False)
    was = forms.ChoiceField(label=_("First answer"), choices=list(PASTS.items()), required=False)
    before = forms.RegexField(Place.PATTERN, label=_("Page"), required=False)

    def __init__(self, actor: Actor, data: QueryDict) -> None:
        super().__init__(actor, data)
        self.fields["agent"].queryset = scoped.agents(actor).only("name")  # type: ignore[attr-defined]

    def clean_q(self) -> list[str]:
        return searching.terms_in(self.cleaned_data["q"])

    def search(self) -> Search:
        data, catalogue = self.cleaned_data, policy_for(self.actor).catalogue
        along, others = scoped.calls(self.actor).filter(self.period()), Q()
        if data["tool"]:
            # Adding 0 hides the agent's index, so that the database keeps to the tool's.
            along = along.filter(tool_id=data["tool"]).alias(asker=F("agent_id") + 0)
            others = Q(asker=data["agent"].pk) if data["agent"] else Q()
        elif data["agent"]:
            along = along.filter(agent=data["agent"])
        tests: dict[str, Callable[[str], Q]] = {
            "decision": lambda decision: _with_status(self.actor, decision),
            "action": lambda action: _attempting(self.actor, action, catalogue),
            "outcome": lambda outcome: Q(status="allowed", outcome="" if outcome == "unreported" else outcome),
            "reason": lambda reason: Q(reason=reason) | Q(reason="observed", verdict_reason=reason),
            "was": lambda past: _first_answered(self.actor, past),
        }
        for name, test in tests.items():
            others &= test(data[name]) if data[name] else Q()
        return searching.narrow(self.actor, Search(along, others), data["q"], catalogue)

    @property
    def linked(self) -> list[tuple[str, str, object]]:
        """The name, value and label of each filter in use that has no control of its own."""
        chosen = ((name, self.cleaned_data.get(name), labels) for name, labels in (("was", PASTS), ("reason", REASONS)))
        return [(name, value, labels[value]) for name, value, labels in chosen if value]


class ChangeFilter(Period):
    q = forms.CharField(label=_("Search"), max_length=300, required=False)
    about = forms.ChoiceField(
        label=_("About"), choices=[(name, topic[0]) for name, topic in TOPICS.items()], required=False
    )
    record = forms.IntegerField(label=_("Record"), min_value=1, max_value=LARGEST_ID, required=False)
    before = forms.IntegerField(label=_("Page"), min_value=1, max_value=LARGEST_ID, required=False)

    def events(self, before: int | None = None) -> QuerySet[Event]:
        """Newest first. Adding 0 keeps the database from walking by id or time, past every call's events."""
        data = self.cleaned_data
        found = scoped.events(self.actor).filter(self.period(), call=None).alias(place=F("pk") + 0).order_by("-place")
        if data["q"]:
            found = found.filter(searching.contains("subject", data["q"]) | searching.contains("actor", data["q"]))
        if data["record"]:
            found = found.filter(pk=data["record"])
        if data["about"]:
            found = found.filter(reduce(or_, (Q(kind__startswith=start) for start in TOPICS[data["about"]][1])))
        return found.filter(place__lt=before) if before else found


def _with_status(actor: Actor, decision: str) -> Q:
    """By the status that the list shows, where a request whose time is up has expired."""
    if decision in _OBSERVED:
        return _observed(actor) & _OBSERVED[decision]
    statuses = _EITHER.get(decision, (decision,))
    own_hold = scoped.holds(actor).filter(pk=OuterRef("pk")).alias(due=Coalesce("use_by", "expires_at"))
    overdue = Q(status__in=OPEN) & Q(Exists(own_hold.filter(due__lte=clock.now())))
    if decision == "expired":
        return Q(status="expired") | overdue
    return Q(status__in=statuses) if set(OPEN).isdisjoint(statuses) else Q(status__in=statuses) & ~overdue


def _observed(actor: Actor) -> Q:
    """With calls that were held before their agent began to observe, and released because it did."""
    released = scoped.events(actor).filter(call=OuterRef("pk"), kind="call.allowed")
    released = released.filter(searching.contains("detail", "observed"))
    return Q(reason="observed") | (Q(decision="pending") & Q(Exists(released)))


def _attempting(actor: Actor, action: str, catalogue: Catalogue) -> Q:
    """By the actions that the list shows, which are those of `Ending`."""
    able = [tool.id for tool in catalogue.by_id.values() if action in tool.actions.flat]
    # Adding 0 hides the tool's index.
    presumed = Q(In(F("tool_id") + 0, able), actions="")
    while_held = Q(Exists(scoped.holds(actor).filter(pk=OuterRef("pk"), actions__contains=action)))
    return Q(actions__contains=action) | presumed | (Q(decision="pending") & while_held)


def _first_answered(actor: Actor, past: str) -> Q:
    if past == "approved":
        return Q(decision="pending") & Q(Exists(scoped.events(actor).filter(call=OuterRef("pk"), kind="call.approved")))
    return Q(decision=past)


def _midnight(day: date) -> datetime:
    return datetime.combine(day, time(), timezone.get_current_timezone()).astimezone(UTC)
