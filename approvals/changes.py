"""What every write shares: its lock, the policy revision, its event, and the nudge that follows its commit."""

import logging
import queue
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache

from django.db import connection, transaction
from django.db.models import F
from django.db.models.functions import Greatest

from approvals.access import owners
from approvals.access.actors import Actor
from approvals.formats.codec import Json
from approvals.models import Call, ChangeRequest, Event, PolicyState
from toolcontrol.celery import app

logger = logging.getLogger(__name__)

# The PostgreSQL advisory lock that decisions share and policy changes take alone. SQLite has one writer anyway.
POLICY_LOCK = 0x746F6F6C
# What higher layers do at the end of every change to policy, inside its transaction, and what they do around it.
follow_ups: list[Callable[[], None]] = []
wrappers: list[Callable[["Change"], AbstractContextManager[None]]] = []
changing_policy: ContextVar["Change | None"] = ContextVar("changing_policy", default=None)
# A command runs its `check` under its lock, before it writes. It raises Conflict if what its caller saw has changed.
Check = Callable[[], None]


class Waiting(Exception):
    """A change that was not made, and is now waiting for a second person."""

    def __init__(self, request: ChangeRequest) -> None:
        self.request = request


@dataclass
class Change:
    """The change to policy that is under way."""

    # The first actor to record something in it.
    author: Actor | None = None
    comment: str = ""
    approved_by: str = ""
    # Whether it is going to be rolled back.
    is_trial: bool = False
    # What became of it: the number of its version if it made one, or that it needs a second person.
    version: int | None = None
    must_wait: bool = False
    request: ChangeRequest | None = None


def no_check() -> None:
    pass


@contextmanager
def recording() -> Iterator[None]:
    """A transaction during which policy cannot change."""
    with transaction.atomic():
        _lock("pg_advisory_xact_lock_shared")
        yield


@contextmanager
def exclusively() -> Iterator[None]:
    """A transaction that starts after every decision under way has committed, and holds up later ones."""
    with transaction.atomic():
        _lock("pg_advisory_xact_lock")
        yield


def let_writers_finish() -> None:
    """Returns when every write under way has ended. Outside a transaction, the lock is let go as soon as it is had."""
    _lock("pg_advisory_xact_lock")


@contextmanager
def policy_change() -> Iterator[Change]:
    """Wrap anything that can alter a decision: once it returns, every process decides by it. Can be nested.

    Raises Waiting, after its commit, if a second person must approve it first.
    """
    if change := changing_policy.get():
        yield change
        return
    token = changing_policy.set(change := Change())
    try:
        with exclusively(), ExitStack() as around:
            for wrapper in wrappers:
                around.enter_context(wrapper(change))
            yield change
            for follow_up in follow_ups:
                follow_up()
            # Counting from the clock means that a restored database never reuses a revision that a process cached.
            PolicyState.objects.update(revision=Greatest(F("revision") + 1, time.time_ns() // 1000))
    finally:
        changing_policy.reset(token)
    if change.request:
        raise Waiting(change.request)


def record(
    actor: Actor, kind: str, subject: str = "", /, *, call: Call | None = None, team: str | None = None, **detail: Json
) -> Event:
    """Call this inside `recording` or `policy_change`, along with the change that it describes.

    Without `team`, it belongs to the team that owns its subject.
    """
    if team is None and call is None:
        team = owners.team_of_subject(kind, subject)
    event = Event(kind=kind, subject=subject, call=call, team=team or None, detail=detail)
    record_all(actor, [event])
    return event


def record_all(actor: Actor, events: list[Event]) -> None:
    if events and (change := changing_policy.get()):
        change.author = change.author or actor
    for event in events:
        event.actor = actor.name
    Event.objects.bulk_create(events)


def version_of(subject: str, *kinds: str) -> str:
    """Differs after each new event of these kinds, so a page can carry it to show that it is not stale."""
    events = Event.objects.filter(call=None, kind__in=kinds, subject=subject)
    return str(events.order_by("-pk").values_list("pk", flat=True).first() or 0)


def nudge(task: str, *arguments: int) -> None:
    """Send a Celery task after commit, without waiting for the broker. The sweep makes up for any that are lost."""

    def enqueue() -> None:
        with suppress(queue.Full):
            _nudges().put_nowait((task, arguments))

    transaction.on_commit(enqueue)


def _lock(function: str) -> None:
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(f"SELECT {function}({POLICY_LOCK})")


@cache
def _nudges() -> queue.Queue[tuple[str, tuple[int, ...]]]:
    waiting: queue.Queue[tuple[str, tuple[int, ...]]] = queue.Queue(maxsize=1000)

    def send() -> None:
        while True:
            task, arguments = waiting.get()
            try:
                app.send_task(task, arguments)
            except Exception as error:
                logger.warning("The broker took no message (%s); the sweep will find the work.", type(error).__name__)

    threading.Thread(target=send, name="nudges", daemon=True).start()
    return waiting
