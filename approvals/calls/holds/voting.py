"""A person's answer to a held call."""

from dataclasses import dataclass
from datetime import timedelta

from django.utils.translation import gettext as _

from approvals import changes, clock
from approvals.access.actors import SYSTEM, Actor
from approvals.calls import store
from approvals.calls.holds import grants, holding
from approvals.calls.holds.approval import Approval
from approvals.calls.holds.rechecking import ask_afresh, recheck, stored_call
from approvals.calls.locks import locked_hold
from approvals.engine import hiding
from approvals.engine.grounds import grounds_of
from approvals.engine.notes import Note
from approvals.errors import Refused
from approvals.formats import codec
from approvals.formats.codec import JsonObject
from approvals.models import Delivery, Hold, Person, Vote
from approvals.notifications import announcing, outbox
from approvals.policy import absences

MAX_COMMENT = 2000


class VoteRefused(Refused):
    """`code` is one of closed, not_asked, login, stale, comment, edit and grant."""

    def __init__(self, code: str, message: str, notes: tuple[Note, ...] = ()) -> None:
        super().__init__(message)
        self.code = code
        # For an edit: why policy would not take it.
        self.notes = notes


@dataclass(frozen=True)
class Ballot:
    approve: bool
    # Of the hold, as the person's page showed it.
    version: int = 1
    comment: str = ""
    signed_in: bool = False
    arguments: JsonObject | None = None
    grant_scope: str = ""
    grant_length: timedelta | None = None
    # Whether the grant is only for the call's run.
    grant_in_run: bool = False


def vote(person: Person, hold_id: int, ballot: Ballot) -> None:
    """Raises VoteRefused, having counted nothing."""
    absences.end_due()
    with locked_hold(hold_id) as (hold, snapshot):
        holding.expire_if_due(hold)
        before = Approval(hold, snapshot.policy)
        if hold.call.status == "pending" and before.agent and before.void:
            ask_afresh(before)
        approval = Approval(hold, snapshot.policy)
        # Raised after the commit, since what was noticed above must be kept.
        refusal = _refusal(approval, person, ballot)
        if refusal is None:
            _count(approval, person, ballot)
    if refusal:
        raise refusal


def settle_if_agreed(approval: Approval, actor: Actor) -> None:
    if votes := approval.agreeing():
        holding.approve(approval, actor, votes)
        grants.give_if_agreed(approval, votes, actor)


def _refusal(approval: Approval, person: Person, ballot: Ballot) -> VoteRefused | None:
    hold = approval.hold
    if hold.call.status != "pending" or approval.agent is None:
        return VoteRefused("closed", _("This request is no longer open, so your answer was not counted."))
    if person.email not in approval.people:
        return VoteRefused("not_asked", _("You are not among those who may decide this request."))
    if approval.needs_login(person.email) and not ballot.signed_in:
        return VoteRefused("login", _("Sign in to decide this request."))
    if ballot.version != hold.version:
        return VoteRefused("stale", _("This request changed after you opened it. Look at it again before you answer."))
    if len(ballot.comment) > MAX_COMMENT or "\0" in ballot.comment:
        return VoteRefused("comment", _("A comment can be up to 2,000 characters of plain text."))
    return _grant_refusal(approval, ballot) if ballot.grant_scope or ballot.grant_length is not None else None


def _grant_refusal(approval: Approval, ballot: Ballot) -> VoteRefused | None:
    allowed = timedelta(0) < (ballot.grant_length or timedelta(0)) <= approval.shortest("max_grant")
    if not (ballot.approve and allowed and ballot.arguments is None):
        return VoteRefused("grant", _("This request cannot be approved in advance for that long."))
    lacks_run = ballot.grant_in_run and not approval.hold.call.run
    if lacks_run or ballot.grant_scope not in grants.scopes_offered(approval):
        return VoteRefused("grant", _("This request cannot be approved in advance that widely."))
    return None


def _count(approval: Approval, person: Person, ballot: Ballot) -> None:
    hold, arguments = approval.hold, ballot.arguments if ballot.approve else None
    edited = arguments is not None and codec.canonical(arguments) != codec.canonical(hold.call.final_arguments)
    if edited and arguments is not None:
        _edit(approval, person, arguments)
        # The edit may have brought in another group.
        approval = Approval(hold, approval.policy)
    columns = {
        "approve": ballot.approve,
        "comment": ballot.comment,
        "signed_in": ballot.signed_in,
        "edited": edited,
        "grant_scope": ballot.grant_scope,
        "grant_length": ballot.grant_length,
        "grant_in_run": ballot.grant_in_run,
        "created_at": clock.now(),
    }
    Vote.objects.update_or_create(hold=hold, person=person, version=hold.version, defaults=columns)
    detail: JsonObject = {"verdict": "approve" if ballot.approve else "reject", "signed_in": ballot.signed_in}
    actor = Actor.person(person.email)
    changes.record(actor, "call.voted", call=hold.call, comment=ballot.comment, **detail)
    if ballot.approve:
        # If policy has changed and changes back, its quorum must be counted again although it looks the same.
        Hold.objects.filter(pk=hold.pk).update(routed_by="")
        settle_if_agreed(approval, actor)
        if edited and hold.call.status == "pending":
            if newcomers := holding.route(approval):
                changes.record(SYSTEM, "call.routed", call=hold.call, people=newcomers)
            announcing.held(hold)
    else:
        holding.reject(hold, actor, ballot.comment)


def _edit(approval: Approval, person: Person, arguments: JsonObject) -> None:
    hold, call, tool = approval.hold, approval.hold.call, approval.tool
    edit = recheck(approval, arguments) if call.accept_edits else None
    if edit is None:
        raise VoteRefused("edit", _("This agent does not accept edits to this call."))
    if not hiding.keeps_secrets(call.arguments, arguments, tool):
        raise VoteRefused("edit", _("Hidden values cannot be edited, added or moved."))
    if edit.decision == "deny" and edit.notes:
        raise VoteRefused("edit", _("Policy does not permit these arguments."), edit.notes)
    voters = [vote.person_id for vote in approval.votes() if vote.person != person]
    outbox.enqueue(Delivery.Kind.ASK, hold.asks.filter(person__in=voters))
    changes.record(Actor.person(person.email), "call.edited", call=call, before=call.final_arguments, after=arguments)
    as_sent = codec.canonical(arguments) == codec.canonical(call.arguments)
    store.change_open_call(call, edited_arguments=None if as_sent else arguments)
    hold.version, hold.actions = hold.version + 1, store.joined(edit.actions) or hold.actions
    # An edit drops no group, or one approver could edit another out of the decision.
    if added := [group for group in edit.groups if group not in hold.asked]:
        hold.groups = [*hold.asked, *added]
    assert approval.agent
    hold.stored_grounds = grounds_of(approval.agent, stored_call(approval, arguments), edit, arguments).as_json()
    hold.save()
