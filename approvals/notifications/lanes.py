"""Sending happens on threads of its own, a few for each server, so one that hangs holds up only its own messages."""

import logging
import threading
import time

from django.db import connection

from approvals.notifications import outbox

logger = logging.getLogger(__name__)

MAIL_THREADS = 4

_lock = threading.Lock()
_threads: dict[threading.Thread, int] = {}
_stopping = threading.Event()


def wake(lane: int) -> None:
    """Returns at once. If the lane's threads are all busy, they or the next sweep will find the work."""
    with _lock:
        if list(_threads.values()).count(lane) < (MAIL_THREADS if lane == outbox.MAIL else 1):
            thread = threading.Thread(target=_drain, args=[lane], name=f"lane-{lane}", daemon=True)
            thread.start()
            _threads[thread] = lane


def finish(seconds: float) -> None:
    """Lets messages that are on their way be recorded as sent, or they would go out again after a restart."""
    deadline = time.monotonic() + seconds
    _stopping.set()
    with _lock:
        running = list(_threads)
    for thread in running:
        thread.join(max(deadline - time.monotonic(), 0))
    _stopping.clear()


def _drain(lane: int) -> None:
    try:
        while not _stopping.is_set() and (found := outbox.due(1, lane)):
            outbox.deliver(found[0])
    except Exception:
        logger.exception("Sending stopped, and the next sweep will take it up again.")
    finally:
        with _lock:
            del _threads[threading.current_thread()]
        connection.close()
