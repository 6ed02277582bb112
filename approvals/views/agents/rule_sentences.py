"""Rules, limits and changes to permissions, read back as sentences."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from django.utils.text import get_text_list
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext

from approvals import labels
from approvals.engine.actions import ACTIONS
from approvals.engine.rule_tests import TESTS
from approvals.engine.specs import AgentSpec
from approvals.formats import codec
from approvals.formats.codec import Json, JsonObject
from approvals.formats.text import quote, visible
from approvals.policy.cautions import Caution

MODES = {
    "enforce": gettext_lazy("Enforce (calls are held and denied as policy says)"),
    "observe": gettext_lazy("Observe (what policy would hold or deny is allowed, and recorded)"),
}
LISTINGS = {
    "all": gettext_lazy("All of its tools"),
    "search": gettext_lazy("A tool to search them"),
}
SETTINGS = {
    "team": gettext_lazy("Team"),
    "mode": gettext_lazy("Mode"),
    "description": gettext_lazy("Description"),
    "owner": gettext_lazy("Owner"),
    "users": gettext_lazy("Users"),
    "roles": gettext_lazy("Roles"),
    "never": gettext_lazy("Never allowed"),
    "approvers": gettext_lazy("Who is asked"),
    "keyboard": gettext_lazy("Asked at the keyboard"),
    "project_commands": gettext_lazy("The project's own commands"),
    "max_pending": gettext_lazy("Most calls waiting at once"),
    "token_budget": gettext_lazy("Token budget"),
    "listing": gettext_lazy("What the model starts with"),
    "gateway_wait": gettext_lazy("How long a held call waits"),
    "max_result_characters": gettext_lazy("Longest result, in characters"),
}
_CAUTIONS = {
    "no_calls": gettext_lazy("It can never apply: none of these tools has calls of the kind that it is for."),
    "denied_anyway": gettext_lazy("It can never apply: the cells deny every call that it would judge."),
    "held_anyway": gettext_lazy(
        "It lets nothing through: the cells are set to Ask, so a call that passes is still held for a person. "
        "Set them to Allow if such calls should run."
    ),
    "covered": gettext_lazy("It adds nothing, since this already covers it: %(other)s."),
    "never_fails": gettext_lazy("It can never apply: every value that the schema accepts passes it."),
    "lacks_argument": gettext_lazy("Always fails for tools that lack the argument: %(tools)s."),
    "never_passes": gettext_lazy("No value that these tools accept can pass it: %(tools)s."),
    "provider_run": gettext_lazy(
        "It closes the tools that the provider runs, since no call to them is judged: %(tools)s."
    ),
    "text_sum": gettext_lazy("%(argument)s is text. A call fails this limit unless the text is a plain number."),
    "text_bound": gettext_lazy("%(argument)s is text. A call fails this rule unless the text is a plain number."),
}


def sentence(condition: JsonObject) -> str:
    return limit_sentence(condition) if "per" in condition else rule_sentence(condition)


def reading(condition: JsonObject) -> str:
    """All that a rule or a limit says."""
    return " ".join([f"{sentence(condition)}.", *small_print(condition)])


def caution_sentence(caution: Caution) -> str:
    other = sentence(caution.other.spec.stated()) if caution.other else ""
    values = {"tools": tool_names(caution.tools), "argument": visible(caution.argument), "other": other}
    return _CAUTIONS[caution.code] % values


def rule_sentence(rule: JsonObject) -> str:
    # It fails only when every way to pass does. The comma keeps them apart from the "or" inside each.
    failing = _(", and ").join(_failing(check) for check in rule.get("any_of", [rule]))
    return _("%(effect)s when %(failing)s") % {"effect": _effect_of(rule), "failing": failing}


def limit_sentence(limit: JsonObject) -> str:
    parts = {"effect": _effect_of(limit), "period": labels.length_of_time(limit["per"])}
    if "sum" in limit:
        amounts = {"subject": visible(limit["sum"]), "bound": _bound(limit["max"])}
        text = _("%(effect)s when %(subject)s adds up to more than %(bound)s in %(period)s") % (parts | amounts)
    else:
        count = limit["calls"]
        many = ngettext(
            "%(effect)s after %(count)d call in %(period)s", "%(effect)s after %(count)d calls in %(period)s", count
        )
        text = many % (parts | {"count": count})
    match limit.get("by"):
        case str(argument):
            return _("%(limit)s, for each %(argument)s") % {"limit": text, "argument": visible(argument)}
        case {"person": True}:
            return _("%(limit)s, for each person") % {"limit": text}
        case {"run": True}:
            return _("%(limit)s, for each run") % {"limit": text}
    return text


def lookup_sentence(name: str, lookup: JsonObject) -> str:
    tool = lookup["tool"]
    parts = {
        "name": visible(name),
        "tool": target_name(lookup["source"], [tool]) if "source" in lookup else visible(tool),
        "period": labels.length_of_time(lookup.get("within", "1h")),
    }
    if not (same := _list(lookup.get("same", []))):
        return _("%(name)s is what %(tool)s last returned in the run, within %(period)s.") % parts
    arguments = [
        ours if ours == theirs else _("%(ours)s (its %(theirs)s)") % {"ours": ours, "theirs": theirs}
        for ours, theirs in zip(same, _list(lookup.get("same_as") or same), strict=True)
    ]
    text = _("%(name)s is what %(tool)s last returned in the run for the same %(arguments)s, within %(period)s.")
    return text % (parts | {"arguments": tool_names(arguments)})


def _effect_of(condition: JsonObject) -> str:
    if "approvers" in condition:
        return _("Ask %(group)s") % {"group": condition["approvers"]}
    return str(labels.EFFECTS[condition["otherwise"]])


def _failing(check: JsonObject) -> str:
    """Ends "Deny when …"."""
    if "after" in check:
        return _("no call to %(tools)s has succeeded in the run") % {"tools": _either(check["after"])}
    if "untainted" in check:
        return _("the run has taken in untrusted text")
    if "hours" in check:
        times = {"hours": tool_names(_list(check["hours"])), "zone": visible(check.get("zone", "UTC"))}
        return _("the time is outside %(hours)s (%(zone)s)") % times
    failures = [_(test.fails_when) % {"bound": _bound(check[key])} for key, test in TESTS.items() if key in check]
    return _("%(subject)s %(fails)s") % {"subject": _subject(check), "fails": get_text_list(failures, _("or"))}


def _subject(check: JsonObject) -> str:
    if "lookup" in check:
        return _("the looked-up %(value)s") % {"value": _either(check["lookup"])}
    if "context" in check:
        return _("the runtime's %(fact)s") % {"fact": _either(check["context"])}
    return _either(check["argument"])


def _bound(bound: Json) -> str:
    return _subject(bound) if isinstance(bound, dict) else _either(bound)


def small_print(condition: JsonObject) -> list[str]:
    notes = []
    if "actions" in condition:
        actions = _either([str(labels.ACTIONS[action]).lower() for action in condition["actions"]])
        notes.append(_("Only for calls that %(actions)s.") % {"actions": actions})
    if "except_tools" in condition:
        notes.append(_("Not for %(tools)s.") % {"tools": tool_names(condition["except_tools"])})
    if "shared_with" in condition:
        notes.append(_("Shared with %(tools)s.") % {"tools": tool_names(condition["shared_with"])})
    for check in condition.get("any_of", [condition]):
        if "base" in check:
            notes.append(_("Relative paths start at %(folder)s.") % {"folder": visible(check["base"])})
        if check.get("optional") and check is condition:
            notes.append(_("A call that leaves it out passes."))
        elif check.get("optional"):
            notes.append(_("A call without %(subject)s passes.") % {"subject": _subject(check)})
    return notes


def tool_names(names: Sequence[str]) -> str:
    return get_text_list([visible(name) for name in names], _("and"))


def target_name(source: str, tools: Sequence[str]) -> str:
    if not any(tools):
        return _("All of %(source)s") % {"source": source}
    return _("%(tools)s in %(source)s") % {"tools": tool_names(tools), "source": source}


def spec_changes(before: JsonObject | None, after: JsonObject | None, *, cells: bool = True) -> list[str]:
    """What differs between two stored specs of an agent or a role, a line each.

    Without `cells`, it leaves out changes to the grid's cells, which a preview shows in its own way.
    """
    before, after = before or {}, after or {}
    lines = list(_setting_changes(before, after))
    old, new = _by_tool(before), _by_tool(after)
    # Tools that changed in the same way share a line, however their entries are split.
    alike: dict[tuple[str, bool, str], list[str]] = defaultdict(list)
    for source, tool in old | new:
        was, now = old.get((source, tool), {}), new.get((source, tool), {})
        for change in [*(_cell_changes(was, now) if cells else ()), *_other_changes(was, now)]:
            alike[source, bool(tool), change].append(tool)
    return lines + [f"{target_name(source, tools)} · {change}" for (source, _own, change), tools in alike.items()]


def _setting_changes(before: JsonObject, after: JsonObject) -> Iterator[str]:
    for key, label in SETTINGS.items():
        if before.get(key) == after.get(key):
            continue
        if key in before:
            yield f"{label}: {_setting(key, before)} → {_setting(key, after)}"
        else:
            yield f"{label}: {_setting(key, after)}"


def _cell_changes(was: JsonObject, now: JsonObject) -> Iterator[str]:
    moves = defaultdict(list)
    for action in ACTIONS:
        first, second = _effect(was, action), _effect(now, action)
        if first != second:
            moves[f"{first} → {second}"].append(str(labels.ACTIONS[action]))
    for move, actions in moves.items():
        subject = _("Every action") if len(actions) == len(ACTIONS) else ", ".join(actions)
        yield f"{subject}: {move}"


def _effect(entry: JsonObject, action: str) -> str:
    stated = entry.get(action) or entry.get("all")
    return str(labels.EFFECTS[stated]) if stated else _("not set")


def _other_changes(was: JsonObject, now: JsonObject) -> Iterator[str]:
    if was.get("approvers") != now.get("approvers"):
        yield f"{SETTINGS['approvers']}: {was.get('approvers', _('not set'))} → {now.get('approvers', _('not set'))}"
    before, after = ([lookup_sentence(*each) for each in entry.get("lookups", {}).items()] for entry in (was, now))
    yield from (_("Removed: %s") % text for text in before if text not in after)
    yield from (_("Added: %s") % text for text in after if text not in before)
    for kind in ("rules", "limits"):
        old = {codec.canonical(item): item for item in was.get(kind, [])}
        new = {codec.canonical(item): item for item in now.get(kind, [])}
        yield from (_("Removed: %s") % reading(item) for key, item in old.items() if key not in new)
        yield from (_("Added: %s") % reading(item) for key, item in new.items() if key not in old)


def _by_tool(spec: JsonObject) -> dict[tuple[str, str], JsonObject]:
    return {
        (entry["source"], tool): entry for entry in spec.get("permissions", []) for tool in _list(entry.get("tool", ""))
    }


def _setting(key: str, spec: JsonObject) -> str:
    value = spec.get(key, AgentSpec.model_fields[key].default)
    if key == "listing":
        return str(LISTINGS[value])
    if key == "mode":
        return str(MODES[value])
    if key in ("never", "keyboard"):
        value = [str(labels.ACTIONS[action]).lower() for action in value]
    if key == "project_commands":
        value = [f"{command} ({labels.ACTIONS[action]})" for action, listed in value.items() for command in listed]
    if not value and value != 0:
        return _("not set")
    return ", ".join(visible(str(item)) for item in _list(value))


def _either(values: Json) -> str:
    shown = [visible(value) if isinstance(value, str) and value.strip() else quote(value) for value in _list(values)]
    return get_text_list(shown, _("or")) or _("an empty list")


def _list(value: Json) -> list[Json]:
    return value if isinstance(value, list) else [value]
