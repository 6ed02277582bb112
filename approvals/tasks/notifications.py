"""Sending what waits in the outbox."""

from typing import Any

from celery import signals

from approvals.notifications import lanes, outbox
from toolcontrol.celery import app, periodic


@app.task(name="approvals.deliver")
def deliver(lane: int) -> None:
    lanes.wake(lane)


@periodic("approvals.tidy_outbox", seconds=3600)
def tidy_outbox() -> None:
    outbox.forget_old()


@signals.worker_shutdown.connect
def _finish_sending(**kwargs: Any) -> None:
    lanes.finish(seconds=3)
