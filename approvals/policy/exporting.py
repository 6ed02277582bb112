"""Writes today's policy as a file that applies without changing anything."""

from collections.abc import Iterable

from approvals import changes
from approvals.engine.specs import RoleSpec
from approvals.formats import codec, yamltext
from approvals.formats.codec import JsonObject
from approvals.models import Agent, Group, Role, Source, Tool


def export_yaml() -> str:
    return yamltext.dumps(export())


def export() -> JsonObject:
    with changes.recording():
        sections = {
            "approvers": dict(Group.objects.order_by("name").values_list("name", "spec")),
            "roles": dict(Role.objects.order_by("name").values_list("name", "spec")),
            "agents": dict(Agent.objects.filter(archived=False).order_by("name").values_list("name", "spec")),
        }
        named = _named_tools([*sections["roles"].values(), *sections["agents"].values()])
        sources = {source.name: _source(source, named) for source in Source.objects.order_by("name")}
    return {"version": 1} | {name: section for name, section in ({"sources": sources} | sections).items() if section}


def _source(source: Source, named: set[tuple[str, str]]) -> JsonObject:
    definitions, stated = [], {}
    for tool in source.tools.order_by("pk"):
        if tool.accepted_meaning and tool.state != Tool.State.REMOVED:
            stated[tool.name] = tool.spec
        # A closed tool that a permission names must exist wherever this is applied. Without actions, it stays closed.
        if tool.name in stated or (source.name, tool.name) in named:
            definitions.append(codec.loads(tool.accepted_definition or tool.definition))
    return {"tools": stated, "definitions": definitions}


def _named_tools(holders: Iterable[JsonObject]) -> set[tuple[str, str]]:
    named = set()
    for holder in holders:
        for entry in RoleSpec.model_validate({"permissions": holder.get("permissions")}).permissions:
            exempt = [name for condition in entry.conditions() for name in condition.except_tools]
            shared = [name for limit in entry.limits for name in limit.shared_with]
            named |= {(entry.source, name) for name in (*(entry.tool or ()), *exempt, *shared)}
    return named
