"""Keeps the catalogue in step with MCP servers. A listing can close a tool, and never opens one."""

import logging
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from django.db import connection
from django.utils.translation import gettext as _

from approvals import changes, clock
from approvals.access import owners
from approvals.access.actors import SYSTEM, Actor, Right
from approvals.catalogue import importing, relaying
from approvals.engine.fields import source_name
from approvals.errors import Conflict, Invalid, Refused
from approvals.formats import codec
from approvals.formats.codec import Json
from approvals.formats.definitions import BadDefinitions, Definition, read_offered
from approvals.formats.text import shorten, visible
from approvals.models import Source, Tool
from approvals.models.upstreams import Upstream
from approvals.upstreams import stopping, store
from approvals.upstreams.failures import NOT_SIGNED_IN, Stopping, Unauthorized
from approvals.upstreams.owners import Owner
from approvals.upstreams.spec import STORED, UpstreamSpec

logger = logging.getLogger(__name__)

INTERVAL = timedelta(minutes=5)
INTERVAL_WHEN_DOWN = timedelta(seconds=30)
# Longer than a listing can take, so that a worker that dies delays the next one and no more.
CLAIM = timedelta(minutes=2)
AT_ONCE = 32
ASKS_FOR_OAUTH = "it answered HTTP 401, and signs in with OAuth; give it `auth: oauth` or `auth: oauth-per-person`"


@dataclass
class Listing:
    spec: UpstreamSpec
    started_at: datetime
    definitions: list[Definition] = field(default_factory=list)
    error: str = ""
    # Whether the spec has no `auth`, and its server wants one.
    asks_for_oauth: bool = False

    @property
    def needs_sign_in(self) -> bool:
        return self.error == NOT_SIGNED_IN

    def unchanged(self, source: str) -> "Synced":
        return Synced(source, error=self.error, needs_sign_in=self.needs_sign_in)


@dataclass
class Synced:
    source: str
    # Names by what happened to them: added, changed, restored, removed.
    names: dict[str, list[str]] = field(default_factory=dict)
    # Why the source is down, if it is.
    error: str = ""
    needs_sign_in: bool = False


def fetch(spec: UpstreamSpec, source: str = "") -> Listing:
    """Call it with no lock held. Raises only if this process is stopping."""
    # The SDK takes a second to import, and an install without upstreams never needs it.
    from approvals.upstreams.listing import list_tools
    from approvals.upstreams.oauth.discovery import is_offered

    listing = Listing(spec, clock.now())
    try:
        entries = list_tools(spec, Owner(source), importing.MAX_FILE_BYTES)
        listing.definitions = read_offered([_exactly(entry) for entry in entries])
    except Stopping:
        raise
    except (Refused, BadDefinitions) as error:
        listing.error = visible(shorten(str(error), 600))
        has_no_login = not (spec.auth or spec.sends_authorization)
        if isinstance(error, Unauthorized) and has_no_login and is_offered(spec.resolved()):
            listing.error, listing.asks_for_oauth = ASKS_FOR_OAUTH, True
    except Exception as error:
        # Its text could quote a secret.
        listing.error = f"its list of tools could not be read ({type(error).__name__})"
    return listing


def _exactly(entry: Json) -> Json:
    """A definition that the catalogue could not store becomes one broken tool, with the reason as its schema."""
    try:
        return codec.loads(codec.encode(entry))
    except codec.BadJson as error:
        return {"name": entry.get("name"), "inputSchema": str(error)} if isinstance(entry, dict) else None


def fetch_all(specs: Mapping[str, UpstreamSpec]) -> dict[str, Listing]:
    with _threads() as threads:
        return dict(zip(specs, threads.map(fetch, specs.values(), specs), strict=True))


@contextmanager
def _threads() -> Iterator[ThreadPoolExecutor]:
    threads = ThreadPoolExecutor(AT_ONCE)
    try:
        yield threads
    except KeyboardInterrupt:
        stopping.begin()
        raise
    finally:
        threads.shutdown(wait=False)


def connect(
    actor: Actor,
    stated: Mapping[str, UpstreamSpec],
    *,
    even_if_down: bool = False,
    check: changes.Check = changes.no_check,
) -> list[Synced]:
    """Give each source its upstream, or another, and import its tools. All of them or none.

    A server that asks for OAuth is saved with `auth`, to wait for a sign-in.
    """
    actor.require_somewhere(Right.ADMINISTER)
    # First without the lock, so that a request that is out of date contacts no server.
    check()
    try:
        specs = {source_name(name): store.completed(actor, name, spec) for name, spec in stated.items()}
    except ValueError as error:
        raise Invalid([(("source",), str(error))]) from None
    for name, spec in specs.items():
        store.require_reachable(actor, name, spec)
    listings = fetch_all(specs)
    for name, listing in listings.items():
        if listing.error and not (even_if_down or listing.needs_sign_in or listing.asks_for_oauth):
            raise Refused(f"Cannot list the tools of {name}: {listing.error}")
    prepared = {name: importing.prepare(name, listing.definitions) for name, listing in listings.items()}
    with changes.policy_change():
        check()
        for name, spec in specs.items():
            if store.completed(actor, name, stated[name]) != spec:
                raise Conflict(f"The upstream of {name} was changed meanwhile. Try again.")
            if listings[name].asks_for_oauth:
                shared = spec.model_copy(update={"auth": "oauth"})
                listings[name] = Listing(shared, listings[name].started_at, error=NOT_SIGNED_IN)
            store.save(actor, importing.ensure_source(actor, name), listings[name].spec)
        return [take(actor, name, listing, prepared[name]) for name, listing in listings.items()]


def connect_http(
    actor: Actor, source: str, url: str, headers: Mapping[str, str], *, new: bool = False, seen: str | None = None
) -> Synced:
    """`STORED` as the URL or as a header's value keeps what is stored. Its other settings always stay.

    With `new`, a source of this name must not exist. `seen` is the `store.version` that a page showed.
    """
    actor.require_somewhere(Right.ADMINISTER)

    def check() -> None:
        # Its tools would be replaced by the server's.
        if new and Source.objects.filter(name=source).exists():
            text = _("A source has this name. Choose another, or connect it from its own page.")
            raise Invalid([(("source",), text)])
        store.require_unchanged(source, seen)

    before = store.stored(source)
    kept = before.model_dump(include={"timeout", "resources", "prompts"}) if before else {}
    spec = UpstreamSpec.read({"url": url, "headers": dict(headers), **kept})
    if before and before.auth and url in (STORED, before.url) and not spec.sends_authorization:
        spec = spec.model_copy(update=before.model_dump(include={"auth", "client_id", "client_secret", "scopes"}))
    return connect(actor, {source: spec}, check=check)[0]


def sync(actor: Actor, source: str) -> Synced:
    """List it now. A server that is down keeps its catalogue, and is no reason to raise."""
    owners.require(actor, Source, source, Right.SYNC)
    spec = store.spec_of(store.get(source))
    # The server may take most of a minute, and the pool's connections are few.
    if not connection.in_atomic_block:
        connection.close()
    if spec is None:
        return Synced(source, error=store.UNREADABLE)
    listing = fetch(spec, source)
    incoming = importing.prepare(source, listing.definitions)
    offered = {definition.name: definition.meaning for definition in listing.definitions}
    known = dict(Tool.objects.filter(source__name=source, removed=False).values_list("name", "meaning"))
    # A policy change holds up every decision, and most listings change nothing.
    if listing.error or offered == known:
        with changes.recording():
            _note(actor, source, listing)
        return listing.unchanged(source)
    with changes.policy_change():
        return take(actor, source, listing, incoming)


def sync_all(actor: Actor, sources: list[str], patience: float | None = None) -> list[Synced]:
    """Each on its own thread, so that one that hangs delays no other. After `patience`, the rest go on unwatched."""
    actor.require(Right.SYNC)

    def run(source: str) -> Synced:
        try:
            return sync(actor, source)
        except Refused as error:
            return Synced(source, error=str(error))
        except Exception:
            logger.exception("The tools of %s could not be stored.", source)
            return Synced(source, error="its tools could not be stored; see the log")
        finally:
            connection.close()

    with _threads() as threads:
        running = [threads.submit(run, source) for source in sources]
        wait(running, patience)
    return [future.result() for future in running if future.done()]


def sync_due(patience: float | None = None) -> list[Synced]:
    now = clock.now()
    due = Upstream.objects.filter(due_at__lte=now)
    rows = list(due.values_list("pk", "source__name"))
    claimed = [name for pk, name in rows if due.filter(pk=pk).update(due_at=now + CLAIM)]
    return sync_all(SYSTEM, claimed, patience)


def take(actor: Actor, source: str, listing: Listing, incoming: list[importing.Incoming]) -> Synced:
    """Store a listing. Call it inside a policy change."""
    owners.require(actor, Source, source, Right.SYNC)
    if not _note(actor, source, listing) or listing.error:
        return listing.unchanged(source)
    row = Source.objects.get(name=source)
    tools = {tool.name: tool for tool in row.tools.all()}
    gone = sorted(tools.keys() - {item.definition.name for item in incoming})
    names = importing.store(actor, row, tools, incoming, gone).names
    if actor.may(Right.ADMINISTER, row.team):
        relaying.accept(actor, listing.spec, tools)
    return Synced(source, names)


def _note(actor: Actor, source: str, listing: Listing) -> bool:
    """Record how a listing went, unless it is out of date: a later one came first, or the upstream has changed."""
    row = Upstream.objects.select_for_update(of=["self"]).filter(source__name=source).first()
    if row is None or store.spec_of(row) != listing.spec or (row.checked_at and row.checked_at > listing.started_at):
        return False
    # A sign-in has events of its own.
    was_down = row.error not in ("", NOT_SIGNED_IN)
    if listing.error and not (was_down or listing.needs_sign_in):
        changes.record(actor, "upstream.down", source, error=listing.error)
    elif was_down and not listing.error:
        changes.record(actor, "upstream.up", source)
    # Word of a change that came during this listing may be newer than it, and then the source stays due.
    if not (row.checked_at and listing.started_at < row.due_at <= clock.now()):
        row.due_at = clock.now() + (INTERVAL_WHEN_DOWN if listing.error else INTERVAL)
    row.checked_at, row.error = listing.started_at, listing.error
    row.listed_at = row.listed_at if listing.error else listing.started_at
    row.save(update_fields=["checked_at", "listed_at", "error", "due_at"])
    return True
