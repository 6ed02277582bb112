"""What a restored database must not bring back. Any approval, grant or link in it may have been used since."""

import sqlite3
from dataclasses import dataclass, field
from typing import Any

import psycopg
from django.contrib.sessions.models import Session
from django.db.models import F

from approvals import changes, clock
from approvals.access.actors import Actor, Right
from approvals.calls import run_upkeep
from approvals.calls.holds import grants, holding
from approvals.models import AdminToken, Connection, Hold, Key, Link, Person
from approvals.models.accounts import Invitation
from approvals.models.calls import OPEN
from approvals.policy import change_requests, connections, keys, switches, tokens
from approvals.upstreams import store

# As SQL, since the database that is replaced can be of any version.
_DEAD_KEYS = """
SELECT k.digest FROM approvals_key k JOIN approvals_agent a ON a.id = k.agent_id
WHERE k.revoked_at IS NOT NULL OR a.archived
"""
_DEACTIVATED = "SELECT email FROM approvals_person WHERE NOT is_active"
_HAS_RUNS = "SELECT 1 FROM django_migrations WHERE app = 'approvals' AND name = '0013_run_state'"
_RUNS = "SELECT DISTINCT run FROM approvals_runstep"


@dataclass(frozen=True)
class Withdrawn:
    key_digests: set[str]
    emails: set[str]
    # The keys of its runs, which the backup may lack.
    runs: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class Voided:
    calls: int
    grants: int
    # What the replaced database had withdrawn since the backup. None if it could not tell.
    keys: int | None
    people: int | None


def withdrawn_access(replaced: sqlite3.Connection | psycopg.Connection[Any]) -> Withdrawn | None:
    """According to the database that is about to be replaced. None if that is empty or damaged."""
    try:
        digests = {digest for (digest,) in replaced.execute(_DEAD_KEYS)}
        emails = {email for (email,) in replaced.execute(_DEACTIVATED)}
        has_runs = replaced.execute(_HAS_RUNS).fetchone()
        return Withdrawn(digests, emails, {run for (run,) in replaced.execute(_RUNS)} if has_runs else set())
    except (sqlite3.Error, psycopg.Error):
        return None


def void(actor: Actor, file: str, withdrawn: Withdrawn | None) -> Voided:
    actor.require(Right.OPERATE)
    with changes.policy_change():
        # A call that was still waiting may have been decided and run since.
        open_holds = Hold.objects.filter(call__status__in=OPEN)
        hold_ids, running = list(open_holds.values_list("pk", flat=True)), list(grants.running())
        changes.record(actor, "data.restored", file=file, calls_cancelled=len(hold_ids), grants_ended=len(running))
        switches.set_stopped(actor, True)
        for hold_id in hold_ids:
            holding.close(open_holds.get(pk=hold_id), actor, "cancelled", cause="backup restored")
        for grant in running:
            grants.end_grant(actor, grant)
        run_upkeep.mark_restored(withdrawn.runs if withdrawn else ())
        connections.end(actor, Connection.objects.all(), "backup restored")
        store.forget_sign_ins(actor, "backup restored")
        change_requests.close_all(actor)
        for token in AdminToken.objects.filter(revoked_at=None):
            tokens.revoke(actor, token)
        Link.objects.all().delete()
        Invitation.objects.filter(expires_at__gt=clock.now()).update(expires_at=clock.now())
        Session.objects.all().delete()
        # Ends password links too.
        Person.objects.update(sign_in_version=F("sign_in_version") + 1)
        again = _withdraw_again(actor, withdrawn) if withdrawn else (None, None)
    return Voided(len(hold_ids), len(running), *again)


def _withdraw_again(actor: Actor, withdrawn: Withdrawn) -> tuple[int, int]:
    live = Key.objects.filter(revoked_at=None, agent__archived=False)
    revived = [key for key in live if key.digest in withdrawn.key_digests]
    for key in revived:
        keys.revoke_key(actor, key.prefix)
    returned = withdrawn.emails.intersection(Person.objects.filter(is_active=True).values_list("email", flat=True))
    # Even the last admin, whom `people.deactivate` would keep. `serve` then offers to make a new one.
    for email in sorted(returned):
        Person.objects.filter(email=email).update(is_active=False)
        changes.record(actor, "person.deactivated", email)
    return len(revived), len(returned)
