"""Test messages, with which an admin sees that mail, a chat channel or a webhook works."""

from approvals import changes
from approvals.access.actors import Actor, Right
from approvals.models import Delivery, Person
from approvals.models.channels import Target
from approvals.notifications import outbox, webhooks


def send_test_mail(actor: Actor, person: Person) -> None:
    actor.require(Right.ADMINISTER)
    outbox.post([Delivery(kind=Delivery.Kind.TEST, person=person)])


def send_test(actor: Actor, target: Target) -> None:
    actor.require_somewhere(Right.ADMINISTER)
    actor.require(Right.ADMINISTER, target.owner)
    payload = webhooks.payload("test", {}) if target.kind == Target.Kind.WEBHOOK else ""
    with changes.recording():
        if Target.objects.filter(pk=target.pk).exists():
            outbox.post([Delivery(kind=Delivery.Kind.TEST, target=target, payload=payload)])
