"""Writes today's policy as a file that applies without changing anything."""

from typing import Any

from django.db.models import QuerySet

from approvals import changes
from approvals.access import scoped
from approvals.access.actors import Actor, Right
from approvals.engine.policy import Policy
from approvals.formats import codec, yamltext
from approvals.formats.codec import JsonObject
from approvals.models import Source, Tool
from approvals.policy import references, snapshot
from approvals.policy.reading import policy_for
from approvals.upstreams import store


def export_yaml(actor: Actor) -> str:
    return yamltext.dumps(export(actor))


def export(actor: Actor) -> JsonObject:
    """What the actor may read. Of a source that is only shared with it, that is the owner and the share."""
    actor.require_somewhere(Right.READ)
    with changes.recording():
        policy, named = policy_for(actor), _relied_on(snapshot.current().policy)
        sections: JsonObject = {
            "settings": {"second_person": True} if policy.second_person and actor.may(Right.READ) else {},
            "teams": _specs(scoped.teams(actor)),
            "sources": {
                source.name: policy.owners[source.name].stated()
                | (_source(source, named) if actor.may(Right.READ, source.team) else {})
                for source in scoped.sources(actor).order_by("name")
            },
            "approvers": _specs(scoped.groups(actor)),
            "roles": _specs(scoped.roles(actor)),
            "agents": _specs(scoped.agents(actor).filter(archived=False)),
        }
    return {"version": 1} | {name: section for name, section in sections.items() if section}


def _specs(rows: QuerySet[Any]) -> JsonObject:
    return dict(rows.order_by("name").values_list("name", "spec"))


def _source(source: Source, named: set[tuple[str, str]]) -> JsonObject:
    definitions, stated = [], {}
    for tool in source.tools.order_by("pk"):
        if tool.accepted_meaning and tool.state != Tool.State.REMOVED:
            stated[tool.name] = tool.spec
        # A closed tool that a permission names must exist wherever this is applied. Without actions, it stays closed.
        if tool.name in stated or (source.name, tool.name) in named:
            definitions.append(codec.loads(tool.accepted_definition or tool.definition))
    server = {"mcp": spec.shown()} if (spec := store.stored(source.name)) else {}
    return server | {"tools": stated, "definitions": definitions}


def _relied_on(policy: Policy) -> set[tuple[str, str]]:
    holders = [*policy.roles.values(), *(agent.own for agent in policy.agents.values())]
    entries = [entry for holder in holders for entry in holder.spec.permissions]
    return {tool for entry in entries for tool in references.tools_relied_on(policy.catalogue, entry)}
