"""Sources, their tools, and reviews."""

from django.shortcuts import get_object_or_404
from ninja import Query
from pydantic import ValidationError

from approvals.access import scoped
from approvals.access.actors import Right
from approvals.api.admin import shapes
from approvals.api.admin.routing import Request, json_body, page_of, read_body, route
from approvals.catalogue import reviewing, syncing
from approvals.changes import no_check
from approvals.engine.specs import ToolSpec
from approvals.errors import Invalid
from approvals.formats import codec
from approvals.formats.codec import JsonObject
from approvals.models import Source, Tool
from approvals.policy import commentary
from approvals.policy.reading import policy_for
from approvals.upstreams import store


@route("GET", "sources", shapes.Sources)
def list_sources(request: Request, paging: Query[shapes.Paging]) -> JsonObject:
    def render(rows: list[Source]) -> list[JsonObject]:
        owners, statuses = policy_for(request.auth).owners, store.statuses(request.auth)
        return [
            {
                "name": row.name,
                "team": row.team or None,
                "shared_with": owners[row.name].shared_with,
                "server": _server(statuses.get(row.name)),
            }
            for row in rows
            if row.name in owners
        ]

    return page_of(scoped.sources(request.auth), paging, render)


@route("POST", "sources/{name}/sync", shapes.Synced, may_wait=True)
def sync_source(request: Request, name: str) -> JsonObject:
    """Lists its MCP server's tools now. That can close a tool, and never opens one."""
    get_object_or_404(scoped.sources(request.auth).exclude(upstream=None), name=name)
    synced = syncing.sync(request.auth, name)
    return {"tools": synced.names, "error": synced.error or None}


@route("GET", "tools", shapes.Tools)
def list_tools(request: Request, wanted: Query[shapes.ToolFilter]) -> JsonObject:
    tests = {"source__name": wanted.source, "state": wanted.state}
    rows = scoped.tools(request.auth).filter(**{column: value for column, value in tests.items() if value})
    return page_of(rows.select_related("source"), wanted, lambda page: list(map(_tool, page)))


@route("GET", "tools/{id}", shapes.Tool)
def get_tool(request: Request, id: int) -> JsonObject:
    return _tool(_find(request, id))


@route("POST", "tools/{id}/review", shapes.Tool, takes=json_body(shapes.Review), may_wait=True)
def review_tool(request: Request, id: int) -> JsonObject:
    """Accepts its definition and states its settings, which is what lets agents use it."""
    request.auth.require(Right.ADMINISTER, _find(request, id).source.team)
    review = read_body(request, shapes.Review)
    if review.settings is None:
        reviewing.review(request.auth, {id: review.meaning})
    else:
        commentary.review(request.auth, {id: review.meaning}, _settings(review.settings), no_check)
    return _tool(_find(request, id))


def _settings(stated: JsonObject) -> ToolSpec:
    try:
        return ToolSpec.model_validate(stated)
    except ValidationError as error:
        raise Invalid.from_pydantic(error) from None


def _find(request: Request, pk: int) -> Tool:
    return get_object_or_404(scoped.tools(request.auth).select_related("source"), pk=pk)


def _server(status: store.Status | None) -> JsonObject | None:
    return {"state": status.state, "error": status.error or None, "listed_at": status.listed_at} if status else None


def _tool(row: Tool) -> JsonObject:
    return {
        "id": row.pk,
        "source": row.source.name,
        "name": row.name,
        "state": str(row.state),
        "meaning": row.meaning,
        "definition": codec.loads(row.definition),
        "settings": row.spec,
        "suggested_actions": row.suggestion.get("actions"),
    }
