"""Adding, changing and removing one rule or limit."""

from dataclasses import dataclass, replace
from functools import cached_property
from urllib.parse import urlencode

from django.contrib import messages
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from approvals.engine.rules import Limit, Rule, condition_id
from approvals.engine.specs import RoleSpec
from approvals.errors import Conflict, Refused
from approvals.formats import codec
from approvals.formats.codec import JsonObject
from approvals.policy import permissions
from approvals.policy.history import Place
from approvals.views.access import Visit, admins
from approvals.views.agents import previews
from approvals.views.agents.cards import Card, Line, named_target
from approvals.views.agents.condition_forms import LimitForm, RuleForm
from approvals.views.agents.holders import Holder
from approvals.views.forms import errors_as_messages, errors_on


@dataclass(frozen=True)
class Subject:
    """The rule or limit that the page is about. With no id, a new one."""

    holder: Holder
    place: Place
    id: str
    # Whether a new one is for all the tools that share the entry.
    shared: bool

    @cached_property
    def existing(self) -> JsonObject:
        return self.place.conditions(self.holder.spec).get(self.id, {})

    @property
    def gone(self) -> bool:
        return bool(self.id) and not self.existing

    @cached_property
    def card(self) -> Card:
        source, tool = self.place.source, self.place.tool
        tools = permissions.sharing(self.holder.spec, source, tool) if self.existing or self.shared else [tool]
        return Card(self.holder, source, tools)

    @property
    def version(self) -> str:
        """Covers what the page shows beside the form: the tools, the effects in their cells, and their lookups."""
        cells = {column.action: [effect for effect, _count in column.counts] for column in self.card.columns}
        return codec.digest([self.card.tools, cells, self.card.lookups])

    def link(self, cited: str = "") -> str:
        """To the list, where the cited one is either marked or accounted for."""
        citation = f"&{urlencode({'section': self.place.section, 'id': cited})}#cited" if cited else ""
        return f"{self.holder.url('rules')}?{self.card.query}{citation}"

    def as_seen(self, now: Holder, version: str | None) -> "Subject":
        current = replace(self, holder=now)
        if current.gone:
            raise Conflict(_("Someone else changed this or removed it after you opened it, so nothing was saved."))
        if version not in (None, current.version):
            raise Conflict(
                _(
                    "Someone else changed these tools' cells or lookups, or which tools this is for, "
                    "so nothing was saved. Check the page and try again."
                )
            )
        return current

    def saved(self, new: JsonObject | None, allow: list[str], lookups: JsonObject) -> RoleSpec:
        """With None, it is removed."""
        place = self.place
        spec = permissions.set_lookups(self.holder.spec, place.source, self.card.tools, lookups)
        if self.existing:
            spec = permissions.replace_condition(spec, place.source, place.tool, place.section, self.id, new)
        elif new:
            spec = permissions.add_condition(spec, place.source, self.card.tools, place.section, new)
        for action in allow:
            tools = [tool.name for tool in self.card.covered if action in tool.actions.flat]
            spec = permissions.set_effect(spec, place.source, tools if place.tool else [""], action, "allow")
        return spec


class Draft:
    """What saving a valid form would do."""

    def __init__(self, subject: Subject, condition: JsonObject, allow: list[str], lookups: JsonObject) -> None:
        place = subject.place
        self.after = subject.holder.with_spec(subject.saved(condition, allow, lookups))
        self.card = Card(self.after, place.source, subject.card.tools)
        self.effects = subject.holder.effects_of(self.after, subject.card.covered)
        spec = permissions.SECTIONS[place.section].model_validate(condition)
        new_id = condition_id(spec, [tool for tool in subject.card.tools if tool])
        entry = self.after.own.entries_for(place.source, place.tool)[0]
        compiled: list[Rule | Limit] = [*entry.rules, *entry.limits]
        self.line = Line.of(self.after, entry, next(each for each in compiled if each.origin.id == new_id))
        self.changes_nothing = self.after.spec == subject.holder.spec

    @property
    def warned(self) -> str:
        """What "Save anyway" carries, so that it accepts only the warnings that were beside it."""
        return codec.digest(self.line.warnings)

    @property
    def shut_tools(self) -> list[str]:
        """The tools that it would always stop, unless that is all of them."""
        names = dict.fromkeys(name for caution in self.line.cautions for name in caution.tools)
        return list(names) if len(names) < len(self.card.covered) else []


@admins
def edit(request: Visit, kind: str, name: str, section: str, id: str = "") -> HttpResponseBase:
    holder = Holder.of_page(request, kind, name)
    place = Place(request.actor, kind, name, *named_target(request.GET, holder), section)
    subject = Subject(holder, place, id, "all" in request.GET)
    if subject.gone and request.method != "POST":
        return redirect(subject.link(id))
    if id and "remove" in request.POST and not request.htmx:
        return _remove(request, subject)
    departure = place.departure(id) if subject.gone else None
    initial = departure.condition if departure else subject.existing
    form = (RuleForm if section == "rules" else LimitForm)(subject.card, initial, request.POST or None)
    draft = Draft(subject, subject.existing, [], {}) if subject.existing and not form.is_bound else None
    if form.is_valid():
        with errors_on(form):
            draft = Draft(subject, form.condition(), form.cleaned_data["allow"], form.lookups())
            if "preview" in request.POST:
                return previews.replay_response(holder.policy, draft.after.policy)
            if not request.htmx:
                return _save(request, subject, form, draft)
    if "preview" in request.POST:
        return previews.refusal_response(_("Finish the form first, or save it to see what is wrong."))
    context = {
        "holder": holder,
        "subject": subject,
        "form": form,
        "draft": draft,
        "card": draft.card if draft else subject.card,
        "section": section,
        "version": subject.version,
        "departure": departure,
    }
    if request.htmx:
        # While it is being filled in, nothing is a mistake yet.
        form.forget_errors()
        return render(request, "agents/condition.html#draft", context)
    return render(request, "agents/condition.html", context, status=422 if form.errors else 200)


def _save(request: Visit, subject: Subject, form: RuleForm | LimitForm, draft: Draft) -> HttpResponse:
    def edited(now: Holder) -> RoleSpec:
        current = subject.as_seen(now, request.POST.get("version"))
        if any(lookup.is_guess for lookup in form.lookup_forms):
            raise Refused(_("Not saved yet. Check where each looked-up value comes from."))
        if draft.line.cautions and not draft.changes_nothing and request.POST.get("anyway") != draft.warned:
            raise Refused(_("Not saved yet. Read the warning first."))
        return current.saved(form.condition(), form.cleaned_data["allow"], form.lookups())

    subject.holder.change(request.actor, edited)
    if draft.changes_nothing and not subject.id:
        messages.success(request, _("It is already there, so it was not added again."))
    else:
        messages.success(request, _("Saved. It applies from the next call."))
    return redirect(subject.link(draft.line.id))


def _remove(request: Visit, subject: Subject) -> HttpResponse:
    def edited(now: Holder) -> RoleSpec:
        return subject.as_seen(now, request.POST.get("version")).saved(None, [], {})

    with errors_as_messages(request):
        subject.holder.change(request.actor, edited)
        messages.success(request, _("Removed."))
        return redirect(subject.link())
    return redirect(subject.link(subject.id))
