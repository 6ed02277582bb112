"""Every change to policy becomes a numbered version, which stores only the entries that it changed."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction
from django.db.models import Max, Q, QuerySet, TextField
from django.db.models.functions import Cast

from approvals import changes, models
from approvals.access.actors import SYSTEM, Actor, Right
from approvals.engine import tightening
from approvals.engine.entries import Entries, Entry, Step, steps_between, teams_concerned
from approvals.engine.policy import Agent, Permissions
from approvals.engine.teams import INSTALLATION, Ownership
from approvals.formats import codec
from approvals.models import Version, VersionEntry
from approvals.models.upstreams import Upstream
from approvals.policy import second_person, snapshot
from approvals.upstreams import store

_SPEC_TEXT = Cast("spec", TextField())
# The entries as this process's last change left them, by revision.
_left: dict[int, Entries] = {}


@contextmanager
def versioned(change: changes.Change) -> Iterator[None]:
    """Wraps every change to policy. It compares what is stored, so no command can skip it."""
    before = _left.get(snapshot.read_revision()) or _as_found()
    with transaction.atomic():
        yield
        after = read_entries()
        steps, author = steps_between(before, after), change.author or SYSTEM
        teams = {team for step in steps for team in teams_concerned(step, before, after)}
        for team in teams if change.author else ():
            # Ownership may have moved since the command checked it.
            author.require(Right.ADMINISTER, team)
        if steps and ("settings", "") in before and second_person.applies_to(author):
            change.must_wait = not tightening.is_tightening(steps, before, after)
        if change.is_trial:
            return
        if not change.must_wait:
            change.version = _store(before, after, author.name, change.comment, change.approved_by)
            _remember(after)
            return
        carried = second_person.what_steps_need(steps)
        transaction.set_rollback(True)
    change.request = second_person.ask(author, steps, teams, change.comment, second_person.marked_with_stored(carried))


def read_entries() -> Entries:
    """Keys, pauses, people and the definitions that nobody has accepted are no part of it."""
    entries = {}
    if models.PolicyState.objects.filter(second_person=True).exists():
        entries["settings", ""] = Entry('{"second_person":true}', INSTALLATION)
    for name, text in models.Team.objects.values_list("name", _SPEC_TEXT):
        entries["team", name] = Entry(text, name)
    for kind, rows in (
        ("group", models.Group.objects.all()),
        ("role", models.Role.objects.all()),
        ("agent", models.Agent.objects.filter(archived=False)),
    ):
        entries |= {(kind, name): Entry(*rest) for name, *rest in rows.values_list("name", _SPEC_TEXT, "team")}
    sources = models.Source.objects.in_bulk()
    for source in sources.values():
        entries["source", source.name] = Entry(
            codec.dumps(Ownership(source.team, source.shared_with).stated()), source.team
        )
    for row in Upstream.objects.all():
        spec, source = store.spec_of(row), sources[row.source_id]
        entries["server", source.name] = Entry(
            codec.dumps((spec.shown() if spec else {}) | {"revision": row.revision}), source.team
        )
    for source_id, name, meaning, text in models.Tool.objects.values_list(
        "source", "name", "accepted_meaning", _SPEC_TEXT
    ):
        if meaning or text != "{}":
            source = sources[source_id]
            entries["tool", f"{source.name}/{name}"] = Entry(
                f'{{"meaning":"{meaning}","settings":{text}}}', source.team
            )
    return entries


def entries_at(number: int, among: QuerySet[VersionEntry] | None = None) -> Entries:
    rows = VersionEntry.objects.all() if among is None else among
    return _by_key(rows.filter(Q(until=None) | Q(until__gt=number), since__lte=number))


def steps_of(number: int, among: QuerySet[VersionEntry]) -> list[Step]:
    return steps_between(_by_key(among.filter(until=number)), _by_key(among.filter(since=number)))


def names_changed(numbers: list[int], among: QuerySet[VersionEntry]) -> dict[int, list[str]]:
    """By version, with tools last."""
    rows = among.filter(Q(since__in=numbers) | Q(until__in=numbers))
    sides = Counter(
        (kind == "tool", name, kind, text, number)
        for kind, name, text, *span in rows.values_list("kind", "name", "text", "since", "until")
        for number in span
        if number and number in numbers
    )
    found: dict[int, dict[str, None]] = {number: {} for number in numbers}
    for (_is_tool, name, _kind, _text, number), count in sorted(sides.items()):
        # The same text on both sides is a tool that only moved to another team with its source.
        if count == 1:
            found[number][name] = None
    return {number: list(names) for number, names in found.items()}


def as_seen_by(actor: Actor, rows: list[Version]) -> list[Version]:
    """A comment is for those who may see all that its version changed."""
    actor.require_somewhere(Right.READ)
    if not actor.may(Right.READ):
        numbers = [row.number for row in rows]
        others = VersionEntry.objects.exclude(team__in=actor.teams_with(Right.READ))
        spans = others.filter(Q(since__in=numbers) | Q(until__in=numbers)).values_list("since", "until").distinct()
        mixed = {number for span in spans for number in span}
        for row in rows:
            row.comment = "" if row.number in mixed else row.comment
    return rows


def agent_at(revision: int, name: str) -> tuple[int, Agent] | None:
    """The version that decided calls under a revision, and an agent as it was in it. None before the first version."""
    number = Version.objects.filter(revision__lte=revision).aggregate(last=Max("number"))["last"] or 0
    entries = entries_at(number, VersionEntry.objects.filter(Q(kind="agent", name=name) | Q(kind="source")))
    if (own := entries.get(("agent", name))) is None:
        return None
    held = entries_at(number, VersionEntry.objects.filter(kind="role", name__in=own.value.get("roles", ())))
    roles = {role: Permissions(kind, role, entry.text) for (kind, role), entry in held.items()}
    owners = {source: Ownership(**entry.value) for (kind, source), entry in entries.items() if kind == "source"}
    return number, Agent(0, name, Permissions("agent", name, own.text), roles, owners=owners)


def latest_number() -> int:
    return Version.objects.aggregate(last=Max("number"))["last"] or 0


def _by_key(rows: QuerySet[VersionEntry]) -> Entries:
    return {
        (kind, name): Entry(text, team) for kind, name, text, team in rows.values_list("kind", "name", "text", "team")
    }


def _as_found() -> Entries:
    """Policy that no version holds yet, as after an upgrade, gets one that nobody is the author of."""
    found = read_entries()
    _store(_by_key(VersionEntry.objects.filter(until=None)), found, SYSTEM.name)
    return found


def _store(before: Entries, after: Entries, author: str, comment: str = "", approved_by: str = "") -> int | None:
    if before == after:
        return None
    number = latest_number() + 1
    about = {"author": author, "comment": comment, "approved_by": approved_by}
    Version.objects.create(number=number, revision=snapshot.read_revision(), **about)
    ended = [key for key, entry in before.items() if after.get(key) != entry]
    for kind in {kind for kind, _name in ended}:
        names = [name for each, name in ended if each == kind]
        VersionEntry.objects.filter(kind=kind, name__in=names, until=None).update(until=number)
    VersionEntry.objects.bulk_create(
        VersionEntry(kind=kind, name=name, text=entry.text, team=entry.team, since=number)
        for (kind, name), entry in after.items()
        if before.get((kind, name)) != entry
    )
    return number


def _remember(entries: Entries) -> None:
    revision = snapshot.read_revision()

    def keep() -> None:
        _left.clear()
        _left[revision] = entries

    transaction.on_commit(keep)
