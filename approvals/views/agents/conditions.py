"""The rules and limits of an agent or a role, listed as sentences."""

from dataclasses import dataclass

from django import forms
from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from approvals.access.actors import Actor
from approvals.calls.usage import used_now
from approvals.engine.policy import Entry
from approvals.engine.rules import Limit, Rule
from approvals.engine.specs import RoleSpec
from approvals.errors import Conflict
from approvals.policy import permissions, snapshot
from approvals.policy.history import Departure, Place
from approvals.views.access import Visit, staff
from approvals.views.agents import rule_sentences
from approvals.views.agents.cards import Card, Line, named_target
from approvals.views.agents.holders import Holder
from approvals.views.agents.seen import Seen
from approvals.views.forms import errors_as_messages, picker


class CitationForm(forms.Form):
    """The rule or limit that a link is about. A call recorded by 0.1.0 knows only its position at the time."""

    section = forms.ChoiceField(choices=[(section, section) for section in permissions.SECTIONS])
    source = forms.CharField()
    tool = forms.CharField(required=False, strip=False)
    id = forms.CharField(required=False)
    position = forms.IntegerField(required=False, min_value=0)
    at = forms.DateTimeField(required=False)


@dataclass
class Citation:
    section: str
    # Empty if there is no telling which one was meant.
    id: str
    gone: bool
    departure: Departure | None


@staff
def overview(request: Visit, kind: str, name: str) -> HttpResponse:
    holder = Holder.of_page(request, kind, name)
    if "/" in (picked := request.GET.get("pick", "")):
        source, _slash, tool = picked.partition("/")
        return redirect(f"{request.path}?{Card(holder, source, [tool]).query}")
    if request.method == "POST":
        return _choose_approvers(request, holder, *named_target(request.GET, holder))
    citation = _citation(request.actor, holder, CitationForm(request.GET))
    try:
        target = named_target(request.GET, holder) if request.GET.get("source") else None
    except Http404:
        if citation is None:
            raise
        # A call outlives its source.
        target = None
    cards = []
    for role, owner in (("", holder.agent.own), *((role.name, role) for role in holder.agent.roles)):
        entries = owner.entries_for(*target) if target else owner.entries
        cards += [_card(holder, e, role) for e in entries if e.rules or e.limits or e.spec.approvers]
    own = next((card for card in cards if target and not card.role and target[1] in card.tools), None)
    if target and not (own and (own.tools == [target[1]] or "all" in request.GET)):
        # The tool on its own, even if it shares an entry: what is set here is for it alone.
        cards.insert(0, Card(holder, target[0], [target[1]], approvers=own.approvers if own else ""))
    context = {
        "holder": holder,
        "cards": cards,
        "target": target,
        "citation": citation,
        "cited": next((line for line in own.lines if line.id == citation.id), None) if own and citation else None,
        "groups": [group for group in holder.policy.groups if group],
        "picker": _target_picker(holder),
    }
    return render(request, "agents/conditions.html", context)


def _citation(actor: Actor, holder: Holder, form: CitationForm) -> Citation | None:
    if not form.is_valid():
        return None
    asked = form.cleaned_data
    place = Place(actor, holder.kind, holder.name, asked["source"], asked["tool"], asked["section"])
    cited = asked["id"]
    if not cited and asked["position"] is not None and asked["at"]:
        cited = place.id_at(asked["position"], asked["at"], holder.spec)
    gone = bool(cited) and cited not in place.conditions(holder.spec)
    return Citation(place.section, cited, gone, place.departure(cited) if gone else None)


def _choose_approvers(request: Visit, holder: Holder, source: str, tool: str) -> HttpResponse:
    chosen = request.POST.get("approvers", "")

    def edited(now: Holder) -> RoleSpec:
        tools = permissions.sharing(now.spec, source, tool) if "all" in request.GET else [tool]
        entry = permissions.entry_for(now.spec, source, tool)
        group = (entry and entry.approvers) or ""
        if request.POST.getlist("tools", tools) != tools:
            raise Conflict(_("Someone else changed which tools this is for, so nothing was saved."))
        if group not in (request.POST.get("version"), chosen):
            text = _("Someone else changed this to “%(group)s”, so nothing was saved.")
            raise Conflict(text % {"group": group or _("As for other tools")})
        return permissions.set_approvers(now.spec, source, tools, chosen or None)

    with errors_as_messages(request):
        holder.change(request.actor, edited)
        messages.success(request, _("Saved. It applies from the next call."))
    return redirect(request.get_full_path())


def _target_picker(holder: Holder) -> str:
    seen = Seen(holder).tools
    choices = {
        source: [(f"{source}/", rule_sentences.target_name(source, []))]
        + [(f"{source}/{tool.name}", tool.name) for tool in seen if tool.source == source]
        for source in sorted(holder.agent.sources)
    }
    return picker("pick", {"": [("", _("Choose a tool or a source"))], **choices}) if choices else ""


def _card(holder: Holder, entry: Entry, role: str) -> Card:
    used = used_now(snapshot.current(), holder.agent, entry.limits) if holder.is_agent else {}
    card = Card(holder, entry.spec.source, entry.spec.tool or [""], role, entry.spec.approvers or "")
    conditions: list[Rule | Limit] = [*entry.rules, *entry.limits]
    for condition in {each.origin.id: each for each in conditions}.values():
        line = Line.of(holder, entry, condition)
        line.used = used.get(condition) if isinstance(condition, Limit) and condition.ceiling is not None else None
        card.lines.append(line)
    return card
