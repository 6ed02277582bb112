"""The mail channel: who is still worth writing to, and what a mail server's refusal means."""

import re
import smtplib
from contextlib import suppress
from datetime import timedelta

from django.conf import settings
from django.core.mail import get_connection

from approvals.engine.specs import GroupSpec
from approvals.models import Delivery, Group, Hold, Person
from approvals.notifications import letters
from approvals.notifications.channel import Channel, Undelivered, release_database, still_open

# These answers are about our own sign-in, which an operator can put right, and not about the message.
_ABOUT_SIGN_IN = (530, 534, 535, 538)


def _wanted(delivery: Delivery) -> bool:
    person, hold = delivery.person, delivery.hold
    if person is None or not person.is_active or not still_open(delivery):
        return False
    if hold is None:
        return True
    answered = delivery.kind == Delivery.Kind.REMINDER and hold.votes.filter(person=person, version=hold.version)
    return not answered and _belongs(person, hold)


def _belongs(person: Person, hold: Hold) -> bool:
    """Mail can wait through an outage, and must not show a call to someone who has left its groups since."""
    if not hold.group:
        return person.is_active_admin
    name = hold.group
    for _ in range(hold.escalations + 1):
        if (group := Group.objects.filter(name=name).first()) is None:
            break
        spec = GroupSpec.model_validate(group.spec)
        if person.email in spec.members:
            return True
        name = spec.escalate.to if spec.escalate else ""
    return False


def _send(deliveries: list[Delivery]) -> None:
    person, server = deliveries[0].person, get_connection()
    assert person is not None
    try:
        # Opened first, so that an outage does not leave a new link behind with every attempt.
        release_database()
        server.open()
        message = letters.write(person, deliveries)
        release_database()
        server.send_messages([message])
    except smtplib.SMTPRecipientsRefused as error:
        raise _refusal("the address", *next(iter(error.recipients.values())), about_message=True) from None
    except smtplib.SMTPDataError as error:
        raise _refusal("the message", error.smtp_code, error.smtp_error, about_message=True) from None
    except smtplib.SMTPResponseException as error:
        raise _refusal("to take mail", error.smtp_code, error.smtp_error, about_message=False) from None
    except (OSError, ValueError) as error:
        raise Undelivered(_without_secrets(f"{type(error).__name__}: {error}")) from None
    finally:
        # A server that takes the message and then botches its goodbye must not get it twice.
        with suppress(OSError):
            server.close()


def _refusal(what: str, code: int, answer: bytes | str, *, about_message: bool) -> Undelivered:
    said = " ".join((answer.decode(errors="replace") if isinstance(answer, bytes) else answer).split())
    permanent = about_message and code >= 500 and code not in _ABOUT_SIGN_IN
    return Undelivered(_without_secrets(f"The mail server refused {what}: {code} {said}"), permanent=permanent)


def _without_secrets(text: str) -> str:
    """A spam filter may quote the link that it disliked."""
    text = re.sub(r"/approve/\S+", "/approve/…", text)
    return text.replace(settings.EMAIL_HOST_PASSWORD, "…") if settings.EMAIL_HOST_PASSWORD else text


CHANNEL = Channel(_send, _wanted, gathers=True, longest_pause=timedelta(seconds=30))
