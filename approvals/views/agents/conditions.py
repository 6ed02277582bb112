"""The rules and limits of an agent or a role: listed as sentences, and edited one at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from urllib.parse import urlencode

from django.contrib import messages
from django.http import Http404, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from approvals.calls.usage import usage
from approvals.engine.policy import Entry
from approvals.engine.rules import Limit, Rule
from approvals.engine.specs import RoleSpec
from approvals.engine.tools import Tool
from approvals.formats import codec
from approvals.policy import permissions
from approvals.policy.references import always_failing
from approvals.views.access import Visit, admins, staff
from approvals.views.agents import previews, wording
from approvals.views.agents.condition_forms import LimitForm, RuleForm
from approvals.views.agents.holders import Holder, require_unchanged
from approvals.views.agents.seen import Seen
from approvals.views.forms import errors_as_messages, errors_on, picker

SENTENCES = {"rules": wording.rule_sentence, "limits": wording.limit_sentence}


@dataclass
class Line:
    kind: str
    index: int
    condition: Rule | Limit
    always_fails_for: str
    used: Decimal | None

    @property
    def sentence(self) -> str:
        return SENTENCES[self.kind](self.condition.spec.stated())

    @property
    def small_print(self) -> str:
        return " ".join(wording.small_print(self.condition.spec.stated()))


@dataclass
class Card:
    source: str
    tools: list[str]
    # The role that it comes from, if it is not the holder's own.
    role: str = ""
    approvers: str = ""
    lines: list[Line] = field(default_factory=list)

    @property
    def title(self) -> str:
        return wording.target_name(self.source, self.tools)

    @property
    def query(self) -> str:
        """Names the first of its tools, and says so when all that share that tool's entry are meant."""
        return urlencode({"source": self.source, "tool": self.tools[0]} | ({"all": "1"} if self.tools[1:] else {}))


@staff
def overview(request: Visit, kind: str, name: str) -> HttpResponse:
    holder = Holder.find(kind, name)
    if "/" in (picked := request.GET.get("pick", "")):
        source, _slash, tool = picked.partition("/")
        return redirect(f"{request.path}?{Card(source, [tool]).query}")
    target = _target(request, holder) if request.GET.get("source") or request.method == "POST" else None
    if target and request.method == "POST":
        return _choose_approvers(request, holder, *target)
    cards = []
    for role, owner in (("", holder.agent.own), *((role.name, role) for role in holder.agent.roles)):
        entries = owner.entries_for(*target) if target else owner.entries
        cards += [_card(holder, e, role) for e in entries if e.rules or e.limits or e.spec.approvers]
    own = [card for card in cards if target and not card.role and target[1] in card.tools]
    if target and not (own and (own[0].tools == [target[1]] or "all" in request.GET)):
        # The tool on its own, even if it shares an entry: what is set here is for it alone.
        cards.insert(0, Card(target[0], [target[1]], approvers=own[0].approvers if own else ""))
    groups = [group for group in holder.policy.groups if group]
    context = {
        "holder": holder,
        "cards": cards,
        "target": target,
        "anchored": own[0] if own else None,
        "groups": groups,
        "picker": _target_picker(holder),
    }
    return render(request, "agents/conditions.html", context)


@admins
def edit(request: Visit, kind: str, name: str, section: str, index: int | None = None) -> HttpResponseBase:
    holder = Holder.find(kind, name)
    source, tool = _target(request, holder)
    existing = _existing(holder, source, tool, section, index)
    if index is not None and not existing and request.method != "POST":
        raise Http404
    card = Card(source, permissions.sharing(holder.spec, source, tool) if existing or "all" in request.GET else [tool])
    form = (RuleForm if section == "rules" else LimitForm)(_covered(holder, card), existing, request.POST or None)
    removing, back = "remove" in request.POST, f"{holder.url('rules')}?{card.query}"

    def edited(now: Holder) -> RoleSpec:
        if index is None:
            return permissions.add_condition(now.spec, source, card.tools, section, form.condition())
        current = _existing(now, source, tool, section, index)
        require_unchanged(request.POST.get("version") if current else None, codec.digest(current))
        new = None if removing else form.condition()
        return permissions.replace_condition(now.spec, source, tool, section, index, new)

    sentence = SENTENCES[section](existing) if existing else ""
    if form.is_bound and (form.is_valid() or (removing and index is not None)):
        with errors_on(form):
            if "preview" in request.POST:
                return previews.replay_response(holder.policy, holder.policy_with(edited(holder)))
            if not request.htmx:
                holder.change(request.user.email, edited)
                messages.success(request, _("Removed.") if removing else _("Saved. It applies from the next call."))
                return redirect(back)
            edited(holder)
            sentence = SENTENCES[section](form.condition())
    if "preview" in request.POST:
        return previews.refusal_response(_("Finish the form first, or save it to see what is wrong."))
    context = {"holder": holder, "form": form, "card": card, "section": section, "back": back, "existing": existing}
    context |= {"sentence": "" if form.errors else sentence, "version": codec.digest(existing)}
    if request.htmx:
        # While it is being filled in, nothing is a mistake yet.
        form.errors.clear()
        return render(request, "agents/condition.html#draft", context | {"redraw": request.htmx.trigger == "subject"})
    return render(request, "agents/condition.html", context, status=422 if form.errors else 200)


def _choose_approvers(request: Visit, holder: Holder, source: str, tool: str) -> HttpResponse:
    def edited(now: Holder) -> RoleSpec:
        entry = permissions.entry_for(now.spec, source, tool)
        require_unchanged(request.POST.get("version"), (entry and entry.approvers) or "")
        tools = permissions.sharing(now.spec, source, tool) if "all" in request.GET else [tool]
        return permissions.set_approvers(now.spec, source, tools, request.POST.get("approvers") or None)

    with errors_as_messages(request):
        holder.change(request.user.email, edited)
        messages.success(request, _("Saved. It applies from the next call."))
    return redirect(request.get_full_path())


def _target_picker(holder: Holder) -> str:
    seen = Seen(holder).tools
    choices = {
        source: [(f"{source}/", wording.target_name(source, []))]
        + [(f"{source}/{tool.name}", tool.name) for tool in seen if tool.source == source]
        for source in sorted(holder.agent.sources)
    }
    return picker("pick", {"": [("", _("Choose a tool or a source"))], **choices}) if choices else ""


def _target(request: Visit, holder: Holder) -> tuple[str, str]:
    source, tool = request.GET.get("source", ""), request.GET.get("tool", "")
    catalogue = holder.policy.catalogue
    if source not in catalogue.by_source or (tool and not catalogue.get(source, tool)):
        raise Http404
    return source, tool


def _covered(holder: Holder, card: Card) -> list[Tool]:
    offered = holder.policy.catalogue.by_source[card.source]
    return [offered[name] for name in card.tools] if any(card.tools) else list(offered.values())


def _existing(holder: Holder, source: str, tool: str, section: str, index: int | None) -> codec.JsonObject:
    entry = permissions.entry_for(holder.spec, source, tool)
    found = getattr(entry, section, [])
    return found[index].stated() if index is not None and index < len(found) else {}


def _card(holder: Holder, entry: Entry, role: str) -> Card:
    used = usage(holder.policy, holder.agent, entry.limits) if holder.is_agent else {}
    card = Card(entry.spec.source, entry.spec.tool or [""], role, entry.spec.approvers or "")
    sections: dict[str, Sequence[Rule | Limit]] = {"rules": entry.rules, "limits": entry.limits}
    for section, conditions in sections.items():
        for index, condition in enumerate(conditions):
            failing = [tool.name for tool in always_failing(holder.policy.catalogue, entry.spec, condition.spec)]
            spent = used.get(condition) if isinstance(condition, Limit) else None
            card.lines.append(Line(section, index, condition, wording.tool_names(failing), spent))
    return card
