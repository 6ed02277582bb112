"""Policy as a whole, its versions, and the changes that wait for a second person."""

from collections.abc import Callable
from datetime import timedelta
from functools import partial
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from ninja import Query

from approvals import clock
from approvals.access import scoped
from approvals.access.actors import Actor, Right
from approvals.api.admin import shapes
from approvals.api.admin.routing import Request, json_body, page_of, raw_body, read_body, route
from approvals.formats.codec import JsonObject
from approvals.insights import replaying, summary
from approvals.insights.change_preview import Preview
from approvals.models import ChangeRequest, Event, Version
from approvals.policy import applying, change_requests, describing, exporting, files, rollback, versions
from approvals.policy.attempts import Attempt


@route("GET", "policy", shapes.PolicyAnswer)
def get_policy(request: Request) -> JsonObject:
    """The policy that the token may see, in the file's shape."""
    return exporting.export(request.auth)


@route("GET", "policy.yaml", None)
def get_policy_yaml(request: Request) -> HttpResponse:
    """The same, as `policy export` prints it."""
    return HttpResponse(exporting.export_yaml(request.auth), content_type="application/yaml; charset=utf-8")


@route("POST", "policy", shapes.Outcome, takes=json_body(shapes.Policy), may_wait=True)
def apply_policy(request: Request, how: Query[shapes.Applying]) -> JsonObject:
    """Makes whatever it names exactly what it says, all of it or none."""
    actor = _acting(request, how)
    file = files.read_policy("policy.json", raw_body(request))
    return _outcome(partial(applying.apply, actor, [file], prune=how.prune), how)


@route("POST", "policy/files", shapes.Outcome, takes=json_body(shapes.Files), may_wait=True)
def apply_policy_files(request: Request, how: Query[shapes.Applying]) -> JsonObject:
    """The same, for files as they were saved. A mistake is reported with its file and line."""
    actor = _acting(request, how)
    read = [
        files.read_policy(each.name, each.content, each.attached) for each in read_body(request, shapes.Files).files
    ]
    return _outcome(partial(applying.apply, actor, read, prune=how.prune), how)


@route("GET", "versions", shapes.Versions)
def list_versions(request: Request, paging: Query[shapes.Paging]) -> JsonObject:
    """Newest first."""
    rows = scoped.versions(request.auth)
    return page_of(rows, paging, lambda page: _versions(request.auth, page), newest_first=True)


@route("GET", "versions/{number}", shapes.VersionDiff)
def get_version(request: Request, number: int) -> JsonObject:
    version = get_object_or_404(scoped.versions(request.auth), number=number)
    steps = versions.steps_of(number, scoped.version_entries(request.auth))
    return _versions(request.auth, [version])[0] | {"changes": [_change(describing.as_event(each)) for each in steps]}


@route("POST", "versions/{number}/restore", shapes.Outcome, may_wait=True)
def restore_version(request: Request, number: int, how: Query[shapes.Changing]) -> JsonObject:
    """Makes policy what it was, as a new version. Keys, pauses and MCP servers stay as they are."""
    get_object_or_404(scoped.versions(request.auth), number=number)
    return _outcome(partial(rollback.restore, _acting(request, how), number), how)


@route("GET", "changes", shapes.ChangeRequests)
def list_change_requests(request: Request, paging: Query[shapes.Paging]) -> JsonObject:
    """The changes that have needed a second person, newest first."""
    rows = change_requests.visible(request.auth)
    return page_of(rows, paging, lambda page: list(map(_change_request, page)), newest_first=True)


@route("GET", "changes/{id}", shapes.ChangeRequest)
def get_change_request(request: Request, id: UUID) -> JsonObject:
    return _change_request(get_object_or_404(change_requests.visible(request.auth), uuid=id))


def _acting(request: Request, how: shapes.Changing) -> Actor:
    actor = request.auth.for_trial() if how.dry_run else request.auth
    actor.require_somewhere(Right.ADMINISTER)
    return actor


def _outcome(make: Callable[..., Attempt], how: shapes.Changing) -> JsonObject:
    plan = replay = None
    if how.dry_run:
        preview = Preview(make)
        made, plan = preview.tried, preview.version
    else:
        made = Preview(make).apply(how.plan, how.comment) if how.plan else make(comment=how.comment)
    if how.dry_run and how.replay_days:
        impact = replaying.replay(made.before, made.after, clock.now() - timedelta(days=how.replay_days))
        replay = summary.as_json(impact) | {"lines": list(summary.as_lines(impact))}
    return {
        "changes": list(map(_change, made.events)),
        "warnings": made.warnings,
        "version": made.change.version,
        "needs_second_person": made.change.must_wait,
        "plan": plan,
        "replay": replay,
    }


def _change(event: Event) -> JsonObject:
    sides = {side: event.detail.get(side) for side in ("before", "after")}
    return {"kind": event.kind, "subject": event.subject, "details": describing.details(event), **sides}


def _versions(actor: Actor, rows: list[Version]) -> list[JsonObject]:
    return [
        {
            "number": row.number,
            "at": row.created_at,
            "author": row.author,
            "approved_by": row.approved_by or None,
            "comment": row.comment,
        }
        for row in versions.as_seen_by(actor, rows)
    ]


def _change_request(row: ChangeRequest) -> JsonObject:
    return {
        "id": row.uuid,
        "status": row.status.value,
        "author": row.author,
        "comment": row.comment,
        "at": row.created_at,
        "decided_by": row.decided_by or None,
        "answer": row.answer,
        "changes": [_change(describing.as_event(step)) for step in change_requests.steps_of(row)],
    }
