"""Each process's compiled copy of policy. It never changes; a newer revision replaces it whole."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime

from django.db import connection, transaction
from django.db.models import TextField
from django.db.models.functions import Cast

from approvals import changes, models, sql
from approvals.access import memberships
from approvals.engine.actions import ToolActions
from approvals.engine.policy import Agent, Permissions, Policy
from approvals.engine.secrets import secret_keys
from approvals.engine.specs import TeamSpec
from approvals.engine.teams import Ownership
from approvals.engine.tools import Catalogue, Tool
from approvals.formats import codec
from approvals.models.connections import lifetime, prefix_of

REVISION = sql.Statement("SELECT revision FROM approvals_policystate")
# A spec as its stored text, which is compared without being parsed.
_SPEC_TEXT = Cast("spec", TextField())


@dataclass(frozen=True, slots=True)
class Credential:
    """A key, or a person's connection."""

    digest: str
    # That of the key or the connection.
    pk: int
    prefix: str
    agent: str
    expires_at: datetime | None
    person: str = ""


@dataclass(frozen=True, eq=False)
class Snapshot:
    revision: int
    policy: Policy
    # By the hash of the key, or by `connection_digest`.
    credentials: Mapping[str, Credential]
    tools_updated_at: Mapping[int, datetime]


_latest = Snapshot(-1, Policy(Catalogue([]), {}, {}, {}), {}, {})
_loading = threading.Lock()


def cached() -> Snapshot:
    """Possibly stale: whoever decides by it must compare its revision before answering."""
    return _latest


def current() -> Snapshot:
    """Policy as it is now. Inside a policy change, that includes what the change has done so far."""
    global _latest
    if changes.changing_policy.get():
        return _load(_latest)
    revision = read_revision()
    if (snapshot := _latest).revision == revision:
        return snapshot
    # The database's lock comes first here as everywhere, or two threads could each wait for the other's.
    with _one_view(), _loading:
        if _latest.revision != read_revision():
            _latest = _load(_latest)
        return _latest


def read_revision() -> int:
    [[(revision,)]] = sql.run(REVISION)
    return int(revision)


@contextmanager
def _one_view() -> Iterator[None]:
    """A transaction that is already open holds the shared lock, so policy cannot move under it either."""
    fresh = not connection.in_atomic_block
    with transaction.atomic():
        if fresh and connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        yield


def _load(previous: Snapshot) -> Snapshot:
    """Whatever is unchanged is taken over with all that it has compiled, so an edit stalls nothing."""
    state = models.PolicyState.objects.get()
    updated_at = dict(models.Tool.objects.order_by("pk").values_list("pk", "updated_at"))
    roles = _roles(previous.policy.roles)
    owners = _owners(previous.policy.owners)
    agents = _agents(previous.policy.agents, roles, owners)
    teams = {row.name: TeamSpec.model_validate(row.spec) for row in models.Team.objects.order_by("name")}
    catalogue, groups = _catalogue(previous, updated_at, list(owners)), memberships.approver_groups()
    policy = Policy(catalogue, agents, roles, groups, state.stopped, teams, owners, state.second_person)
    return Snapshot(state.revision, policy, {each.digest: each for each in _credentials()}, updated_at)


def connection_digest(grant_id: str) -> str:
    """No key has such a hash, so a connection is reached only through one of its tokens."""
    return f"connection:{grant_id}"


def _credentials() -> Iterator[Credential]:
    keys = models.Key.objects.filter(revoked_at=None, agent__archived=False)
    yield from (Credential(*row) for row in keys.values_list("digest", "pk", "prefix", "agent__name", "expires_at"))
    connections = models.Connection.objects.live().filter(agent__archived=False)
    columns = "grant_id", "pk", "agent__name", "created_at", "person__email"
    for grant_id, pk, agent, created_at, person in connections.values_list(*columns):
        yield Credential(connection_digest(grant_id), pk, prefix_of(grant_id), agent, created_at + lifetime(), person)


def _catalogue(previous: Snapshot, updated_at: dict[int, datetime], sources: list[str]) -> Catalogue:
    known = previous.policy.catalogue
    if updated_at == previous.tools_updated_at and sources == list(known.by_source):
        return known
    stale = [pk for pk, at in updated_at.items() if previous.tools_updated_at.get(pk) != at]
    rows = models.Tool.objects.select_related("source").in_bulk(stale)
    return Catalogue((_tool(rows[pk]) if pk in rows else known.by_id[pk] for pk in updated_at), sources)


def _tool(row: models.Tool) -> Tool:
    terms = [row.accepted_meaning, row.actions, row.spec.get("secret_arguments", [])]
    if not row.detects_secrets or "not_secret" in row.spec:
        terms.append(row.spec.get("not_secret"))
    if commentary := row.spec.get("commentary", ()):
        terms.append({"commentary": sorted(commentary)})
    return Tool(
        id=row.pk,
        source=row.source.name,
        name=row.name,
        state=row.state,
        fingerprint=codec.digest(terms),
        definition_text=row.accepted_definition or row.definition,
        actions=ToolActions(row.actions),
        idempotent=row.spec.get("idempotent", False),
        untrusted=row.spec.get("untrusted", False),
        secret_arguments=secret_keys(row.secret_arguments),
        tokens=row.tokens,
        detects_secrets=row.detects_secrets,
        not_secret=secret_keys(row.spec.get("not_secret", ())),
        commentary=frozenset(commentary),
    )


def _permissions(kind: str, name: str, text: str, known: Permissions | None) -> Permissions:
    return known if known and known.spec_text == text else Permissions(kind, name, text)


def _roles(known: Mapping[str, Permissions]) -> Mapping[str, Permissions]:
    rows = models.Role.objects.order_by("name").values_list("name", _SPEC_TEXT)
    roles = {name: _permissions("role", name, text, known.get(name)) for name, text in rows}
    return known if roles == known else roles


def _owners(known: Mapping[str, Ownership]) -> Mapping[str, Ownership]:
    rows = models.Source.objects.order_by("name").values_list("name", "team", "shared_with")
    owners = {name: Ownership(team, shared_with) for name, team, shared_with in rows}
    return known if owners == known else owners


def _agents(
    known: Mapping[str, Agent], roles: Mapping[str, Permissions], owners: Mapping[str, Ownership]
) -> dict[str, Agent]:
    rows = models.Agent.objects.filter(archived=False).order_by("name").values_list("pk", "name", _SPEC_TEXT, "paused")
    agents = {}
    for pk, name, text, paused in rows:
        old = known.get(name)
        own = _permissions("agent", name, text, old.own if old else None)
        unchanged = old and (old.id, old.own, old.paused) == (pk, own, paused) and old.all_roles is roles
        agents[name] = (
            old if old and unchanged and old.owners is owners else Agent(pk, name, own, roles, paused, owners)
        )
    return agents
