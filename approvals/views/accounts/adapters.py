"""Where django-allauth's behaviour is made ours."""

import base64
import logging
import secrets
from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.mfa.adapter import DefaultMFAAdapter
from cryptography.fernet import InvalidToken
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.core.exceptions import ImproperlyConfigured, PermissionDenied
from django.http import HttpRequest
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext_lazy as _

from approvals.access.actors import Actor
from approvals.models import Person
from approvals.models.fields import cipher
from approvals.notifications import account_mail
from approvals.policy import people
from approvals.views.accounts import sessions

logger = logging.getLogger(__name__)

_WRONG_CODE = _("That code is not right, or is no longer valid.")
_TOO_MANY = _("Too many attempts. Wait a few minutes and try again.")
# The rest of allauth's messages say what the next page shows anyway.
_MESSAGES = {
    "account/messages/password_changed.txt": _("Your password is changed. Other devices are signed out."),
    "account/messages/password_set.txt": _("Your password is set."),
    "mfa/messages/totp_deactivated.txt": _("Your second factor is off."),
}


class Accounts(DefaultAccountAdapter):  # type: ignore[misc]
    error_messages = DefaultAccountAdapter.error_messages | {
        "email_password_mismatch": _("That email and password do not match."),
        "enter_current_password": _("That is not your current password."),
        "incorrect_code": _WRONG_CODE,
        "too_many_login_attempts": _TOO_MANY,
        "rate_limited": _TOO_MANY,
    }

    def login(self, request: HttpRequest, user: Person) -> None:
        super().login(request, user)
        sessions.note_sign_in(request)

    def get_login_redirect_url(self, request: Any) -> str:
        return "/" if request.user.is_staff else "/approvals/"

    def get_password_change_redirect_url(self, request: HttpRequest) -> str:
        return reverse("profile")

    def is_safe_url(self, url: str) -> bool:
        # "/" is left out so that someone who only typed the address lands on their own first page.
        return url != "/" and url.startswith("/") and url_has_allowed_host_and_scheme(url, allowed_hosts=None)

    def is_ajax(self, request: HttpRequest) -> bool:
        return False

    def get_client_ip(self, request: HttpRequest) -> str:
        try:
            return str(super().get_client_ip(request))
        except (ImproperlyConfigured, PermissionDenied):
            # Requests whose X-Forwarded-For is too short or is no address share one allowance.
            return "unknown"

    def _get_login_attempts_cache_key(self, request: HttpRequest, **credentials: str) -> str:
        # allauth adds the Host header, so each of the server's names and ports would get an allowance of its own.
        return credentials["email"].lower()

    def set_password(self, user: Person, password: str) -> None:
        people.set_password(Actor.person(user.email), password)
        # It may have accepted an invitation too.
        user.refresh_from_db()

    def get_reset_password_from_key_url(self, key: str) -> str:
        return settings.BASE_URL + reverse("account_reset_password_from_key", args=key.split("-", 1))

    def send_mail(self, template_prefix: str, email: str, context: dict[str, Any]) -> None:
        account_mail.send_unnoticed(template_prefix.rpartition("/")[2], Person.objects.get(email=email), **context)

    def add_message(
        self, request: HttpRequest, level: int, message_template: str = "", *args: Any, **kwargs: Any
    ) -> None:
        if text := kwargs.get("message") or _MESSAGES.get(message_template):
            messages.add_message(request, level, text)


class SecondFactors(DefaultMFAAdapter):  # type: ignore[misc]
    error_messages = DefaultMFAAdapter.error_messages | {"incorrect_code": _WRONG_CODE}

    def encrypt(self, text: str) -> str:
        return cipher().encrypt(text.encode()).decode()

    def decrypt(self, encrypted_text: str) -> str:
        try:
            return cipher().decrypt(encrypted_text).decode()
        except InvalidToken:
            logger.warning("No secret key opens a second factor. Set TOOLCONTROL_OLD_SECRET_KEYS, or `people recover`.")
            # A secret that nobody knows, so that every code is refused.
            return base64.b32encode(secrets.token_bytes(20)).decode()


class ResetTokens(PasswordResetTokenGenerator):
    def _make_hash_value(self, user: Any, timestamp: int) -> str:
        value = f"{super()._make_hash_value(user, timestamp)}:{user.sign_in_version}"
        # For someone who is only invited, the link lasts no longer than their invitation.
        return f"{value}:{user.live_invitation is not None}" if user.invited else value
