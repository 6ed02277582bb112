"""What the steps of signing in share: our wording, our status codes, and where the person was going."""

from functools import wraps
from typing import Any

from allauth.account.utils import get_next_redirect_url
from django import forms
from django.conf import settings
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import render
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils.http import urlencode
from django.utils.translation import gettext_lazy as _

from approvals import clock
from approvals.views.access import View
from approvals.views.accounts.adapters import SIGNED_IN_AT

RECENT_SECONDS = 15 * 60
PASSWORD_HELP = _("At least 12 characters. A few unrelated words work well.")
_LABELS = {
    "login": _("Email"),
    "email": _("Email"),
    "password": _("Password"),
    "oldpassword": _("Current password"),
    "password1": _("New password"),
    "password2": _("New password, again"),
    "code": _("Code"),
}


def step(view: View) -> View:
    """Wraps one of allauth's views."""

    @wraps(view)
    def wrapped(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        response, goal = view(request, *args, **kwargs), get_next_redirect_url(request)
        if isinstance(response, TemplateResponse) and (context := response.context_data):
            context |= {
                "next": goal,
                "onward": f"?{urlencode({'next': goal})}" if goal else "",
                "deciding": bool(goal and goal.startswith(("/approve/", "/approvals/")) and goal != "/approvals/"),
                "sso": sso_name(),
                "has_mail": bool(settings.EMAIL_URL),
            }
            if form := context.get("form"):
                _reword(form, focus=not context["deciding"] or "password" not in form.fields)
                response.status_code = 422 if form.errors else 200
            if context.get("token_fail"):
                response.status_code = 404
        target = response.get("Location") or ""
        # allauth forgets `next` whenever it sends someone back a step.
        if goal and target.startswith("/account/") and "?" not in target and target not in (goal, reverse("profile")):
            response["Location"] = f"{target}?{urlencode({'next': goal})}"
        return response

    return wrapped


def recent_sign_in(view: View) -> View:
    """An unattended browser must not be enough to change how someone signs in."""

    @wraps(view)
    def wrapped(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if clock.now().timestamp() - request.session.get(SIGNED_IN_AT, 0) > RECENT_SECONDS:
            return render(request, "account/sign_in_again.html")
        return view(request, *args, **kwargs)

    return wrapped


def sso_name() -> str:
    """Empty unless single sign-on is set up."""
    return str(settings.OIDC["name"]) if settings.OIDC else ""


def _reword(form: forms.BaseForm, *, focus: bool) -> None:
    for field in form:
        field.label = _LABELS[field.name]
        field.help_text = PASSWORD_HELP if field.name == "password1" else ""
        field.field.widget.attrs.pop("placeholder", None)
        if field.name == "code":
            field.field.widget.attrs |= {
                "class": "one-time-code",
                "spellcheck": "false",
                "autocapitalize": "characters",
            }
    first = next((field for field in form if field.errors or not field.value()), None)
    if first and focus:
        first.field.widget.attrs["autofocus"] = True
