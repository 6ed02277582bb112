"""An authenticator app as a second factor, its recovery codes, and requiring one."""

from collections.abc import Callable
from typing import Any

from allauth.account.utils import get_next_redirect_url
from allauth.mfa.models import Authenticator
from allauth.mfa.recovery_codes.views import GenerateRecoveryCodesView, ViewRecoveryCodesView
from allauth.mfa.totp.forms import ActivateTOTPForm
from allauth.mfa.totp.views import ActivateTOTPView, DeactivateTOTPView
from django.conf import settings
from django.contrib.auth import update_session_auth_hash
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse, reverse_lazy
from django.utils.http import urlencode

from approvals import clock
from approvals.access.actors import Actor
from approvals.models import Person
from approvals.policy import people
from approvals.views import lapses
from approvals.views.access import Visit

# For how long the page with new recovery codes can be loaded again, in the browser that made them.
NEW_CODES_SECONDS = 300
_CODES_MADE_AT = "recovery_codes_made_at"


def is_required(person: Person) -> bool:
    return settings.SECOND_FACTOR == "everyone" or (settings.SECOND_FACTOR == "staff" and person.is_staff)


def require(get_response: Callable[[HttpRequest], HttpResponseBase]) -> Callable[[Any], HttpResponseBase]:
    """Until someone has the second factor that they must have, their session opens nothing else."""

    def middleware(request: Any) -> HttpResponseBase:
        person = request.user
        if person.is_authenticated and is_required(person) and not people.has_second_factor(person):
            enrol = reverse("mfa_activate_totp")
            if request.path not in (enrol, reverse("account_logout")):
                return lapses.detour(request, enrol)
        return get_response(request)

    return middleware


class _Recorded:
    """Records what allauth's view changes, and signs out every browser but this one."""

    request: Visit
    kind = "changed"
    had_one = True

    def form_valid(self, form: Any) -> HttpResponseBase:
        user = self.request.user
        with people.changing_second_factor(Actor.signed_in(user), user.email, self.kind) as person:
            # Only a form that was sent twice finds its work already done.
            fresh = people.has_second_factor(person) == self.had_one
            response: HttpResponseBase = super().form_valid(form) if fresh else redirect("profile")  # type: ignore[misc]
        self.request.user = person
        update_session_auth_hash(self.request, person)
        return response


class _MakesCodes(_Recorded):
    def get_success_url(self) -> str:
        self.request.session[_CODES_MADE_AT] = clock.now().timestamp()
        query = {"new": "yes", "next": get_next_redirect_url(self.request) or ""}
        return f"{reverse('mfa_view_recovery_codes')}?{urlencode(query)}"


class _SameSecretForm(ActivateTOTPForm):  # type: ignore[misc]
    """allauth makes a new secret for each unbound form, which would spoil the one that the app has just scanned."""

    def __init__(self, data: Any = None, **options: Any) -> None:
        super().__init__(data or {}, **options)
        self.is_bound = data is not None


class TurnOn(_MakesCodes, ActivateTOTPView):  # type: ignore[misc]
    form_class = _SameSecretForm
    had_one = False

    def get_context_data(self, **kwargs: Any) -> Any:
        return super().get_context_data(required=is_required(self.request.user), **kwargs)


class TurnOff(_Recorded, DeactivateTOTPView):  # type: ignore[misc]
    success_url = reverse_lazy("profile")

    def get_context_data(self, **kwargs: Any) -> Any:
        return super().get_context_data(required=is_required(self.request.user), **kwargs)


class NewRecoveryCodes(_MakesCodes, GenerateRecoveryCodesView):  # type: ignore[misc]
    kind = "recovery_codes_replaced"


class ShowRecoveryCodes(ViewRecoveryCodesView):  # type: ignore[misc]
    """allauth shows them to one request only, and a reload or a second press can throw that one's answer away."""

    def get_context_data(self, **kwargs: Any) -> Any:
        context, request = super().get_context_data(**kwargs), self.request
        age = clock.now().timestamp() - request.session.get(_CODES_MADE_AT, 0)
        if "new" in request.GET and age < NEW_CODES_SECONDS:
            codes = Authenticator.objects.get(user=request.user, type=Authenticator.Type.RECOVERY_CODES)
            context |= {"can_view_codes": True, "unused_codes": codes.wrap().get_unused_codes()}
        return context
