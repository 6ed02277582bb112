"""Single sign-on through one OpenID Connect provider. It keeps no tokens."""

import logging
from collections.abc import Callable
from functools import wraps
from typing import Any

from allauth.account.utils import get_next_redirect_url
from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialApp
from allauth.socialaccount.providers.base import AuthProcess
from allauth.socialaccount.providers.oauth2.views import OAuth2CallbackView
from allauth.socialaccount.providers.openid_connect.provider import OpenIDConnectProvider
from allauth.socialaccount.providers.openid_connect.views import OpenIDConnectOAuth2Adapter
from django.conf import settings
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import render
from django.urls import reverse
from requests import RequestException

from approvals.formats.text import shorten
from approvals.models import Person
from approvals.policy import people, provided
from approvals.policy.sign_in import sso_name, sso_only

logger = logging.getLogger(__name__)
PROVIDER = "sso"


class Client(OpenIDConnectOAuth2Adapter):  # type: ignore[misc]
    def get_provider(self) -> Any:
        """Made here and not installed as an app, which would slow the start of every command."""
        oidc = settings.OIDC
        app = SocialApp(provider="openid_connect", provider_id=PROVIDER, name=oidc["name"])
        app.client_id, app.secret = oidc["client_id"], oidc["client_secret"]
        app.settings = {"server_url": oidc["issuer"], "oauth_pkce_enabled": True}
        app.settings["scope"] = ["openid", "profile", "email", *settings.OIDC_EXTRA_SCOPES]
        provider = OpenIDConnectProvider(self.request, app=app)
        provider.oauth2_adapter_class = Client
        return provider

    def complete_login(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        """Checks the identity before allauth looks anything up by it."""
        login = super().complete_login(request, *args, **kwargs)
        if not _verified_address(login.account.extra_data):
            logger.warning("The provider did not vouch for an address: it needs to send email_verified or xms_edov.")
            raise ImmediateHttpResponse(_failure(request, "unverified", 403))
        return login

    def get_callback_url(self, request: HttpRequest, app: Any) -> str:
        return settings.BASE_URL + reverse("sso-callback")


class Arrivals(DefaultSocialAccountAdapter):  # type: ignore[misc]
    def pre_social_login(self, request: HttpRequest, sociallogin: Any) -> None:
        email = _verified_address(sociallogin.account.extra_data)
        if invited := Person.objects.filter(email=email.lower()).first():
            people.arrive_by_sso(invited)
        provided.follow_groups(email.lower(), _groups(sociallogin.account.extra_data))
        person = Person.objects.filter(email=email.lower()).first()
        if person is None or not person.is_active:
            cause = "expired" if person and person.invitation else "unknown"
            raise ImmediateHttpResponse(_failure(request, cause, 403, email=email))
        sociallogin.user = person

    def on_authentication_error(
        self, request: HttpRequest, provider: Any, error: Any = None, exception: Any = None, extra_context: Any = None
    ) -> None:
        if cause := exception or request.GET.get("error"):
            logger.warning("Single sign-on failed: %s", shorten(str(cause), 300))
        raise ImmediateHttpResponse(_failure(request, "failed", 400))


def _verified_address(answers: dict[str, Any]) -> str:
    """Empty unless one of the provider's two answers names an address and, beside it, says that it is verified."""
    userinfo, id_token = answers["userinfo"], answers.get("id_token", {})
    subject = str(userinfo["sub"])
    if id_token.get("sub", subject) != subject:
        return ""
    for claims in (userinfo, id_token):
        # Entra ID has xms_edov in place of the standard claim, and only in the ID token.
        verified = claims.get("email_verified", claims.get("xms_edov"))
        if verified is not None:
            # As the provider wrote it: lower case would turn the Kelvin sign into a plain k.
            email = str(claims.get("email") or "")
            plain = (email + subject).isascii() and (email + subject).isprintable()
            return email if plain and str(verified).lower() in ("true", "1") else ""
    return ""


def _groups(answers: dict[str, Any]) -> list[str]:
    """No claim means no groups. Providers differ in which answer has it, and some send one group as plain text."""
    claimed = (answers.get(each, {}).get(settings.OIDC_GROUPS_CLAIM) for each in ("id_token", "userinfo"))
    listed = [each if isinstance(each, list) else [each] for each in claimed]
    return [name for names in listed for name in names if isinstance(name, str)]


def _reaching_provider(view: Callable[[HttpRequest], Any]) -> Callable[[HttpRequest], HttpResponseBase]:
    @wraps(view)
    def wrapped(request: HttpRequest) -> HttpResponseBase:
        try:
            response: HttpResponseBase = view(request)
        except (RequestException, KeyError) as error:
            # A KeyError is an answer without a field that OpenID Connect requires.
            logger.warning("The provider at TOOLCONTROL_OIDC_ISSUER gave no usable answer: %r", error)
            return _failure(request, "unreachable", 502)
        return response

    return wrapped


@_reaching_provider
def start(request: HttpRequest) -> Any:
    """A link and not a form, since the Content-Security-Policy lets no form lead to another site."""
    provider = Client(request, PROVIDER).get_provider()
    return provider.redirect(request, AuthProcess.LOGIN, next_url=get_next_redirect_url(request))


@_reaching_provider
def callback(request: HttpRequest) -> Any:
    return OAuth2CallbackView.adapter_view(Client(request, PROVIDER))(request)


def _failure(request: HttpRequest, cause: str, status: int, **context: object) -> HttpResponseBase:
    context |= {"cause": cause, "sso": sso_name(), "sso_only": sso_only()}
    return render(request, "socialaccount/failed.html", context, status=status)
