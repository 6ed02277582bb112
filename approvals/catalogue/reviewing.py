"""A review accepts a tool's definition and states its actions, which is what lets agents use it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from pydantic import ValidationError

from approvals import changes
from approvals.access import owners
from approvals.access.actors import Actor, Right
from approvals.catalogue import gains
from approvals.catalogue.importing import save_tools
from approvals.engine.actions import ToolActions
from approvals.engine.secrets import secret_keys
from approvals.engine.specs import ToolSpec
from approvals.errors import Conflict, Invalid, Place, Refused
from approvals.formats import codec
from approvals.formats.schemas import ArgumentSchema, Node
from approvals.formats.text import quote
from approvals.models import Event, Source, Tool


def suggested_spec(tool: Tool) -> ToolSpec:
    """What is stated for the tool, or else what is suggested."""
    suggestion = {"actions": tool.suggestion["actions"], "secret_arguments": tool.secret_arguments or None}
    suggestion["untrusted"] = tool.untrusted
    try:
        return ToolSpec.model_validate(tool.spec or suggestion)
    except ValidationError as error:
        # A publisher can give an argument a name that no setting can hold.
        raise Refused(f"{tool} needs its settings stated in a policy file: {Invalid.from_pydantic(error)}") from None


def secret_settings(tool: Tool, secret: list[str]) -> codec.JsonObject:
    """The settings under which just these arguments are secret, and those that a later definition adds still are."""
    if not secret and not tool.detects_secrets:
        return {"secret_arguments": []}
    chosen = secret_keys(secret)
    candidates = dict.fromkeys([*tool.spec.get("not_secret", ()), *tool.suggestion["secret_arguments"]])
    return {"secret_arguments": secret or None, "not_secret": [n for n in candidates if n.casefold() not in chosen]}


def review_source(actor: Actor, source: str, names: Sequence[str] = ()) -> list[Tool]:
    """Accept the named tools, or all that wait and have gained nothing. Returns those that it accepted."""
    owners.require(actor, Source, source)
    with changes.policy_change():
        if not Source.objects.filter(name=source).exists():
            raise Refused(f"There is no source named {quote(source)}.")
        tools = {tool.name: tool for tool in Tool.objects.filter(source__name=source).select_related("source")}
        for name in names:
            if name not in tools:
                raise Refused(f"{source} has no tool named {quote(name)}.")
            _check_reviewable(tools[name])
        waiting = [
            tools[name]
            for name in dict.fromkeys(names or tools)
            if tools[name].state in (Tool.State.UNREVIEWED, Tool.State.CHANGED)
        ]
        if not names:
            waiting = [tool for tool in waiting if not gains.describe(tool)]
        settle(actor, [(tool, suggested_spec(tool), True) for tool in waiting])
        return waiting


def review(
    actor: Actor, seen: Mapping[int, str], spec: ToolSpec | None = None, check: changes.Check = changes.no_check
) -> list[Tool]:
    """Accept tools by id, each only if it still has the meaning that the reviewer saw."""
    actor.require_somewhere(Right.ADMINISTER)
    with changes.policy_change():
        check()
        tools = list(Tool.objects.filter(pk__in=seen).select_related("source"))
        for tool in tools:
            actor.require(Right.ADMINISTER, tool.source.team)
            _check_reviewable(tool)
            if tool.meaning != seen[tool.pk]:
                raise Conflict(f"{tool} has changed since it was shown. Look at it again.")
            if spec is None and (gained := gains.describe(tool)):
                raise Refused(f"{tool} must be reviewed by itself. {'. '.join(gained)}.")
            if spec and (problems := spec_problems(tool, spec)):
                raise Invalid(problems)
        settle(actor, [(tool, spec or suggested_spec(tool), True) for tool in tools])
        return tools


def settle(actor: Actor, decisions: Iterable[tuple[Tool, ToolSpec, bool]]) -> None:
    """Store each tool's settings, and where the flag says so, accept its current definition."""
    actor.require_somewhere(Right.ADMINISTER)
    touched, events = [], []
    for tool, spec, accept in decisions:
        accepting = accept and tool.accepted_meaning != tool.meaning
        if not accepting and is_stated(tool, spec):
            continue
        detail = {"before": tool.spec or None, "after": spec.stated()}
        tool.spec = spec.stated()
        if accepting:
            tool.accepted_definition, tool.accepted_meaning = tool.definition, tool.meaning
            detail["meaning"] = tool.meaning
        touched.append(tool)
        kind = "tool.reviewed" if accepting else "tool.changed"
        events.append(_event(actor, kind, tool, detail))
    save_tools(touched)
    changes.record_all(actor, events)


def put_back(actor: Actor, reviews: Iterable[tuple[Tool, codec.JsonObject, str, str]]) -> None:
    """Gives each tool these settings, and this accepted meaning and definition. With no meaning it is unreviewed."""
    actor.require_somewhere(Right.ADMINISTER)
    touched, events = [], []
    for tool, spec, meaning, definition in reviews:
        verb = "changed" if meaning == tool.accepted_meaning else "reviewed" if meaning else "closed"
        events.append(_event(actor, f"tool.{verb}", tool, {"before": tool.spec or None, "after": spec or None}))
        tool.spec, tool.accepted_meaning, tool.accepted_definition = spec, meaning, definition
        touched.append(tool)
    save_tools(touched)
    changes.record_all(actor, events)


def _event(actor: Actor, kind: str, tool: Tool, detail: codec.JsonObject) -> Event:
    actor.require(Right.ADMINISTER, tool.source.team)
    return Event(kind=kind, subject=str(tool), team=tool.source.team or None, detail=detail)


def is_stated(tool: Tool, spec: ToolSpec) -> bool:
    # Comparing the text keeps true apart from 1.
    return codec.canonical(tool.spec) == codec.canonical(spec.stated())


def spec_problems(tool: Tool, spec: ToolSpec) -> list[tuple[Place, str]]:
    if spec.actions is None:
        return [((), "state its actions, such as `actions: [read]`")]
    root = ArgumentSchema(tool.read().schema).root
    actions = ToolActions(spec.actions)
    problems: list[tuple[Place, str]] = []
    if (picker := actions.argument) and picker not in root.properties:
        problems.append((("actions",), f"{tool.name} has no argument named {quote(picker)}"))
    for key, names in (("secret_arguments", spec.secret_arguments or []), ("not_secret", spec.not_secret)):
        for name in names:
            if not _could_hold(root, secret_keys([name]), depth=8):
                problems.append(((key,), f"{tool.name} has no argument named {quote(name)}"))
    for name in secret_keys(spec.secret_arguments or ()) & secret_keys(spec.not_secret):
        problems.append((("not_secret",), f"{quote(name)} is in secret_arguments too"))
    return problems + [(("commentary",), text) for text in _commentary_problems(tool, spec, root)]


def _commentary_problems(tool: Tool, spec: ToolSpec, root: Node) -> Iterator[str]:
    picked = spec.actions if isinstance(spec.actions, dict) else {}
    read = [value for key, value in picked.items() if key != "dialect"]
    for name in spec.commentary:
        if name not in root.properties:
            yield f"{tool.name} has no argument named {quote(name)}"
        elif name in read:
            yield f"{quote(name)} decides the call's actions, so it cannot be commentary"
        elif not could_be_commentary(root.properties[name]):
            yield f"{quote(name)} is not free text, so it cannot be commentary"


def could_be_commentary(node: Node) -> bool:
    return ("string" in node.types or not node.types) and not node.enum


def _could_hold(root: Node, keys: frozenset[str], depth: int) -> bool:
    level = [root]
    for _ in range(depth):
        for node in level:
            free_form = not node.properties and ("object" in node.types or not node.types)
            if free_form or any(name.casefold() in keys for name in node.properties):
                return True
        children = [child for node in level for child in node.properties.values()]
        level = [*children, *(node.items for node in level if "array" in node.types)][:1000]
    return bool(level)


def _check_reviewable(tool: Tool) -> None:
    if tool.state == Tool.State.REMOVED:
        raise Refused(f"{tool} cannot be reviewed: its source no longer offers it.")
    if tool.state == Tool.State.BROKEN:
        raise Refused(f"{tool} cannot be reviewed: {tool.problem}")
