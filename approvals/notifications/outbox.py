"""Messages wait in the database until they are sent, so neither a lost task nor a dead server loses one."""

import logging
from collections.abc import Iterable
from datetime import timedelta

from django.db.models import F, Q, QuerySet

from approvals import changes, clock
from approvals.access.actors import Actor, Right
from approvals.formats.text import shorten, visible
from approvals.models import Ask, Delivery
from approvals.models.channels import Target
from approvals.models.outbox import FAILING
from approvals.notifications import abridging, chat, leases, mail, webhooks
from approvals.notifications.channel import Channel, Undelivered

logger = logging.getLogger(__name__)

# A lane is the way to one server: a target's id, or this for mail.
MAIL = 0
SHOW_FAILURES_FOR = timedelta(days=7)
KEEP_LOG_FOR = timedelta(days=30)
SLOW_PAUSE = timedelta(minutes=5)
# Mail and chat have a point only while their call waits.
NEEDED = Q(hold=None) | Q(target__kind=Target.Kind.WEBHOOK) | Q(hold__call__status="pending")


def enqueue(kind: str, asks: Iterable[Ask]) -> None:
    post([Delivery(kind=kind, ask=ask, person_id=ask.person_id, hold_id=ask.hold_id) for ask in asks])


def post(deliveries: list[Delivery]) -> None:
    """Call this in the transaction of the change that they tell of."""
    Delivery.objects.bulk_create(deliveries)
    _nudge(delivery.target_id for delivery in deliveries)


def due(limit: int) -> list[int]:
    leases.follow_clock()
    return list(_due().order_by("due_at", "pk").values_list("pk", flat=True)[:limit])


def lanes_due() -> list[int]:
    leases.follow_clock()
    return [target_id or MAIL for target_id in _due().values_list("target_id", flat=True).distinct()]


def next_due(lane: int, *, besides: set[int], only_healthy: bool) -> tuple[int, int | None] | None:
    """A delivery's id and its person's. Mail to those in `besides` is left out, and first attempts come first."""
    if lane != MAIL:
        return _due().filter(target=lane).order_by("due_at", "pk").values_list("pk", "person").first()
    rows = _due().filter(target=None).exclude(person__in=besides)
    if only_healthy:
        retrying = Delivery.objects.filter(FAILING, target=None, due_at__isnull=False)
        rows = rows.exclude(person__in=retrying.values("person"))
    return rows.order_by("attempts", "due_at", "pk").values_list("pk", "person").first()


def undelivered(among: QuerySet[Delivery] | None = None) -> QuerySet[Delivery]:
    """Mail, chat notices and webhooks that are failing, or lately failed for good. Mail has no `target`."""
    lately = Q(due_at__isnull=False) | Q(created_at__gt=clock.now() - SHOW_FAILURES_FOR)
    missed = Q(hold__call__status="expired", hold__decided_at=None)
    deliveries = Delivery.objects.all() if among is None else among
    return deliveries.filter(FAILING, lately, NEEDED | missed | Q(bounced=True))


def retry(actor: Actor, deliveries: QuerySet[Delivery]) -> int:
    """Makes failed ones due now, unless they have no point or an attempt is under way. Returns how many."""
    actor.require_somewhere(Right.ADMINISTER)
    return _retry(_within_reach(actor, deliveries))


def dismiss(actor: Actor, deliveries: QuerySet[Delivery]) -> int:
    """Takes those that have failed for good off the list of undelivered ones."""
    actor.require_somewhere(Right.ADMINISTER)
    return _dismiss(_within_reach(actor, deliveries))


def _within_reach(actor: Actor, deliveries: QuerySet[Delivery]) -> QuerySet[Delivery]:
    if actor.may(Right.ADMINISTER):
        return deliveries
    own = actor.teams_with(Right.ADMINISTER)
    return deliveries.filter(Q(target__team__in=own) | Q(target__group__team__in=own))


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
            if wanted := _weed(taken):
                abridging.load_arguments(wanted)
                channel.send(wanted)
    except Undelivered as failure:
        _fail(taken, channel, failure)
    except Exception as error:
        # Its text is left out because it may hold a target's URL.
        _fail(taken, channel, Undelivered(f"Sending failed with {type(error).__name__}."))
    else:
        _end_attempt(taken, error="", bounced=False, due_at=None, sent_at=clock.now())
        if wanted:
            _recover(first)


def _channel(delivery: Delivery) -> Channel:
    if delivery.target is None:
        return mail.CHANNEL
    return chat.CHANNEL if delivery.target.kind == Target.Kind.CHAT else webhooks.CHANNEL


def _due() -> QuerySet[Delivery]:
    return Delivery.objects.filter(due_at__lte=clock.now())


def _nudge(target_ids: Iterable[int | None]) -> None:
    for target_id in set(target_ids):
        changes.nudge("approvals.deliver", target_id or MAIL)


def _weed(deliveries: list[Delivery]) -> list[Delivery]:
    """Closes those that no longer have a point, and returns the rest."""
    wanted = []
    for delivery in deliveries:
        hold = delivery.hold
        if _channel(delivery).wanted(delivery):
            wanted.append(delivery)
        elif delivery.error and hold and hold.status == "expired" and hold.decided_at is None:
            # That the call ran out of time with them untold still matters, after the outage itself is over.
            error = delivery.error if delivery.bounced else "The request expired before this could be sent."
            leases.rows([delivery]).update(lease=None, due_at=None, error=error)
        else:
            leases.rows([delivery]).update(lease=None, due_at=None, error="", bounced=False)
    return wanted


def _end_attempt(deliveries: list[Delivery], **columns: object) -> None:
    leases.rows(deliveries).update(attempts=F("attempts") + 1, lease=None, planned_at=clock.now(), **columns)


def _recover(sent: Delivery) -> None:
    """A message has got through, so earlier failures on the same way are out of date."""
    failures = Delivery.objects.filter(FAILING, target=sent.target_id)
    if not failures.exists():
        return
    tests = failures.filter(kind=Delivery.Kind.TEST)
    _dismiss(tests.filter(Q(bounced=False) | Q(person=sent.person_id)))
    if sent.person_id:
        bounces = failures.filter(person=sent.person_id, bounced=True)
        _retry(bounces)
        _dismiss(bounces)


def _fail(deliveries: list[Delivery], channel: Channel, failure: Undelivered) -> None:
    first, cause = deliveries[0], visible(shorten(str(failure), 500))
    attempts = max(delivery.attempts for delivery in deliveries) + 1
    spent = channel.most_attempts is not None and attempts >= channel.most_attempts
    final = failure.permanent or spent or first.kind == Delivery.Kind.TEST
    pause = min(timedelta(seconds=2 ** min(attempts, 20)), SLOW_PAUSE if failure.slow_down else channel.longest_pause)
    due_at = None if final else clock.now() + pause
    _end_attempt(deliveries, error=cause, bounced=failure.permanent and first.target is None, due_at=due_at)
    recipient = first.person.email if first.person else first.target
    logger.warning("A message to %s failed and will %sbe tried again. %s", recipient, "not " * final, cause)


def _retry(deliveries: QuerySet[Delivery]) -> int:
    failed = deliveries.filter(sent_at=None, lease=None).exclude(error="")
    wanted = _weed(list(failed.select_related("person", "target", "hold__call").defer(*abridging.LARGE_COLUMNS)))
    now = clock.now()
    count = failed.filter(pk__in=[each.pk for each in wanted]).update(due_at=now, planned_at=now, dismissed=False)
    _nudge(each.target_id for each in wanted)
    return count


def _dismiss(deliveries: QuerySet[Delivery]) -> int:
    return deliveries.filter(FAILING, due_at=None).update(dismissed=True)
