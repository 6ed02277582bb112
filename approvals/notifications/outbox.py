"""Messages wait in the database until they are sent, so neither a lost task nor a dead server loses one."""

import logging
from collections.abc import Iterable
from datetime import timedelta

from django.db.models import F, Q, QuerySet

from approvals import changes, clock
from approvals.formats.text import shorten, visible
from approvals.models import Ask, Delivery
from approvals.models.channels import Target
from approvals.models.outbox import FAILING
from approvals.notifications import chat, leases, mail, webhooks
from approvals.notifications.channel import Channel, Undelivered

logger = logging.getLogger(__name__)

# A lane is the way to one server: a target's id, or this for mail.
MAIL = 0
SHOW_FAILURES_FOR = timedelta(days=7)
KEEP_LOG_FOR = timedelta(days=30)


def enqueue(kind: str, asks: Iterable[Ask]) -> None:
    post([Delivery(kind=kind, ask=ask, person_id=ask.person_id, hold_id=ask.hold_id) for ask in asks])


def post(deliveries: list[Delivery]) -> None:
    """Call this in the transaction of the change that they tell of."""
    Delivery.objects.bulk_create(deliveries)
    _nudge(delivery.target_id for delivery in deliveries)


def due(limit: int, lane: int | None = None) -> list[int]:
    rows = _due() if lane is None else _due().filter(target=lane or None)
    return list(rows.order_by("due_at", "pk").values_list("pk", flat=True)[:limit])


def lanes_due() -> list[int]:
    return [target_id or MAIL for target_id in _due().values_list("target_id", flat=True).distinct()]


def undelivered() -> QuerySet[Delivery]:
    """Mail, chat notices and webhooks that are failing, or lately failed for good. Mail has no `target`."""
    return Delivery.objects.filter(FAILING, Q(due_at__isnull=False) | Q(created_at__gt=clock.now() - SHOW_FAILURES_FOR))


def retry(deliveries: QuerySet[Delivery]) -> int:
    """Makes failed ones due now, unless an attempt is under way. Returns how many."""
    failed = deliveries.filter(sent_at=None, lease=None).exclude(error="")
    count = failed.update(due_at=clock.now(), dismissed=False)
    _nudge(deliveries.values_list("target_id", flat=True).distinct())
    return count


def dismiss(deliveries: QuerySet[Delivery]) -> int:
    """Takes those that have failed for good off the list of undelivered ones."""
    return deliveries.filter(FAILING, due_at=None).update(dismissed=True)


def forget_old() -> None:
    """Mail about a call stays for as long as the call does."""
    Delivery.objects.filter(ask=None, due_at=None, created_at__lt=clock.now() - KEEP_LOG_FOR).delete()


def deliver(delivery_id: int) -> None:
    first = _due().filter(pk=delivery_id).select_related("target", "hold").first()
    if first is None:
        return
    channel = _channel(first)
    if not (taken := leases.take(first, channel)):
        return
    try:
        with leases.renewed(taken):
            if wanted := _weed(taken, channel):
                channel.send(wanted)
    except Undelivered as failure:
        _fail(taken, channel, failure)
    except Exception as error:
        # Its text is left out because it may hold a target's URL.
        _fail(taken, channel, Undelivered(f"Sending failed with {type(error).__name__}."))
    else:
        leases.rows(taken).update(attempts=F("attempts") + 1, error="", lease=None, due_at=None, sent_at=clock.now())


def _channel(delivery: Delivery) -> Channel:
    if delivery.target is None:
        return mail.CHANNEL
    return chat.CHANNEL if delivery.target.kind == Target.Kind.CHAT else webhooks.CHANNEL


def _due() -> QuerySet[Delivery]:
    return Delivery.objects.filter(due_at__lte=clock.now())


def _nudge(target_ids: Iterable[int | None]) -> None:
    for target_id in set(target_ids):
        changes.nudge("approvals.deliver", target_id or MAIL)


def _weed(deliveries: list[Delivery], channel: Channel) -> list[Delivery]:
    """Closes those that no longer have a point, and returns the rest."""
    wanted = []
    for delivery in deliveries:
        if channel.wanted(delivery):
            wanted.append(delivery)
        else:
            # A failure still matters if the call ran out of time with nobody told.
            missed = delivery.hold is not None and delivery.hold.status == "expired"
            leases.rows([delivery]).update(lease=None, due_at=None, dismissed=not missed)
    return wanted


def _fail(deliveries: list[Delivery], channel: Channel, failure: Undelivered) -> None:
    first, cause = deliveries[0], visible(shorten(str(failure), 300))
    attempts = max(delivery.attempts for delivery in deliveries) + 1
    spent = channel.most_attempts is not None and attempts >= channel.most_attempts
    final = failure.permanent or spent or first.kind == Delivery.Kind.TEST
    pause = min(timedelta(seconds=2 ** min(attempts, 20)), channel.longest_pause)
    due_at = None if final else clock.now() + pause
    leases.rows(deliveries).update(attempts=F("attempts") + 1, error=cause, lease=None, due_at=due_at)
    recipient = first.person.email if first.person else first.target
    logger.warning("A message to %s failed and will %sbe tried again. %s", recipient, "not " * final, cause)
