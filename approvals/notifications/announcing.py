"""Which chat channels and webhooks hear of a change to a held call. Call these in the change's transaction."""

from functools import reduce
from operator import or_

from django.db.models import Q

from approvals.access.actors import Actor
from approvals.engine.teams import INSTALLATION
from approvals.models import Delivery, Hold
from approvals.models.channels import Target
from approvals.notifications import outbox, webhooks


def held(hold: Hold) -> None:
    _tell(reduce(or_, map(_channels_of, hold.asked), _webhooks_of(hold)), Delivery.Kind.HELD, hold)


def escalated(hold: Hold, group: str) -> None:
    _tell(_channels_of(group), Delivery.Kind.ESCALATION, hold)


def settled(hold: Hold, actor: Actor) -> None:
    """As approved, allowed without a vote, rejected, denied, cancelled or expired."""
    _tell(
        _webhooks_of(hold),
        Delivery.Kind.EXPIRED if hold.call.status == "expired" else Delivery.Kind.DECIDED,
        hold,
        actor.name,
    )


def _webhooks_of(hold: Hold) -> Q:
    return Q(kind=Target.Kind.WEBHOOK, team__in={INSTALLATION, hold.call.agent.team})


def _channels_of(group: str) -> Q:
    return Q(kind=Target.Kind.CHAT) & (Q(group__name=group) if group else Q(group=None))


def _tell(who: Q, kind: str, hold: Hold, actor: str = "") -> None:
    deliveries = []
    for target_id, target_kind in Target.objects.filter(who).values_list("pk", "kind"):
        payload = webhooks.about_call(kind, hold, actor) if target_kind == Target.Kind.WEBHOOK else ""
        deliveries.append(Delivery(kind=kind, target_id=target_id, hold=hold, payload=payload))
    outbox.post(deliveries)
