"""Agents' keys. An agent can hold several, so that one can be replaced without a gap."""

import secrets
from datetime import datetime

from approvals import changes, clock
from approvals.access import owners, scoped
from approvals.access.actors import Actor, Right
from approvals.errors import Refused
from approvals.formats.credentials import new_token, token_digest
from approvals.formats.text import quote
from approvals.models import Agent, Key
from approvals.policy.editing import get_agent

PREFIX_LENGTH = 12
SHORTEST_PREFIX = 6


def create_key(actor: Actor, agent: str, expires_at: datetime | None = None) -> str:
    """Returns the key itself, which is kept nowhere."""
    actor.require_somewhere(Right.ADMINISTER)
    prefix = f"tc_{secrets.token_hex(PREFIX_LENGTH)}"[:PREFIX_LENGTH]
    key = f"{prefix}_{new_token()}"
    with changes.policy_change():
        owners.require(actor, Agent, agent)
        Key.objects.create(agent=get_agent(agent), prefix=prefix, digest=token_digest(key), expires_at=expires_at)
        changes.record(actor, "key.created", agent, prefix=prefix, expires_at=expires_at and expires_at.isoformat())
    return key


def revoke_key(actor: Actor, prefix: str) -> Key:
    """Takes the start of a key, or the whole of one that has leaked."""
    actor.require_somewhere(Right.ADMINISTER)
    prefix = prefix[:PREFIX_LENGTH]
    if len(prefix) < SHORTEST_PREFIX:
        raise Refused(f"Give at least the first {SHORTEST_PREFIX} characters of the key.")
    with changes.policy_change():
        found = list(scoped.keys(actor).filter(prefix__startswith=prefix).select_related("agent"))
        if len(found) != 1:
            raise Refused(f"{'More than one' if found else 'No'} key starts with {quote(prefix)}.")
        key = found[0]
        actor.require(Right.ADMINISTER, key.agent.team)
        if key.revoked_at is None:
            key.revoked_at = clock.now()
            key.save(update_fields=["revoked_at"])
            changes.record(actor, "key.revoked", key.agent.name, prefix=key.prefix)
        return key
