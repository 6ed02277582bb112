"""Keeps a change back until another admin approves it, and tells those who can."""

from collections.abc import Collection
from dataclasses import asdict
from datetime import timedelta

from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from approvals import changes, clock
from approvals.access.actors import Actor, Kind, Right
from approvals.engine.entries import Step
from approvals.engine.teams import INSTALLATION
from approvals.errors import Refused
from approvals.formats import codec
from approvals.formats.codec import JsonObject
from approvals.models import ChangeRequest, Delivery, Person, PolicyState, Tool
from approvals.notifications import outbox
from approvals.upstreams import store

TIME_TO_DECIDE = timedelta(days=7)


def applies_to(actor: Actor) -> bool:
    """Whoever has a shell on the server could change the database anyway."""
    change = changes.changing_policy.get()
    return actor.kind is not Kind.COMMAND_LINE and not (change and change.approved_by)


def is_needed(actor: Actor) -> bool:
    return applies_to(actor) and PolicyState.objects.filter(second_person=True).exists()


def require_for_person(actor: Actor, email: str, wanted: JsonObject) -> None:
    """Raises Waiting. Without this, an admin could make the second person themselves."""
    if is_needed(actor):
        with changes.exclusively():
            request = ask(actor, [Step("person", email, {}, wanted)], [INSTALLATION], "", {})
        raise changes.Waiting(request)


def may_decide(actor: Actor, request: ChangeRequest) -> bool:
    is_another = actor.has_session and actor.name != request.sponsor
    return is_another and all(actor.may(Right.ADMINISTER, team) for team in request.teams)


def ask(author: Actor, steps: list[Step], teams: Collection[str], comment: str, carried: JsonObject) -> ChangeRequest:
    """A repeat joins the request that is waiting."""
    listed = [asdict(step) for step in steps]
    digest = _keyed_digest([author.name, listed, carried.get("servers")])
    waiting = ChangeRequest.objects.filter(stored_status=ChangeRequest.Status.WAITING, expires_at__gt=clock.now())
    if request := waiting.filter(digest=digest).first():
        return request
    request = ChangeRequest(author=author.name, token=author.token, sponsor=author.sponsor, comment=comment)
    request.steps, request.carried, request.teams, request.digest = listed, carried, sorted(teams), digest
    request.expires_at = clock.now() + TIME_TO_DECIDE
    able = [each for each in Person.objects.filter(is_active=True) if may_decide(Actor.signed_in(each), request)]
    if not able:
        raise Refused(_("This change needs a second admin, and there is none. Only the command line can make it."))
    request.save()
    # The installation's admins are spared what a team can settle by itself.
    asked = [person for person in able if not person.is_active_admin] or able
    outbox.post([Delivery(kind=Delivery.Kind.CHANGE, person=person, change=request) for person in asked])
    record(author, "change.requested", request, comment=comment, people=sorted(person.email for person in asked))
    return request


def record(actor: Actor, kind: str, request: ChangeRequest, **detail: codec.Json) -> None:
    team = request.teams[0] if len(request.teams) == 1 else INSTALLATION
    changes.record(actor, kind, str(request.uuid), call=None, team=team, **detail)


def _keyed_digest(value: codec.Json) -> str:
    """Keyed, since it can cover a server's secret."""
    return salted_hmac("change requests", codec.canonical(value), algorithm="sha256").hexdigest()


def what_steps_need(steps: list[Step]) -> JsonObject:
    """What a change stored besides its steps: servers' secrets, and the tools of the sources that it concerns.

    Call it before the change is rolled back.
    """
    named = [step.name for step in steps if step.kind == "server" and step.after]
    servers = {name: spec.stated() for name in named if (spec := store.stored(name))}
    stepped = {step.name for step in steps if step.kind == "tool"}
    # Those of a source whose server or owner is stated may have been imported by the same change.
    whole = {step.name for step in steps if step.kind in ("source", "server")}
    rows = Tool.objects.filter(source__name__in=whole | {name.partition("/")[0] for name in stepped})
    columns = "definition", "accepted_definition", "removed", "from_policy_file"
    tools = {
        str(tool): {column: getattr(tool, column) for column in columns}
        for tool in rows.select_related("source")
        if str(tool) in stepped or tool.source.name in whole
    }
    return {"servers": servers, "tools": tools}


def marked_with_stored(carried: JsonObject) -> JsonObject:
    """Call it after the rollback. Each tool is marked with the meaning that it had, so that no later one is undone."""
    rows = Tool.objects.filter(source__name__in={name.partition("/")[0] for name in carried["tools"]})
    stored = {str(tool): tool for tool in rows.select_related("source")}
    for name, tool in carried["tools"].items():
        was = stored.get(name)
        tool["replaces"] = was.meaning if was else ""
        if was and (was.definition, was.removed) == (tool["definition"], tool["removed"]):
            tool["definition"] = ""
    return carried
