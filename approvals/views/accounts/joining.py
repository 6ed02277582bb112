"""The two links that make an account: the first admin's, and an invitation."""

from typing import Any

from allauth.account.utils import perform_login
from django import forms
from django.contrib.auth import logout
from django.contrib.auth.password_validation import validate_password
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _

from approvals.models import Person
from approvals.policy import people
from approvals.policy.sign_in import sso_name, sso_only
from approvals.views.access import public
from approvals.views.accounts.steps import PASSWORD_HELP
from approvals.views.forms import errors_on


class NameField(forms.CharField):
    def __init__(self) -> None:
        widget = forms.TextInput({"autocomplete": "name"})
        super().__init__(label=_("Your name"), max_length=100, required=False, widget=widget)

    def to_python(self, value: Any) -> str:
        return " ".join((super().to_python(value) or "").split())


class JoinForm(forms.Form):
    name = NameField()
    email = forms.EmailField(label=_("Email"), max_length=254, widget=forms.EmailInput({"autocomplete": "username"}))
    password1 = forms.CharField(
        label=_("Password"),
        help_text=PASSWORD_HELP,
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )
    password2 = forms.CharField(
        label=_("Password, again"), strip=False, widget=forms.PasswordInput({"autocomplete": "new-password"})
    )

    def __init__(self, request: HttpRequest, **options: Any) -> None:
        super().__init__(request.POST if request.method == "POST" else None, **options)
        if sso_only():
            del self.fields["password1"], self.fields["password2"]
            self.fields["email"].help_text = _("As %(sso)s has it, which is how you sign in next time.") % {
                "sso": sso_name()
            }

    @property
    def password(self) -> str:
        return str(self.cleaned_data.get("password1", ""))

    def clean(self) -> None:
        data = self.cleaned_data
        if password := data.get("password1"):
            try:
                validate_password(password, Person(email=data.get("email", "")))
            except forms.ValidationError as error:
                self.add_error("password1", error)
        if not self.has_error("password1") and data.get("password2", password) != password:
            self.add_error("password2", _("The two passwords differ."))


@public
def setup(request: HttpRequest, token: str) -> HttpResponseBase:
    if people.find_invitation(token, first_admin=True) is None:
        return render(request, "account/link_spent.html", {"first_admin": not people.has_admin()}, status=404)
    form = JoinForm(request)
    if form.is_valid():
        data = form.cleaned_data
        with errors_on(form):
            return _sign_in(request, people.set_up(token, data["email"], data["name"], form.password))
    return render(request, "account/setup.html", {"form": form}, status=422 if form.errors else 200)


@public
def invitation(request: HttpRequest, token: str) -> HttpResponseBase:
    found = people.find_invitation(token)
    if found is None or found.person is None:
        return render(request, "account/link_spent.html", status=404)
    context = {"invitation": found, "sso": sso_name(), "sso_only": sso_only()}
    if sso_only() and not found.recovery:
        return render(request, "account/invitation.html", context, status=403 if request.method == "POST" else 200)
    form = JoinForm(request, initial={"email": found.person.email, "name": found.person.name})
    form.fields["email"].disabled = True
    if found.level == people.APPROVER and not (found.person.teams or sso_only()):
        form.fields["password1"].required = form.fields["password2"].required = False
        form.fields["password1"].help_text = _("Optional. Without one, you sign in with a code that we email you.")
    if form.is_valid():
        with errors_on(form):
            return _sign_in(request, people.accept_invitation(token, form.cleaned_data["name"], form.password))
    return render(request, "account/invitation.html", context | {"form": form}, status=422 if form.errors else 200)


def _sign_in(request: HttpRequest, person: Person) -> HttpResponseBase:
    """Through allauth, so that a second factor is still asked for."""
    logout(request)
    response: HttpResponseBase = perform_login(request, person)
    return response
