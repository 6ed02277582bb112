"""The mail that asks an approver."""

from django.core.mail import EmailMessage

from approvals.models import Delivery
from approvals.notifications.links import new_link


def send_request(delivery: Delivery) -> None:
    hold = delivery.ask.hold
    subject = f"Approve? {hold.call.agent.name} wants to {hold.actions} with {hold.call.tool_name}"
    body = f"{subject}\n\nReview it before {hold.expires_at:%d %b %Y, %H:%M} UTC:\n{new_link(delivery.ask)}\n"
    EmailMessage(subject, body, to=[delivery.ask.person.email]).send()
