"""Suggests a tool's actions for a person to review. When unsure, it suggests more than read.

Each piece of evidence is a code and a detail:

    name          the word of the name that says what it does
    description   the word of the description that does, as written
    operations    the argument whose values are operations
    argument      the argument that takes any command, code or statement
    hint          the publisher's hint that was followed: readOnlyHint, readOnlyHint=false or destructiveHint
    overruled     the publisher's hint that the rest contradicts: readOnlyHint
    unsure        nothing says what it does; no detail
"""

from dataclasses import dataclass

from approvals.catalogue.arguments import OpenEnd, find_open_end, find_secrets
from approvals.catalogue.vocabulary import split_words, word_set
from approvals.catalogue.wording import READ, Reading, read_description, read_name
from approvals.formats.codec import Json
from approvals.formats.definitions import Definition
from approvals.formats.schemas import ArgumentSchema, Node

EVIDENCE_CODES = ("name", "description", "operations", "argument", "hint", "overruled", "unsure")

_ORDER = ("read", "write", "send", "delete")
_OPERATION_KEYS = word_set("action cmd command method mode op operation subcommand verb")
_HTTP_METHODS = {"GET": "read", "HEAD": "read", "OPTIONS": "read", "POST": "write", "PUT": "write", "PATCH": "write"}

Evidence = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Suggestion:
    actions: Json
    evidence: Evidence
    secret_arguments: tuple[str, ...]
    open_ended: str


def suggest(definition: Definition) -> Suggestion:
    root = ArgumentSchema(definition.schema).root
    wording, evidence = _read_wording(definition)
    open_end = find_open_end(definition, root, reads=wording.reads and wording.sure)
    actions, evidence = (
        _from_open_end(open_end, definition, root, wording)
        or _from_operations(definition, root, wording)
        or _weigh_hints(definition, wording, evidence)
    )
    if definition.hints.get("readOnlyHint") is True and isinstance(actions, list) and actions != ["read"]:
        evidence += (("overruled", "readOnlyHint"),)
    return Suggestion(actions, evidence, find_secrets(root), open_end.kind)


def _read_wording(definition: Definition) -> tuple[Reading, Evidence]:
    described = read_description(definition.description)
    if not described.actions:
        described = read_description(definition.title)
    named = read_name(definition.name, described_as_reading=described.reads)
    by_name, by_description = (("name", named.word),), (("description", described.word),)
    if not described.actions:
        return named, by_name if named.actions else ()
    if named.actions == described.actions:
        return Reading(named.actions, named.word, named.sure or described.sure), by_name + by_description
    if named.changes and named.sure:
        # A description adds only what cannot be undone, and only as a second thing: "Update or delete a page".
        extra = described.actions & {"send", "delete"} if described.sure else frozenset()
        if extra and (len(described.actions) > 1 or named.actions == {"write"}):
            return Reading(named.actions | extra, named.word, sure=True), by_name + by_description
        return named, by_name
    if named.reads and named.sure and not described.sure and not _ends_with(definition.name, named.word):
        return named, by_name
    if named.changes and described.changes:
        return Reading(named.actions - {"write"} | described.actions, described.word, True), by_name + by_description
    return described, by_description


def _ends_with(name: str, word: str) -> bool:
    return split_words(name)[-1] == word


def _weigh_hints(definition: Definition, wording: Reading, evidence: Evidence) -> tuple[Json, Evidence]:
    read_only, destructive = definition.hints.get("readOnlyHint"), definition.hints.get("destructiveHint")
    if wording.changes:
        # "Destructive" often means overwrite, so it adds nothing to a verb that says what happens.
        return _ordered(wording.actions), evidence
    if read_only is True:
        return ["read"], (*evidence, ("hint", "readOnlyHint"))
    unsure = evidence or (("unsure", ""),)
    if destructive is True:
        return ["read", "write"] + ([] if wording.reads else ["delete"]), (*unsure, ("hint", "destructiveHint"))
    if read_only is False:
        return ["read", "write"], (*unsure, ("hint", "readOnlyHint=false"))
    return (["read"] if wording.reads else ["read", "write"]), unsure


def _from_open_end(
    open_end: OpenEnd, definition: Definition, root: Node, wording: Reading
) -> tuple[Json, Evidence] | None:
    evidence = (("argument", open_end.argument) if open_end.argument else ("name", definition.name),)
    if open_end.kind in ("shell", "code"):
        return list(_ORDER), evidence
    if open_end.kind == "sql":
        # `save_report(title, sql)` writes even when its statement is a SELECT.
        does_more = wording.changes and wording.sure and len(root.properties) > 1
        if does_more or root.properties[open_end.argument].items:
            return _ordered(wording.actions | {"read", "write", "delete"}), evidence
        return {"sql": open_end.argument}, evidence
    method = root.properties.get("method")
    if open_end.kind == "url" and method and not method.enum and not wording.changes:
        return list(_ORDER), (("argument", "method"),)
    return None


def _from_operations(definition: Definition, root: Node, wording: Reading) -> tuple[Json, Evidence] | None:
    named = read_name(definition.name, described_as_reading=wording.reads)
    for key, node in root.properties.items():
        values = [value for value in node.enum or () if value is not None]
        if not values or not all(isinstance(value, str) for value in values):
            continue
        always_given = key in root.required or node.default in values
        readings = {value: _read_operation(value) for value in values}
        # On `list_events`, an optional `action` is a filter.
        if (named.reads and named.sure and not always_given) or not _are_operations(key, readings, always_given):
            continue
        # On `create_webhook`, GET and DELETE are settings.
        if named.changes and named.sure and "POST" in map(str.upper, values):
            continue
        trusted = definition.hints.get("readOnlyHint") is True and not wording.changes
        chosen = {value: _choose(reading, named, trusted) for value, reading in readings.items()}
        actions = _ordered(frozenset(chosen.values()))
        if actions == ["read"] and not trusted and definition.hints.get("readOnlyHint") is False:
            continue
        if len(actions) > 1 and always_given:
            by = {action: [value for value in chosen if chosen[value] == action] for action in actions}
            return {"by": key, **by}, (("operations", key),)
        if not always_given:
            actions = _ordered(frozenset(actions) | (wording.actions or {"write"}))
        return actions, (("operations", key),)
    return None


def _read_operation(value: str) -> Reading:
    action = _HTTP_METHODS.get(value.upper())
    return Reading(frozenset({action}), value, sure=True) if action else read_name(value)


def _are_operations(key: str, readings: dict[str, Reading], always_given: bool) -> bool:
    verbs = sum(reading.sure for reading in readings.values())
    if _OPERATION_KEYS.intersection(split_words(key)):
        return verbs > 0
    return (
        always_given
        and verbs == len(readings)
        and any(r.word != "read" and r.word != "write" for r in readings.values())
    )


def _choose(operation: Reading, named: Reading, trusted: bool) -> str:
    """One operation's action. It is never less than the name's: in `set_access(mode="read")` it is still a write."""
    if named.changes and named.sure:
        actions = operation.actions | named.actions
    elif operation.sure or not (trusted or (named.reads and named.sure)):
        actions = operation.actions or named.actions - READ or frozenset({"write"})
    else:
        actions = READ
    return _ordered(actions)[-1]


def _ordered(actions: frozenset[str]) -> list[str]:
    return [action for action in _ORDER if action in actions]
