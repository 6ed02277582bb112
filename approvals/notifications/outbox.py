"""Messages wait in the database until they are sent, so neither a lost task nor a dead mail server loses one."""

import logging
from collections.abc import Iterable
from datetime import timedelta

from approvals import changes, clock
from approvals.formats.text import shorten, visible
from approvals.models import Ask, Delivery
from approvals.notifications import mail

logger = logging.getLogger(__name__)

# How long a worker has to send before another may take over.
LEASE = timedelta(seconds=60)
LONGEST_PAUSE = 60


def enqueue(kind: str, asks: Iterable[Ask]) -> None:
    for delivery in Delivery.objects.bulk_create([Delivery(kind=kind, ask=ask) for ask in asks]):
        changes.nudge("approvals.deliver", delivery.pk)


def due(limit: int) -> list[int]:
    return list(
        Delivery.objects.filter(due_at__lte=clock.now()).order_by("due_at").values_list("pk", flat=True)[:limit]
    )


def deliver(delivery_id: int) -> None:
    now, row = clock.now(), Delivery.objects.filter(pk=delivery_id)
    if not row.filter(due_at__lte=now).update(due_at=now + LEASE):
        return
    delivery = row.select_related("ask__person", "ask__hold__call__agent").get()
    if delivery.ask.hold.status != "pending" or not delivery.ask.person.is_active:
        row.update(due_at=None)
        return
    attempts = delivery.attempts + 1
    try:
        mail.send_request(delivery)
    except Exception as error:
        problem = visible(shorten(f"{type(error).__name__}: {error}", 300))
        logger.warning("Mail to %s failed and will be tried again. %s", delivery.ask.person.email, problem)
        pause = timedelta(seconds=min(2 ** min(attempts, 10), LONGEST_PAUSE))
        row.update(attempts=attempts, error=problem, due_at=clock.now() + pause)
    else:
        row.update(attempts=attempts, error="", due_at=None, sent_at=clock.now())
