"""Agents, their keys, and the stop switches."""

from django.shortcuts import get_object_or_404
from ninja import Query

from approvals import clock
from approvals.access import scoped
from approvals.api.admin import shapes
from approvals.api.admin.routing import Request, json_body, page_of, raw_body, read_body, route
from approvals.api.http import HttpError
from approvals.engine.fields import duration
from approvals.engine.specs import AgentSpec
from approvals.formats.codec import JsonObject
from approvals.models import Agent, Key
from approvals.policy import editing, keys, switches

_KEYS = {"type": "object", "properties": {key: {} for key in AgentSpec.model_fields}, "additionalProperties": False}
_SETTINGS = {"required": True, "content": {"application/json": {"schema": _KEYS}}}


@route("GET", "agents", shapes.Agents)
def list_agents(request: Request, paging: Query[shapes.Paging]) -> JsonObject:
    return page_of(scoped.agents(request.auth).filter(archived=False), paging, lambda page: list(map(_agent, page)))


@route("GET", "agents/{name}", shapes.Agent)
def get_agent(request: Request, name: str) -> JsonObject:
    return _agent(_find(request, name))


@route("PUT", "agents/{name}", shapes.Agent, takes=_SETTINGS, may_wait=True)
def save_agent(request: Request, name: str) -> JsonObject:
    """Creates it, or replaces its settings. The body is its entry in a policy file."""
    if not raw_body(request):
        raise HttpError(400, "The body must be the agent's settings.")
    editing.save(request.auth, agents={name: read_body(request, AgentSpec)})
    return _agent(_find(request, name))


@route("DELETE", "agents/{name}", shapes.Agent)
def archive_agent(request: Request, name: str) -> JsonObject:
    """Its keys stop working, and its history stays."""
    agent = _find(request, name)
    editing.archive_agent(request.auth, name)
    return _agent(agent)


@route("POST", "agents/{name}/pause", shapes.Agent)
def pause_agent(request: Request, name: str) -> JsonObject:
    switches.set_paused(request.auth, _find(request, name).name, True)
    return _agent(_find(request, name))


@route("POST", "agents/{name}/resume", shapes.Agent)
def resume_agent(request: Request, name: str) -> JsonObject:
    switches.set_paused(request.auth, _find(request, name).name, False)
    return _agent(_find(request, name))


@route("GET", "agents/{name}/keys", shapes.Keys)
def list_keys(request: Request, name: str, paging: Query[shapes.Paging]) -> JsonObject:
    rows = scoped.keys(request.auth).filter(agent=_find(request, name))
    return page_of(rows, paging, lambda page: list(map(_key, page)))


@route("POST", "agents/{name}/keys", shapes.CreatedKey, takes=json_body(shapes.NewKey, required=False))
def create_key(request: Request, name: str) -> JsonObject:
    agent, life = _find(request, name), read_body(request, shapes.NewKey).expires_in
    return {"key": keys.create_key(request.auth, agent.name, clock.now() + duration(life) if life else None)}


@route("DELETE", "agents/{name}/keys/{prefix}", shapes.Key)
def revoke_key(request: Request, name: str, prefix: str) -> JsonObject:
    key = get_object_or_404(scoped.keys(request.auth), agent__name=name, prefix=prefix)
    return _key(keys.revoke_key(request.auth, key.prefix))


@route("POST", "stop", shapes.Stopped)
def stop_everything(request: Request) -> JsonObject:
    """Denies every call from every agent. No team's token may."""
    switches.set_stopped(request.auth, True)
    return {"stopped": True}


@route("POST", "resume", shapes.Stopped)
def resume_everything(request: Request) -> JsonObject:
    """Agents that were paused by name stay paused."""
    switches.set_stopped(request.auth, False)
    return {"stopped": False}


def _find(request: Request, name: str) -> Agent:
    return get_object_or_404(scoped.agents(request.auth), name=name, archived=False)


def _agent(row: Agent) -> JsonObject:
    return {"name": row.name, "team": row.team or None, "paused": row.paused, "settings": row.spec}


def _key(row: Key) -> JsonObject:
    return {name: getattr(row, name) for name in shapes.Key.model_fields}
