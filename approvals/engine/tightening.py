"""Whether a change plainly allows nothing that was not allowed before. What is not known to do so does not."""

from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal

from approvals.engine.actions import ACTIONS, EFFECTS
from approvals.engine.entries import Entries, Step
from approvals.engine.fields import duration
from approvals.engine.policy import Access, Agent, Permissions
from approvals.engine.rules import Condition, Limit
from approvals.engine.specs import GroupSpec, ToolSpec
from approvals.formats import codec
from approvals.formats.codec import Json, JsonObject

# Whether a key's new value is as tight as its old one. Either is None where the key is not stated.
Comparison = Callable[[Json, Json], bool]


def is_tightening(steps: list[Step], before: Entries, after: Entries) -> bool:
    return all(_tightens(step, before, after) for step in steps)


def _tightens(step: Step, before: Entries, after: Entries) -> bool:
    old, new = step.before or {}, step.after
    if new is None:
        # Only what nothing uses can be deleted. An archived agent, or a closed tool, allows nothing.
        return step.kind != "settings"
    match step.kind:
        case "settings":
            return _by_keys(old, new, {"second_person": _turned_on})
        case "team":
            return _by_keys(old, new, {"admins": _fewer, "sso_groups": _fewer})
        case "source":
            return _by_keys(_owned_as(step), new, {"shared_with": _fewer_of_each})
        case "tool":
            is_same = new["meaning"] == old.get("meaning")
            return not new["meaning"] or (is_same and _tool_tightens(old["settings"], new["settings"]))
        case "group":
            old, new = (GroupSpec.model_validate(each).model_dump() for each in (_owned_as(step), new))
            return _by_keys(old, new, _OF_GROUPS)
        case "role" | "agent":
            return _by_keys(_owned_as(step), new, _OF_HOLDERS) and _permits_no_more(step, before, after)
    return False


def _owned_as(step: Step) -> JsonObject:
    """What it was. A new thing counts as an empty one of its team's."""
    if step.before is not None:
        return step.before
    return {key: value for key, value in (step.after or {}).items() if key == "team"}


def _by_keys(old: JsonObject, new: JsonObject, comparisons: Mapping[str, Comparison]) -> bool:
    changed = (key for key in old | new if codec.canonical(old.get(key)) != codec.canonical(new.get(key)))
    return all(key in comparisons and comparisons[key](old.get(key), new.get(key)) for key in changed)


def _any(old: Json, new: Json) -> bool:
    return True


def _turned_on(old: Json, new: Json) -> bool:
    return bool(new)


def _turned_off(old: Json, new: Json) -> bool:
    return not new


def _fewer(old: Json, new: Json) -> bool:
    are_lists = isinstance(old or [], list) and isinstance(new or [], list)
    return are_lists and set(map(codec.canonical, new or ())) <= set(map(codec.canonical, old or ()))


def _more(old: Json, new: Json) -> bool:
    return _fewer(new, old)


def _fewer_of_each(old: Json, new: Json) -> bool:
    return all(_fewer((old or {}).get(key), items) for key, items in (new or {}).items())


def _lower(old: Json, new: Json) -> bool:
    return isinstance(old, int | Decimal) and isinstance(new, int | Decimal) and new <= old


def _higher(old: Json, new: Json) -> bool:
    return _lower(new, old)


def _shorter(old: Json, new: Json) -> bool:
    return duration(new) <= duration(old)


def _added_or(comparison: Comparison) -> Comparison:
    """For a rule's test, which lets anything pass once it is gone."""
    return lambda old, new: new is not None and (old is None or comparison(old, new))


_OF_GROUPS: dict[str, Comparison] = {
    **dict.fromkeys(("members", "sso_groups"), _fewer),
    **dict.fromkeys(("expires_in", "use_within", "max_grant"), _shorter),
    **dict.fromkeys(("self_approval", "escalate"), _turned_off),
    "quorum": _higher,
    "require_login": _turned_on,
}
_OF_HOLDERS: dict[str, Comparison] = {
    # These allow and deny nothing.
    **dict.fromkeys(("description", "owner", "token_budget", "listing", "gateway_wait", "max_pending"), _any),
    # `_permits_no_more` judges these.
    **dict.fromkeys(("permissions", "roles", "approvers"), _any),
    **dict.fromkeys(("users", "keyboard"), _fewer),
    "max_result_characters": _any,
    "never": _more,
    "mode": _turned_off,
    "project_commands": lambda old, new: all(_is_dropped_or_same(each, old, new) for each in _commands(new)),
}
_OF_CONDITIONS: dict[str, Comparison] = {
    **dict.fromkeys(("max", "calls"), _added_or(_lower)),
    **dict.fromkeys(("one_of", "under", "email_domains", "hosts", "commands"), _added_or(_fewer)),
    **dict.fromkeys(("none_of", "not_under", "not_named"), _added_or(_more)),
    "min": _added_or(_higher),
    "optional": _turned_off,
    "except_tools": _fewer,
    "otherwise": lambda old, new: bool(new == "deny"),
    # `_counts_as_much` judges this.
    "shared_with": _any,
}


def _commands(stated: Json) -> set[str]:
    return {command for commands in (stated or {}).values() for command in commands}


def _is_dropped_or_same(command: str, old: Json, new: Json) -> bool:
    """A command that is not stated counts as every action, but one that loses one of two actions is looser."""
    return all((command in (old or {}).get(action, ())) == (command in new.get(action, ())) for action in ACTIONS)


def _tool_tightens(old: JsonObject, new: JsonObject) -> bool:
    old, new = (ToolSpec.model_validate(each).model_dump() for each in (old, new))
    keys = {"actions": _more, "untrusted": _turned_on, "idempotent": _turned_off, "commentary": _fewer}
    return _by_keys(old, new, keys)


def _permits_no_more(step: Step, before: Entries, after: Entries) -> bool:
    """A role is judged alone and in each agent that has it, since one role's deny can override another's allow."""
    holders = [(step.kind, step.name)]
    if step.kind == "role":
        holders += [key for key, entry in after.items() if key[0] == "agent" and _has_role(entry.text, step.name)]
    return all(_is_within(_compiled(key, before), _compiled(key, after)) for key in holders)


def _has_role(text: str, role: str) -> bool:
    return codec.dumps(role) in text and role in codec.loads(text).get("roles", ())


def _compiled(key: tuple[str, str], entries: Entries) -> Agent:
    """With no `never` and no share, so that nothing is stored behind them unseen."""
    spec = entries[key].value if key in entries else {}
    roles = {name: Permissions("role", name, entries["role", name].text) for name in spec.get("roles", ())}
    return Agent(0, key[1], Permissions("agent", key[1], codec.dumps(spec | {"never": []})), roles)


def _is_within(old: Agent, new: Agent) -> bool:
    # The gateway forwards an observing agent's calls to any source that its permissions name.
    if new.observing and not new.sources <= old.sources:
        return False
    return all(_is_as_tight(old.access(*place), new.access(*place)) for place in {*_places(old), *_places(new)})


def _places(agent: Agent) -> Iterator[tuple[str, str]]:
    """Each source, and each tool that may be treated otherwise than the rest of its source."""
    for entry in (entry for holder in (agent.own, *agent.roles) for entry in holder.spec.permissions):
        exempt = (tool for condition in entry.conditions() for tool in condition.except_tools)
        yield from ((entry.source, tool) for tool in ("", *(entry.tool or ()), *exempt))


def _is_as_tight(old: Access, new: Access) -> bool:
    effects = [[EFFECTS.index(access.settings[action].effect) for action in ACTIONS] for access in (old, new)]
    if any(after < before for before, after in zip(*effects, strict=True)):
        return False
    if all(setting.effect == "deny" for setting in new.settings.values()):
        return True
    rules = all(any(_implies(rule, other) for other in new.rules) for rule in old.rules)
    limits = all(
        any(_implies(each, other) and _counts_as_much(each, other) for other in new.limits) for each in old.limits
    )
    return rules and limits and old.group == new.group


def _implies(old: Condition, new: Condition) -> bool:
    same_lookups = [each.spec for each in old.lookups] == [each.spec for each in new.lookups]
    return same_lookups and _by_keys(old.spec.stated(), new.spec.stated(), _OF_CONDITIONS)


def _counts_as_much(old: Limit, new: Limit) -> bool:
    """Two copies of a limit that tools shared would let twice as much through."""
    return new.tools is None or (old.tools is not None and old.tools <= new.tools)
