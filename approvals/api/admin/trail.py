"""Calls, and the audit trail as a feed."""

from uuid import UUID

from django.shortcuts import get_object_or_404
from ninja import Query

from approvals.access import scoped
from approvals.api.admin import shapes
from approvals.api.admin.routing import Request, page_of, route
from approvals.audit import feed
from approvals.audit.records import call_records
from approvals.formats.codec import JsonObject


@route("GET", "calls", shapes.Calls)
def list_calls(request: Request, wanted: Query[shapes.CallFilter]) -> JsonObject:
    """Newest first, each with what has become of it."""
    tests = {"agent__name": wanted.agent, "status": wanted.status}
    rows = scoped.calls(request.auth).filter(**{column: value for column, value in tests.items() if value})
    return page_of(rows, wanted, call_records, newest_first=True)


@route("GET", "calls/{id}", shapes.Record)
def get_call(request: Request, id: UUID) -> JsonObject:
    return call_records([get_object_or_404(scoped.calls(request.auth), uuid=id)])[0]


@route("GET", "audit", shapes.Feed)
def follow_audit(request: Request, following: Query[shapes.Following]) -> JsonObject:
    """Following `next` gives each record exactly once, whatever order transactions commit in."""
    return vars(feed.page(request.auth, following.after, following.limit))
