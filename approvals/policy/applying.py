"""Makes the database say what policy files say, in one transaction."""

from dataclasses import dataclass
from typing import Any

from approvals.catalogue import importing, reviewing
from approvals.catalogue.importing import Incoming
from approvals.errors import Invalid, Refused
from approvals.formats.text import quote
from approvals.models import Agent, Event, Source, Tool
from approvals.policy import editing
from approvals.policy.files import PolicyFile, SourceSpec, describe_all, locate
from approvals.policy.references import Problem
from approvals.policy.snapshot import Snapshot


@dataclass
class Applied:
    events: list[Event]
    warnings: list[str]
    after: Snapshot


def apply(actor: str, files: list[PolicyFile], *, dry_run: bool = False, prune: bool = False) -> Applied:
    sources, groups, roles, agents = (_merged(files, key) for key in ("sources", "approvers", "roles", "agents"))
    carried = {name: importing.prepare(name, found) for file in files for name, found in file.definitions.items()}

    def change() -> list[Problem]:
        warnings = []
        for name, spec in sources.items():
            warnings += _apply_source(actor, name, spec, carried.get(name))
        warnings += editing.save(actor, groups=groups, roles=roles, agents=agents)
        if prune:
            for name in Agent.objects.filter(archived=False).order_by("name").values_list("name", flat=True):
                if name not in agents:
                    editing.archive_agent(actor, name)
        return warnings

    try:
        warnings, made = editing.attempt(change, keep=not dry_run)
    except Invalid as error:
        raise locate(files, error.problems) from None
    return Applied(made.events, describe_all(files, warnings), made.after)


def _merged(files: list[PolicyFile], section: str) -> dict[str, Any]:
    merged, seen_in = {}, dict[str, PolicyFile]()
    for file in files:
        for name, spec in getattr(file.spec, section).items():
            if name in merged:
                raise Refused(file.describe((section, name), f"is also in {seen_in[name].name}"))
            merged[name], seen_in[name] = spec, file
    return merged


def _apply_source(actor: str, name: str, spec: SourceSpec, carried: list[Incoming] | None) -> list[Problem]:
    if carried is None and not Source.objects.filter(name=name).exists():
        raise Invalid([(("sources", name), "has not been imported; give it `file` or `definitions`")])
    source = importing.ensure_source(actor, name)
    tools = {tool.name: tool for tool in source.tools.all()}
    meanings = {item.definition.name: item.definition.meaning for item in carried or ()}
    if carried is not None:
        taken = [item for item in carried if _takes(tools.get(item.definition.name), item, spec)]
        # An export leaves out what was never accepted, so only a whole catalogue file can drop such a tool.
        gone = [
            tool.name
            for tool in tools.values()
            if tool.name not in meanings and tool.from_policy_file and (spec.file or tool.accepted_meaning)
        ]
        importing.store(actor, source, tools, taken, gone, from_policy_file=True)

    problems: list[Problem] = []
    warnings: list[Problem] = []
    decisions = []
    for tool_name, stated in spec.tools.items():
        place = "sources", name, "tools", tool_name
        if (tool := tools.get(tool_name)) is None:
            problems.append((place, f"{name} has no tool named {quote(tool_name)}"))
            continue
        usable = not tool.problem and not tool.removed
        # Without the definition, only the first statement is a review: a repeat must not accept what came since.
        accept = usable and (meanings.get(tool_name) == tool.meaning or not tool.spec)
        if stated.actions is None or (usable and not reviewing.is_stated(tool, stated)):
            problems += [((*place, *at), text) for at, text in reviewing.spec_problems(tool, stated)]
        decisions.append((tool, stated, accept))
        if not accept and tool.state != Tool.State.REVIEWED:
            warnings.append((place, f"stays closed: {_why_closed(tool)}"))
    if problems:
        raise Invalid(problems)
    reviewing.settle(actor, decisions)
    return warnings


def _why_closed(tool: Tool) -> str:
    if tool.removed:
        return "its source no longer offers it"
    return tool.problem or f"it has changed and this file does not carry the change; see `tools review {tool.source}`"


def _takes(tool: Tool | None, carried: Incoming, spec: SourceSpec) -> bool:
    """Whether a definition in the file replaces the current one.

    One that is already known is no news, and must not undo what a server or an import has since changed or removed.
    """
    if tool is None or carried.definition.meaning not in (tool.meaning, tool.accepted_meaning):
        return True
    if not tool.from_policy_file:
        return False
    return bool(spec.file) or (tool.removed and tool.name in spec.tools)
