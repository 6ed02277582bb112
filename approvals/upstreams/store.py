"""Which source has which upstream. Changing that is a policy change, so every process sees it at once."""

import shlex
import socket
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal
from urllib.parse import urlsplit

from django.db.models import F
from django.utils.translation import gettext as _

from approvals import changes, clock
from approvals.access import owners
from approvals.access.actors import Actor, OutOfReach, Right
from approvals.errors import Conflict, Invalid, Refused
from approvals.formats.ip_addresses import is_public
from approvals.formats.text import quote
from approvals.models import Source
from approvals.models.upstreams import PendingSignIn, SignIn, Upstream
from approvals.upstreams.spec import REFERENCE, STORED, UpstreamSpec

SYNC_TASK = "approvals.sync_upstreams"
JUST_LISTED = timedelta(seconds=10)
UNREADABLE = "its settings cannot be decrypted with this secret key; set them again"

State = Literal["up", "down", "unchecked", "needs sign-in"]


@dataclass(frozen=True)
class Status:
    source: str
    # `unchecked` lasts until the first listing.
    state: State
    transport: Literal["http", "stdio", ""]
    # The URL or command line, without secrets.
    address: str
    header_names: list[str]
    checked_at: datetime | None
    listed_at: datetime | None
    error: str
    # Whether these are relayed.
    resources: bool = False
    prompts: bool = False
    auth: str = ""


def spec_of(row: Upstream) -> UpstreamSpec | None:
    return None if row.spec is None else UpstreamSpec.model_validate(row.spec)


def stored(source: str) -> UpstreamSpec | None:
    row = Upstream.objects.filter(source__name=source).first()
    return spec_of(row) if row else None


def all_stored() -> Mapping[str, UpstreamSpec]:
    rows = Upstream.objects.select_related("source")
    return {row.source.name: spec for row in rows if (spec := spec_of(row))}


def completed(actor: Actor, source: str, stated: UpstreamSpec) -> UpstreamSpec:
    """What would be stored. Raises Invalid if it asks for more than the actor may set."""
    owners.require_unless_new(actor, Source, source)
    before = stored(source)
    spec = stated.with_stored(before)
    if actor.may(Right.CONFIGURE_COMMANDS) or (before and spec.connection == before.connection):
        return spec
    only_there = "can be set only from the server's command line"
    if spec.command:
        raise OutOfReach([(("command",), f"a command {only_there}")])
    if references := [place for place, value in spec.values().items() if REFERENCE.search(value)]:
        raise OutOfReach([(place, f"a reference to the environment {only_there}") for place in references])
    if before and spec.url != before.url and STORED in stated.values().values():
        raise Invalid([(("url",), "stored headers and secrets are never sent to a new URL; enter them again")])
    return spec


def require_reachable(actor: Actor, source: str, spec: UpstreamSpec) -> None:
    """Before a server is contacted or stored. It looks a name up, so call it with no lock held.

    A team's server must use TLS, which defeats a name that points at a private address later.
    """
    actor.require_somewhere(Right.ADMINISTER)
    if actor.may(Right.REACH_PRIVATE) or ((before := stored(source)) and before.connection == spec.connection):
        return
    url = urlsplit(spec.url)
    if url.scheme != "https" or not _is_public(url.hostname or ""):
        raise OutOfReach(
            [(("url",), _("only the installation's admins can connect a server without a public https URL"))]
        )


def _is_public(host: str) -> bool:
    try:
        return all(is_public(str(address[0])) for *_rest, address in socket.getaddrinfo(host, None))
    except (OSError, UnicodeError):
        return False


def save(actor: Actor, source: Source, spec: UpstreamSpec) -> None:
    actor.require_somewhere(Right.ADMINISTER)
    actor.require(Right.ADMINISTER, source.team)
    with changes.policy_change():
        before = stored(source.name)
        if spec == before:
            return
        columns: dict[str, object] = {"spec": spec.stated()}
        if before is None or spec.connection != before.connection:
            columns |= {"checked_at": None, "listed_at": None, "error": "", "due_at": clock.now()}
            Upstream.objects.filter(source=source).update(revision=F("revision") + 1)
        row, _created = Upstream.objects.update_or_create(source=source, defaults=columns)
        if before is None or spec.sign_in_for != before.sign_in_for:
            forget_sign_ins(actor, "the server's settings changed", upstream=row)
        kind = "upstream.replaced" if before else "upstream.connected"
        changes.record(actor, kind, source.name, before=before.shown() if before else None, after=spec.shown())


def disconnect(actor: Actor, source: str, seen: str | None = None) -> None:
    """Its catalogue, permissions and history stay. The gateway stops offering its tools."""
    owners.require(actor, Source, source)
    with changes.policy_change():
        row = get(source)
        require_unchanged(source, seen)
        spec = spec_of(row)
        row.delete()
        changes.record(actor, "upstream.disconnected", source, before=spec.shown() if spec else None, after=None)


def version(source: str) -> str:
    """Of which server the source has. It tells nothing of the server's secrets."""
    return changes.version_of(source, "upstream.connected", "upstream.replaced", "upstream.disconnected")


def require_unchanged(source: str, seen: str | None) -> None:
    """`seen` is the `version` that a page showed, or None where nothing was shown."""
    if seen is not None and seen != version(source):
        raise Conflict(_("Someone else changed this after you opened it, so nothing was saved."))


def get(source: str) -> Upstream:
    row = Upstream.objects.select_related("source").filter(source__name=source).first()
    if row is None:
        raise Refused(f"There is no source named {quote(source)} with an MCP server.")
    return row


def sync_soon(source: str) -> None:
    """For when there is reason to think that the last listing is out of date."""
    now = clock.now()
    # One that is down is tried often enough already, and one that was just listed can wait for the schedule.
    up = Upstream.objects.filter(source__name=source, error="")
    if up.filter(due_at__gt=now).update(due_at=now) and up.filter(checked_at__lt=now - JUST_LISTED).exists():
        changes.nudge(SYNC_TASK)


def live_sign_in(source: str, spec: UpstreamSpec, person: str) -> SignIn | None:
    found = SignIn.objects.filter(upstream__source__name=source, person=person, has_lapsed=False).first()
    return found if found and found.held and found.held["made_for"] == spec.sign_in_for else None


def forget_sign_ins(actor: Actor, cause: str, **which: object) -> None:
    """A part of other commands. `which` is an `upstream` or a `person`, or nothing for all."""
    PendingSignIn.objects.filter(**which).delete()
    for row in SignIn.objects.filter(**which).select_related("upstream__source"):
        row.delete()
        changes.record(actor, "upstream.signed_out", row.upstream.source.name, person=row.person, cause=cause)


def status(source: str) -> Status | None:
    """None for a source that has no upstream."""
    row = Upstream.objects.select_related("source").filter(source__name=source).first()
    return _status(row) if row else None


def statuses(actor: Actor) -> dict[str, Status]:
    """Not those of sources that are only shared with it."""
    actor.require_somewhere(Right.READ)
    rows = Upstream.objects.select_related("source").order_by("source__name")
    return {row.source.name: _status(row) for row in rows if actor.may(Right.READ, row.source.team)}


def _status(row: Upstream) -> Status:
    name, times = row.source.name, (row.checked_at, row.listed_at)
    if (spec := spec_of(row)) is None:
        return Status(name, "down", "", "", [], *times, UNREADABLE)
    state: State = "down" if row.error else "up" if row.listed_at else "unchecked"
    if spec.auth and live_sign_in(name, spec, "") is None:
        state = "needs sign-in"
    server, relayed = (_address(spec), list(spec.headers)), (spec.resources, spec.prompts)
    return Status(name, state, "http" if spec.url else "stdio", *server, *times, row.error, *relayed, auth=spec.auth)


def _address(spec: UpstreamSpec) -> str:
    shown = spec.shown()
    if spec.command:
        return shlex.join([shown["command"], *shown.get("args", [])])
    if shown["url"] != STORED:
        return spec.url
    parts = urlsplit(REFERENCE.sub("…", spec.url))
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}/…"
