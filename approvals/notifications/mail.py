"""The mail channel: who is still worth writing to, and sending it."""

import re
from datetime import timedelta

from django.core.mail import get_connection

from approvals.access import memberships
from approvals.engine.groups import asked_so_far, panels
from approvals.formats.credentials import token_digest
from approvals.models import Delivery, Link, Person
from approvals.notifications import mail_text, smtp
from approvals.notifications.channel import Channel, release_database, still_open


def _wanted(delivery: Delivery) -> bool:
    person, hold = delivery.person, delivery.hold
    if person is None or not person.is_active or not still_open(delivery):
        return False
    if delivery.change:
        return delivery.change.is_waiting
    if hold is None:
        return True
    answered = delivery.kind == Delivery.Kind.REMINDER and hold.votes.filter(person=person, version=hold.version)
    return not answered and any(_belongs(person, group, hold.escalations) for group in hold.asked)


def _belongs(person: Person, name: str, escalations: int) -> bool:
    """Mail can wait through an outage, and must not show a call to someone who has left its groups since."""
    chain = panels(memberships.approver_groups(), [name], on_behalf_of="")
    return any(person.email in panel.people for panel in asked_so_far(chain, escalations))


def _send(deliveries: list[Delivery]) -> None:
    person, server, body = deliveries[0].person, get_connection(), ""
    assert person is not None
    try:
        # Opened first, so that an outage does not leave a new link behind with every attempt.
        with smtp.opened(server):
            message = mail_text.write(person, deliveries)
            body = str(message.body)
            release_database()
            server.send_messages([message])
    except smtp.Declined:
        Link.objects.filter(digest__in=map(token_digest, re.findall(r"/approve/(\w+)/", body))).delete()
        raise


CHANNEL = Channel(_send, _wanted, gathers=True, longest_pause=timedelta(seconds=30))
