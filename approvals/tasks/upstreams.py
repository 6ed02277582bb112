"""Listing MCP servers, and clearing up after the gateway."""

import threading

from approvals.catalogue import syncing
from approvals.gateway import callers, kept
from approvals.upstreams.store import SYNC_TASK
from toolcontrol.celery import periodic

# Servers that hang must leave the worker threads for mail.
_syncing = threading.BoundedSemaphore(2)


@periodic(SYNC_TASK, seconds=15)
def sync_upstreams() -> None:
    if _syncing.acquire(blocking=False):
        try:
            syncing.sync_due()
        finally:
            _syncing.release()


@periodic("approvals.tidy_gateway", seconds=60)
def tidy_gateway() -> None:
    kept.delete_expired()
    callers.forget_cancellations()
