"""What mail says: one request, a digest of several, a notice that leads to a page, or a test."""

from dataclasses import dataclass
from email.utils import make_msgid
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core.mail import EmailMultiAlternatives
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.translation import get_language, ngettext
from django.utils.translation import gettext as _

from approvals import labels
from approvals.formats.text import visible
from approvals.models import Ask, ChangeRequest, Delivery, Person
from approvals.notifications.links import new_link
from approvals.notifications.summary import Summary, tell_apart, written_for


@dataclass(frozen=True)
class Request:
    summary: Summary
    link: str
    label: str
    # Why this is more than a first request. Empty if it is not.
    occasion: str


def write(person: Person, deliveries: list[Delivery]) -> EmailMultiAlternatives:
    # A request and its reminder can wait out an outage together. The later one speaks for both.
    latest = {delivery.ask: delivery for delivery in deliveries if delivery.ask}
    with written_for(person):
        requests = [_request(ask, delivery) for ask, delivery in latest.items()]
        if change := deliveries[0].change:
            return _about_change(person, change)
        if deliveries[0].kind == Delivery.Kind.REVIEW:
            return _about_review(person)
        if not requests:
            return _letter(person, "test", _("Test message from Toolcontrol"))
        if len(requests) == 1:
            (only,) = requests
            return _letter(person, "request", f"{only.label}: {only.summary.headline}", item=only)
        requests.sort(key=lambda request: request.summary.hold.expires_at)
        tell_apart([request.summary for request in requests])
        return _letter(person, "digest", _digest_subject(requests), items=requests)


def _about_change(person: Person, change: ChangeRequest) -> EmailMultiAlternatives:
    """Its link is no credential: only an admin who is signed in can decide."""
    author = labels.actor(change.author)
    lines = [_("%(author)s wants to make a change that may loosen policy.") % {"author": author}]
    lines += [visible(change.comment)] if change.comment else []
    lines.append(_("Nothing changes until another admin has approved it."))
    subject = _("Approval needed: a change to policy by %(author)s") % {"author": author}
    link = settings.BASE_URL + reverse("change-request", args=[change.uuid])
    return _letter(person, "notice", subject, lines=lines, link=link, button=_("Review the change"))


def _about_review(person: Person) -> EmailMultiAlternatives:
    lines = [_("You own agents that can use tools. Confirm what they may do, or take away what they do not need.")]
    link = settings.BASE_URL + reverse("access-review")
    return _letter(
        person, "notice", _("Review your agents' access"), lines=lines, link=link, button=_("Open the review")
    )


def _request(ask: Ask, delivery: Delivery) -> Request:
    return Request(Summary(ask.hold), new_link(ask), *_occasion(ask, delivery))


def _occasion(ask: Ask, delivery: Delivery) -> tuple[str, str]:
    if delivery.kind == Delivery.Kind.REMINDER:
        return _("Reminder"), _("This request still needs your answer, and it expires soon.")
    if delivery.kind == Delivery.Kind.ESCALATION:
        return _("Escalated"), _("Those who were asked first have not decided, so your group is now asked too.")
    if ask.hold.version == 1 or not ask.deliveries.filter(pk__lt=delivery.pk).exists():
        return _("Approval needed"), ""
    if ask.hold.call.edited_arguments is not None:
        return _("Asked again"), _("An approver changed the arguments, so earlier answers no longer count.")
    return _("Asked again"), _("This request or its approvers changed, so earlier answers no longer count.")


def _digest_subject(requests: list[Request]) -> str:
    count, headlines = len(requests), list(dict.fromkeys(request.summary.headline for request in requests))
    total = ngettext("%(count)d call needs approval", "%(count)d calls need approval", count) % {"count": count}
    example = headlines[0] if len(headlines) == 1 else _("%(call)s, and others") % {"call": headlines[0]}
    return f"{total}: {example}"


def _letter(person: Person, name: str, subject: str, **context: Any) -> EmailMultiAlternatives:
    context |= {"subject": subject, "language": get_language()}
    headers = {
        "Auto-Submitted": "auto-generated",
        # An out-of-office reply could quote the personal link.
        "X-Auto-Response-Suppress": "All",
        # Left to itself, Django asks DNS for this machine's name.
        "Message-ID": make_msgid(domain=_domain()),
    }
    text, html = (render_to_string(f"mail/{name}.{kind}", context).strip() + "\n" for kind in ("txt", "html"))
    message = EmailMultiAlternatives(subject, text, to=[person.email], headers=headers)
    message.attach_alternative(html, "text/html")
    return message


def _domain() -> str:
    host = urlsplit(settings.BASE_URL).hostname or ""
    return f"[{host}]" if ":" in host else host.encode("idna").decode()
