"""Timed grants: "approve, and stop asking for a while"."""

from collections.abc import Callable
from datetime import datetime

from django.db.models import QuerySet

from approvals import changes, clock
from approvals.access.actors import SYSTEM, Actor, Forbidden, Kind, Right
from approvals.calls.cases import Case
from approvals.calls.holds import waking
from approvals.calls.holds.approval import Approval
from approvals.calls.locks import lock_agent
from approvals.engine import grant_scopes
from approvals.engine.doubts import doubts_about
from approvals.engine.fields import duration
from approvals.engine.groups import agreed, panels
from approvals.engine.policy import Agent, Policy
from approvals.engine.tools import Tool
from approvals.engine.verdicts import Verdict
from approvals.formats import codec
from approvals.formats.codec import JsonObject
from approvals.models import Call, Grant, Vote
from approvals.models.calls import OPEN
from approvals.policy import snapshot


def scopes_offered(approval: Approval) -> list[str]:
    """Empty if its groups give no grants, or once someone has edited the call."""
    hold, access = approval.hold, approval.access
    if access is None or hold.call.edited_arguments is not None or not approval.shortest("max_grant"):
        return []
    return grant_scopes.offered(approval.tool, access, hold.action_list, hold.grounds.doubts)


def give_if_agreed(approval: Approval, votes: list[Vote], actor: Actor) -> None:
    """Everyone whose vote counted must have asked for one. The narrowest scope and the shortest time win."""
    lengths = [vote.grant_length for vote in votes if vote.grant_length]
    if approval.agent is None or len(lengths) < len(votes):
        return
    hold, call = approval.hold, approval.hold.call
    wanted = {vote.grant_scope for vote in votes}
    scope = next((each for each in scopes_offered(approval) if wanted == {each}), grant_scopes.CALL)
    columns = {
        "agent_id": approval.agent.id,
        "tool_id": approval.tool.id,
        "actions": hold.actions,
        "scope": scope,
        "fingerprint": call.fingerprint if scope == grant_scopes.CALL else "",
        "settled": sorted(map(list, hold.grounds.doubts)),
        "groups": hold.asked,
        "on_behalf_of": call.on_behalf_of,
        "run": call.run if any(vote.grant_in_run for vote in votes) else "",
        "terms": terms(approval.agent, approval.tool),
        "votes": {vote.person.email: vote.signed_in for vote in votes},
        "created_at": clock.now(),
        "expires_at": clock.now() + min(*lengths, approval.shortest("max_grant")),
        "ended_at": None,
    }
    grant, _created = Grant.objects.update_or_create(hold=hold, defaults=columns)
    changes.record(actor, "grant.given", approval.agent.name, call=call, **_described(grant))
    # Other calls that wait may be covered by it.
    open_calls = Call.objects.filter(agent_id=approval.agent.id, tool_id=approval.tool.id, status__in=OPEN)
    alike = open_calls.filter(fingerprint=grant.fingerprint) if grant.fingerprint else open_calls
    for call_id in alike.filter(status="pending").values_list("uuid", flat=True):
        waking.announce(str(call_id))


def _described(grant: Grant) -> JsonObject:
    detail: JsonObject = {"scope": grant.scope, "until": grant.expires_at.isoformat()}
    if grant.subjects:
        detail["covers"] = grant.subjects
    if grant.run:
        detail["run"] = grant.run
    return detail


def terms(agent: Agent, tool: Tool) -> str:
    access = agent.access(tool.source, tool.name)
    return codec.digest([tool.fingerprint, access.group, sorted(codec.digest(r.spec.stated()) for r in access.rules)])


def running() -> QuerySet[Grant]:
    return Grant.objects.filter(ended_at=None, expires_at__gt=clock.now())


def holds(grant: Grant, policy: Policy, agent: Agent) -> bool:
    """Whether it still stands: its terms are today's, and those who gave it could still approve such a call."""
    tool = policy.catalogue.by_id[grant.tool_id]
    if grant.terms != terms(agent, tool):
        return False
    access = agent.access(tool.source, tool.name)
    if grant.scope == grant_scopes.TOOL and grant_scopes.is_open_ended(tool, access, grant.actions.split(",")):
        return False
    given = agreed(panels(policy.groups, grant.groups, grant.on_behalf_of), grant.votes)
    return given.keys() == set(grant.groups) and clock.now() < _latest_end(grant, policy)


def covering(case: Case, held: Callable[[], Verdict]) -> Grant | None:
    """The newest grant that covers a call. `held` gives the call's verdict were there no grants."""
    if case.tool is None:
        return None
    own = running().filter(agent_id=case.agent.id, tool_id=case.tool.id, on_behalf_of=case.call.on_behalf_of)
    candidates = own.filter(fingerprint__in=["", case.fingerprint], run__in=["", case.call.run])
    if not (standing := [each for each in candidates if holds(each, case.snapshot.policy, case.agent)]):
        return None
    verdict = held()
    doubts = doubts_about(case.call, verdict)
    # Each part of a command is a doubt of its own if it has an action that asks.
    fitting = (
        grant
        for grant in standing
        if (grant.scope == grant_scopes.COMMAND or verdict.actions <= set(grant.actions.split(",")))
        and set(verdict.groups) <= set(grant.groups)
        and grant_scopes.settles(grant.scope, grant.doubts, doubts)
    )
    return max(fitting, key=lambda grant: grant.created_at, default=None)


def may_end(actor: Actor, approval: Approval) -> bool:
    """An admin may end the grant that came with an approval, and so may anyone who could decide that call."""
    if actor.may(Right.ADMINISTER, approval.hold.call.agent.team):
        return True
    if actor.kind is not Kind.PERSON or actor.name not in approval.people:
        return False
    return actor.has_session or not approval.needs_login(actor.name)


def end_grant(actor: Actor, grant: Grant) -> None:
    with changes.recording():
        approval = Approval(grant.hold, snapshot.current().policy)
        if not may_end(actor, approval):
            raise Forbidden
        lock_agent(grant.agent_id)
        _end(actor, grant)


def end_void() -> None:
    """Runs inside every change to policy, so that changing something back cannot revive a grant."""
    if not (given := list(running().select_related("agent", "hold__call"))):
        return
    policy = snapshot.current().policy
    for grant in given:
        agent = policy.agents.get(grant.agent.name)
        if agent is None or not _is_usable(grant, policy, agent):
            _end(SYSTEM, grant)
        elif (latest := _latest_end(grant, policy)) < grant.expires_at:
            Grant.objects.filter(pk=grant.pk).update(expires_at=latest)


def _is_usable(grant: Grant, policy: Policy, agent: Agent) -> bool:
    tool = policy.catalogue.by_id[grant.tool_id]
    permitted = agent.access(tool.source, tool.name).permits(frozenset(grant.actions.split(",")))
    return tool.state == "reviewed" and permitted and holds(grant, policy, agent)


def _latest_end(grant: Grant, policy: Policy) -> datetime:
    return grant.created_at + min(duration(policy.groups[name].spec.max_grant) for name in grant.groups)


def _end(actor: Actor, grant: Grant) -> None:
    if running().filter(pk=grant.pk).update(ended_at=clock.now()):
        changes.record(actor, "grant.ended", grant.agent.name, call=grant.hold.call)
