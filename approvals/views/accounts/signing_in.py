"""Who gets a code or a password link by mail, and the second step for those who have one."""

from typing import Any

from allauth.account import forms as account_forms
from allauth.account.stages import LoginStageController
from allauth.mfa.base.forms import AuthenticateForm
from allauth.mfa.stages import AuthenticateStage
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import redirect
from django.template.response import TemplateResponse

from approvals.models import Person
from approvals.notifications import account_mail


class CodeRequestForm(account_forms.RequestLoginCodeForm):  # type: ignore[misc]
    _user: Person | None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["email"].required = True

    def clean_email(self) -> str:
        email: str = super().clean_email()
        if self._user and self._user.is_staff:
            # The page treats them as a stranger. Only their mailbox learns why no code came.
            account_mail.send_unnoticed("no_code", self._user)
            self._user = None
        elif invited := _invited(email):
            account_mail.send_unnoticed("accept_first", invited)
        return email


class ResetForm(account_forms.ResetPasswordForm):  # type: ignore[misc]
    def clean_email(self) -> str:
        email: str = super().clean_email()
        if invited := _invited(email):
            self.users = [invited]
        return email


def _invited(email: str) -> Person | None:
    person = Person.objects.filter(email=email.lower(), invited=True).first()
    return person if person and person.live_invitation else None


def second_step(request: HttpRequest) -> HttpResponseBase:
    """allauth's own view takes any post without a code for a security key, which we do not offer."""
    stage = LoginStageController.enter(request, AuthenticateStage.key)
    if stage is None:
        return redirect("account_login")
    form = AuthenticateForm(user=stage.login.user, data=request.POST if request.method == "POST" else None)
    if not form.is_valid():
        return TemplateResponse(request, "mfa/authenticate.html", {"form": form})
    form.save()
    response: HttpResponseBase = stage.exit()
    return response
