"""Chasing people about held calls."""

from approvals import clock
from approvals.calls import chasing
from approvals.models import Pulse
from approvals.notifications import outbox
from toolcontrol.celery import app, periodic

SWEEP_SIZE = 200


@periodic("approvals.sweep", seconds=2)
def sweep() -> None:
    """Finds all the work that is due, whatever became of the messages about it."""
    Pulse.objects.update_or_create(task="sweep", defaults={"at": clock.now()})
    for delivery_id in outbox.due(SWEEP_SIZE):
        deliver.apply_async((delivery_id,), expires=30)
    for hold_id in chasing.needing_attention(SWEEP_SIZE):
        chase.apply_async((hold_id,), expires=30)


@app.task(name="approvals.deliver")
def deliver(delivery_id: int) -> None:
    outbox.deliver(delivery_id)


@app.task(name="approvals.chase")
def chase(hold_id: int) -> None:
    chasing.chase(hold_id)
