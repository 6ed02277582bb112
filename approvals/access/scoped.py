"""The rows that an actor may see. A door starts each query from one of these, and never from a model."""

from functools import reduce
from operator import or_
from typing import TypeVar, cast

from django.db.models import Model, Q, QuerySet

from approvals.access.actors import Actor, Kind, Right
from approvals.models import (
    AdminToken,
    Agent,
    Call,
    Connection,
    Delivery,
    Event,
    Grant,
    Group,
    Hold,
    Key,
    Person,
    Role,
    Source,
    Team,
    Tool,
    Version,
    VersionEntry,
    Vote,
)
from approvals.models.channels import Target
from approvals.models.connections import THROUGH_A_CONNECTION, Connections
from approvals.models.upstreams import SignIn

Row = TypeVar("Row", bound=Model)


def teams(actor: Actor) -> QuerySet[Team]:
    return _readable(actor, Team, "name")


def agents(actor: Actor) -> QuerySet[Agent]:
    return _readable(actor, Agent, "team")


def roles(actor: Actor) -> QuerySet[Role]:
    return _readable(actor, Role, "team")


def keys(actor: Actor) -> QuerySet[Key]:
    return _readable(actor, Key, "agent__team")


def tokens(actor: Actor) -> QuerySet[AdminToken]:
    return _readable(actor, AdminToken, "team")


def groups(actor: Actor) -> QuerySet[Group]:
    return _readable(actor, Group, "team")


def people(actor: Actor) -> QuerySet[Person]:
    return _readable(actor, Person)


def sources(actor: Actor) -> QuerySet[Source]:
    """With those that are shared with its teams, whose servers it must not be shown."""
    if actor.may(Right.READ):
        return Source.objects.all()
    own = actor.teams_with(Right.READ)
    shared = [pk for pk, shares in Source.objects.values_list("pk", "shared_with") if any(map(shares.get, own))]
    return Source.objects.filter(Q(team__in=own) | Q(pk__in=shared))


def tools(actor: Actor) -> QuerySet[Tool]:
    return Tool.objects.all() if actor.may(Right.READ) else Tool.objects.filter(source__in=sources(actor))


def calls(actor: Actor) -> QuerySet[Call]:
    if actor.may(Right.READ):
        return Call.objects.all()
    # As ids, which lets the database use the agent's index.
    return Call.objects.filter(agent_id__in=list(agents(actor).values_list("pk", flat=True)))


def events(actor: Actor) -> QuerySet[Event]:
    return _readable(actor, Event, "team", "call__agent__team")


def holds(actor: Actor) -> QuerySet[Hold]:
    return _readable(actor, Hold, "call__agent__team")


def grants(actor: Actor) -> QuerySet[Grant]:
    return _readable(actor, Grant, "agent__team")


def version_entries(actor: Actor) -> QuerySet[VersionEntry]:
    return _readable(actor, VersionEntry, "team")


def versions(actor: Actor) -> QuerySet[Version]:
    """Those that changed something that it may see."""
    if actor.may(Right.READ):
        return Version.objects.all()
    own = version_entries(actor)
    return Version.objects.filter(Q(number__in=own.values("since")) | Q(number__in=own.values("until")))


def votes(actor: Actor) -> QuerySet[Vote]:
    """Anyone may see how they voted."""
    return _readable(actor, Vote, "hold__call__agent__team") | _own(actor, Vote.objects.all())


def connections(actor: Actor) -> Connections:
    """Anyone may see their own."""
    return cast(Connections, _readable(actor, Connection, "agent__team") | _own(actor, Connection.objects.all()))


def own_calls(actor: Actor) -> QuerySet[Call]:
    """Those made through their own connections. A runtime's `on_behalf_of` is only its word, and opens nothing."""
    used = set(connections(actor).filter(person__email=actor.name).values_list("agent_id", flat=True))
    return Call.objects.filter(THROUGH_A_CONNECTION, agent_id__in=used, on_behalf_of=actor.name)


def sign_ins(actor: Actor) -> QuerySet[SignIn]:
    return _readable(actor, SignIn, "upstream__source__team")


def targets(actor: Actor) -> QuerySet[Target]:
    return _readable(actor, Target, "team", "group__team")


def deliveries(actor: Actor) -> QuerySet[Delivery]:
    if actor.may(Right.READ):
        return Delivery.objects.all()
    return Delivery.objects.filter(Q(hold=None) | Q(hold__in=holds(actor)), target__in=targets(actor))


def _readable(actor: Actor, model: type[Row], *team_columns: str) -> QuerySet[Row]:
    """A team's admins get the rows that have their team in one of these columns."""
    rows, own = model._default_manager.all(), actor.teams_with(Right.READ)
    if actor.may(Right.READ):
        return rows
    if not (own and team_columns):
        return rows.none()
    return rows.filter(reduce(or_, (Q(**{f"{column}__in": own}) for column in team_columns)))


def _own(actor: Actor, rows: QuerySet[Row]) -> QuerySet[Row]:
    is_narrower = actor.kind is Kind.PERSON and not actor.may(Right.READ)
    return rows.filter(person__email=actor.name) if is_narrower else rows.none()
