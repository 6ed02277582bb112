"""Turns a source's resources and prompts on and off."""

from collections.abc import Mapping

from approvals import changes
from approvals.access import owners
from approvals.access.actors import Actor, Right
from approvals.catalogue import importing, reviewing
from approvals.engine.specs import ToolSpec
from approvals.errors import Refused
from approvals.formats import relayed
from approvals.formats.definitions import read_definition
from approvals.models import Source, Tool
from approvals.upstreams import store
from approvals.upstreams.spec import UpstreamSpec


def set_relayed(actor: Actor, source: str, *, resources: bool, prompts: bool, seen: str | None = None) -> None:
    """It contacts no server, so that they can be turned off while the server is down."""
    owners.require(actor, Source, source)
    with changes.policy_change():
        row = store.get(source)
        store.require_unchanged(source, seen)
        if (before := store.spec_of(row)) is None:
            raise Refused(f"{source}: {store.UNREADABLE}.")
        spec = before.model_copy(update={"resources": resources, "prompts": prompts})
        store.save(actor, row.source, spec)
        tools = {tool.name: tool for tool in row.source.tools.filter(name__in=relayed.DEFINITIONS)}
        incoming = [importing.Incoming(read_definition(relayed.DEFINITIONS[name])) for name in spec.relayed]
        importing.store(actor, row.source, tools, incoming, [name for name in tools if name not in spec.relayed])
        accept(actor, spec, tools)


def accept(actor: Actor, spec: UpstreamSpec, tools: Mapping[str, Tool]) -> None:
    """Their definitions are ours, so an admin who turns them on has nothing left to review."""
    actor.require_somewhere(Right.ADMINISTER)
    waiting = [tools[name] for name in spec.relayed if tools[name].state != Tool.State.REVIEWED]
    reviewing.settle(
        actor, [(tool, ToolSpec.model_validate(tool.spec or {"actions": ["read"]}), True) for tool in waiting]
    )
