"""The mail that lets people in. It holds secrets, so it goes straight out and never through the outbox or broker."""

import logging
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from django.conf import settings
from django.core.mail import EmailMessage
from django.template.loader import render_to_string
from django.utils import translation
from django.utils.translation import gettext as _

from approvals import words
from approvals.errors import Refused
from approvals.formats.text import shorten, visible
from approvals.models import Person
from approvals.policy import people

logger = logging.getLogger(__name__)
_senders = ThreadPoolExecutor(2, "account-mail")


def send_invitation(actor: str, link: str, person: Person) -> None:
    """Raises Refused, with the cause, if the mail server does not take it."""
    inviter = actor if "@" in actor else ""
    message = _write("invitation", person, link=link, inviter=inviter, days=people.INVITATION_LIFE.days)
    if problem := _send(message):
        raise Refused(_("The mail server did not take the invitation (%(problem)s).") % {"problem": problem})


def send_unnoticed(name: str, person: Person, **context: Any) -> None:
    """For what a stranger can ask for: neither a delay nor a failure may show that the address is known."""
    _senders.submit(_send, _write(name, person, **context))


def _write(name: str, person: Person, **context: Any) -> EmailMessage:
    with translation.override(person.language or translation.get_language()):
        context |= {
            "base_url": settings.BASE_URL,
            "code_life": words.length_of_time(f"{settings.ACCOUNT_LOGIN_BY_CODE_TIMEOUT // 60}m"),
        }
        subject, body = render_to_string(f"account/email/{name}.txt", context).strip().split("\n\n", 1)
    return EmailMessage(subject, body + "\n", to=[person.email], headers={"Auto-Submitted": "auto-generated"})


def _send(message: EmailMessage) -> str | None:
    try:
        message.send()
    except (OSError, ValueError) as error:
        problem = visible(shorten(f"{type(error).__name__}: {error}", 300))
        logger.warning("Mail to %s failed. %s", message.to[0], problem)
        return problem
    return None
