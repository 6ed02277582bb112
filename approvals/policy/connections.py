"""Making and ending connections. Like keys they are part of policy, so an end holds for the very next call."""

from collections.abc import Iterable
from dataclasses import dataclass

from allauth.idp.oidc.models import Token
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from approvals import changes, clock
from approvals.access.actors import SYSTEM, Actor, Forbidden, Right
from approvals.engine.policy import Agent
from approvals.errors import Refused
from approvals.models import Connection, Person
from approvals.policy import snapshot
from approvals.upstreams import store

MOST_EACH = 100


@dataclass(frozen=True)
class Consent:
    agent: str
    client_id: str
    client_name: str
    redirect_uri: str = ""


def open_agents(actor: Actor) -> list[Agent]:
    """Those that a signed-in person may connect to."""
    return snapshot.current().policy.agents_for(actor.name) if actor.has_session else []


def personal_sources(actor: Actor) -> list[str]:
    """Those that a signed-in person's agents can reach only with that person's own sign-in."""
    reached = {source for agent in open_agents(actor) for source in agent.sources}
    return sorted(name for name, spec in store.all_stored().items() if spec.is_per_person and name in reached)


def connect(actor: Actor, consent: Consent, grant_id: str) -> Connection:
    """Call it in the change that issues the grant, so that a refusal takes the grant back."""
    if not actor.has_session:
        raise Forbidden
    with changes.policy_change():
        person = Person.objects.filter(email=actor.name, is_active=True).first()
        agent = next((each for each in open_agents(actor) if each.name == consent.agent), None)
        if person is None or agent is None:
            raise Refused(_("You may not use that agent, so nothing was connected."))
        if Connection.objects.live().filter(person=person).count() >= MOST_EACH:
            raise Refused(_("You have %(count)d connections already. Revoke one first.") % {"count": MOST_EACH})
        made = Connection.objects.create(
            person=person,
            agent_id=agent.id,
            grant_id=grant_id,
            client_id=consent.client_id,
            client_name=consent.client_name,
            redirect_uri=consent.redirect_uri,
        )
        _record(actor, "connection.created", made, redirect=made.redirect_uri)
        return made


def revoke(actor: Actor, connection: Connection, cause: str = "") -> None:
    """People revoke their own, and admins anyone's."""
    if not actor.is_person(connection.person.email):
        actor.require(Right.ADMINISTER, connection.agent.team)
    end(actor, Connection.objects.filter(pk=connection.pk), cause)


def end(actor: Actor, which: QuerySet[Connection], cause: str) -> None:
    """A part of other commands. If all have ended already, policy stays as it is."""
    which = which.filter(ended_at=None)
    if which.exists():
        with changes.policy_change():
            _end(actor, which.select_related("person", "agent"), cause)


def end_void() -> None:
    """Runs inside every change to policy, so that changing something back cannot revive a connection."""
    open_ones = Connection.objects.filter(ended_at=None)
    if not open_ones.exists():
        return
    policy = snapshot.current().policy
    rows = open_ones.values_list("pk", "agent__name", "person__email")
    users = {name: policy.users_of(agent) for name in {row[1] for row in rows} if (agent := policy.agents.get(name))}
    void = [pk for pk, agent, email in rows if email not in users.get(agent, ())]
    end(SYSTEM, Connection.objects.filter(pk__in=void), "no longer a user of the agent")


def _end(actor: Actor, ending: Iterable[Connection], cause: str) -> None:
    for connection in ending:
        connection.ended_at = clock.now()
        connection.save(update_fields=["ended_at"])
        connection.spent_tokens.all().delete()
        Token.objects.filter(user=connection.person, data__grant_id=connection.grant_id).delete()
        _record(actor, "connection.ended", connection, cause=cause)


def _record(actor: Actor, kind: str, connection: Connection, **more: str) -> None:
    about = {"person": connection.person.email, "client": connection.client_name, "prefix": connection.prefix}
    changes.record(actor, kind, connection.agent.name, **about, **more)  # type: ignore[arg-type]
