"""Approving, rejecting and withdrawing a change that waits for a second person."""

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from approvals import changes, clock
from approvals.access.actors import SYSTEM, Actor, Forbidden, Right
from approvals.engine.entries import Step
from approvals.errors import Conflict, Refused
from approvals.formats import codec
from approvals.models import AdminToken, ChangeRequest, Person
from approvals.policy import rollback, second_person, versions, writing
from approvals.policy.attempts import Attempt, attempt

Status = ChangeRequest.Status


def steps_of(request: ChangeRequest) -> list[Step]:
    return [Step(**step) for step in request.steps]


def visible(actor: Actor) -> QuerySet[ChangeRequest]:
    """Its own, and those that concern only what it may read."""
    requests = ChangeRequest.objects.defer("carried").order_by("-pk")
    if actor.may(Right.READ):
        return requests
    rows = ChangeRequest.objects.values_list("pk", "teams", "author")
    own = [pk for pk, teams, author in rows if actor.is_person(author) or all(actor.may(Right.READ, t) for t in teams)]
    return requests.filter(pk__in=own)


def awaiting(actor: Actor) -> list[ChangeRequest]:
    waiting = ChangeRequest.objects.filter(stored_status=Status.WAITING, expires_at__gt=clock.now())
    return [each for each in waiting.defer("carried", "steps").order_by("pk") if second_person.may_decide(actor, each)]


def preview(actor: Actor, request: ChangeRequest) -> Attempt:
    """Raises Refused, with the cause, if it can no longer be made."""
    actor.require_somewhere(Right.READ)
    if not all(actor.may(Right.READ, team) for team in request.teams):
        raise Forbidden

    def change() -> list[str]:
        with changes.policy_change() as current:
            current.approved_by = actor.name
            return _make(request)

    return attempt(actor.for_trial(), change, keep=False)


def approve(actor: Actor, request: ChangeRequest, seen: int, answer: str = "") -> None:
    """`seen` is the number of the version under which the page worked out what the change would do."""
    _require_may_decide(actor, request)
    with changes.policy_change() as change:
        request = _still_waiting(request)
        if seen != versions.latest_number():
            raise Conflict(_("Policy changed after you opened this, so nothing was approved. Look at it again."))
        change.comment, change.approved_by = request.comment, actor.name
        _make(request)
        _close(actor, request, Status.APPROVED, answer)


def reject(actor: Actor, request: ChangeRequest, answer: str = "") -> None:
    _require_may_decide(actor, request)
    with changes.exclusively():
        _close(actor, _still_waiting(request), Status.REJECTED, answer)


def withdraw(actor: Actor, request: ChangeRequest) -> None:
    if not (actor.has_session and actor.is_person(request.sponsor)):
        raise Forbidden
    with changes.exclusively():
        _close(actor, _still_waiting(request), Status.WITHDRAWN)


def close_all(actor: Actor) -> None:
    """After a backup is restored, any of them may have been decided since."""
    actor.require(Right.OPERATE)
    for request in ChangeRequest.objects.filter(stored_status=Status.WAITING):
        _close(actor, request, Status.WITHDRAWN)


def close_expired() -> None:
    """So that the secrets which they carry are not kept."""
    for request in ChangeRequest.objects.filter(stored_status=Status.WAITING, expires_at__lte=clock.now()):
        with changes.recording():
            _close(SYSTEM, request, Status.EXPIRED)


def _require_may_decide(actor: Actor, request: ChangeRequest) -> None:
    actor.require_somewhere(Right.ADMINISTER)
    if not second_person.may_decide(actor, request):
        raise Forbidden(_("Only another admin, who is signed in, can decide this change."))


def _still_waiting(request: ChangeRequest) -> ChangeRequest:
    request = ChangeRequest.objects.get(pk=request.pk)
    if not request.is_waiting:
        raise Conflict(_("This request is no longer open, so your answer was not counted."))
    return request


def _make(request: ChangeRequest) -> list[str]:
    """As its author, who must still be allowed to, and only over what they saw."""
    author, steps, now = _author(request), steps_of(request), versions.read_entries()
    if steps[0].kind == "person":
        writing.write_person(author, steps[0].name, steps[0].after or {})
        return []
    for step in steps:
        entry = now.get((step.kind, step.name))
        if codec.canonical(entry.value if entry else None) != codec.canonical(step.before):
            raise Conflict(_("%(name)s has changed since this was asked for.") % {"name": step.name or step.kind})
    if request.carried is None:
        raise Refused(_("This request was encrypted with a secret key that is no longer set."))
    rollback.revoke_old_keys(author, steps)
    return writing.write(author, steps, request.carried)


def _author(request: ChangeRequest) -> Actor:
    token = AdminToken.objects.filter(pk=request.token_id).first() if request.token_id else None
    if token and token.state == "live":
        return Actor.holding(token)
    if person := Person.objects.filter(email=request.author, is_active=True).first():
        return Actor.signed_in(person)
    raise Refused(_("Whoever asked for this no longer has access."))


def _close(actor: Actor, request: ChangeRequest, status: Status, answer: str = "") -> None:
    still_open = ChangeRequest.objects.filter(pk=request.pk, stored_status=Status.WAITING)
    if still_open.update(
        stored_status=status, decided_by=actor.name, decided_at=clock.now(), answer=answer, carried={}
    ):
        second_person.record(actor, f"change.{status}", request, author=request.author, comment=answer)
