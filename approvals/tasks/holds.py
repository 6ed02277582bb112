"""Chasing people about held calls."""

from datetime import timedelta

from approvals import clock
from approvals.calls.holds import chasing
from approvals.models import Pulse
from approvals.notifications import outbox
from approvals.operations import clock_steps
from approvals.policy import absences, change_requests
from toolcontrol.celery import app, periodic

SWEEP_SIZE = 200


@periodic("approvals.sweep", seconds=2)
def sweep() -> None:
    """Finds all the work that is due, whatever became of the messages about it."""
    if not _beat():
        return
    absences.end_due()
    change_requests.close_expired()
    for lane in outbox.lanes_due():
        app.send_task("approvals.deliver", (lane,), expires=10)
    for hold_id in chasing.needing_attention(SWEEP_SIZE):
        chase.apply_async((hold_id,), expires=30)


@app.task(name="approvals.chase")
def chase(hold_id: int) -> None:
    chasing.chase(hold_id)


def _beat() -> bool:
    """False just after another sweep: those that queued up behind a busy worker would all send the same messages."""
    now, second = clock.now(), timedelta(seconds=1)
    pulse, first = Pulse.objects.get_or_create(task="sweep", defaults={"at": now})
    # Before the pulse is overwritten, since it tells how far the clock has gone back.
    clock_steps.follow(pulse.at)
    others = Pulse.objects.filter(task="sweep").exclude(at__range=(now - second, now + second))
    return first or bool(others.update(at=now))
