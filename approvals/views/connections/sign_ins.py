"""Signing in to an upstream: an admin for the source, and each person for themselves."""

from urllib.parse import urlsplit

from django import forms
from django.contrib import messages
from django.core.exceptions import NON_FIELD_ERRORS
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_GET, require_POST

from approvals.access import scoped
from approvals.access.actors import Actor, Kind, Right
from approvals.catalogue import syncing
from approvals.errors import Refused
from approvals.formats.codec import JsonObject
from approvals.policy import connections
from approvals.upstreams import store
from approvals.upstreams.failures import NeedsClient, NotRun
from approvals.upstreams.oauth import sign_ins
from approvals.upstreams.spec import STORED, UpstreamSpec
from approvals.views.access import Visit, admins, leads_away, public, signed_in
from approvals.views.forms import errors_as_messages, errors_on
from approvals.views.oauth import parameters
from approvals.views.tools.sources import after_listing


class SettingsForm(forms.Form):
    auth = forms.ChoiceField(
        label=gettext_lazy("Whose account makes the calls"),
        widget=forms.RadioSelect,
        choices=[
            ("oauth", gettext_lazy("One shared account: the one that you sign in with now")),
            ("oauth-per-person", gettext_lazy("Each person's own: your sign-in now only lists the tools")),
        ],
    )
    client_id = forms.CharField(label=gettext_lazy("Client id"), required=False)
    client_secret = forms.CharField(
        label=gettext_lazy("Client secret"),
        required=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}, render_value=True),
        help_text=gettext_lazy("It is stored encrypted. Leave it empty to keep the one that is stored."),
    )
    scopes = forms.CharField(
        label=gettext_lazy("Scopes"),
        required=False,
        help_text=gettext_lazy("Separated by spaces. Leave it empty to ask for what the server says it needs."),
    )
    seen = forms.CharField(required=False, widget=forms.HiddenInput)

    def stated(self, before: UpstreamSpec) -> JsonObject:
        data = self.cleaned_data
        kept = STORED if before.client_secret and data["client_id"] == before.client_id else ""
        client = {"client_id": data["client_id"], "client_secret": data["client_secret"] or kept}
        return {"auth": data["auth"], "scopes": data["scopes"].split(), **client}


@admins
@leads_away
@sensitive_post_parameters()
def for_source(request: Visit, name: str) -> HttpResponse:
    source = get_object_or_404(scoped.sources(request.actor), name=name)
    request.actor.require(Right.ADMINISTER, source.team)
    version, spec = store.version(name), store.stored(name)
    if spec is None or not spec.auth:
        raise Http404
    initial = {"auth": spec.auth, "client_id": spec.client_id, "scopes": " ".join(spec.scopes), "seen": version}
    form = SettingsForm(request.POST if request.method == "POST" else None, initial=initial)
    if form.is_valid():
        with errors_on(form):
            sign_ins.configure(request.actor, name, form.stated(spec), form.cleaned_data["seen"] or None)
            try:
                return redirect(sign_ins.begin(request.actor, name, ""))
            except NeedsClient:
                form.add_error("client_id", _("This server needs a client that is registered with it beforehand."))
            except NotRun as error:
                form.add_error(None, _failed(name, error))
        # The page shows what is stored now, so sending it again may replace that.
        form.data = {**request.POST.dict(), "seen": store.version(name)}
    context = {
        "form": form,
        "name": name,
        "host": urlsplit(spec.sign_in_for[0]).hostname,
        "redirect_uri": sign_ins.redirect_uri(name),
        "shows_client": bool(spec.client_id or spec.scopes or form.errors.keys() - {NON_FIELD_ERRORS}),
        "people": store.get(name).sign_ins.exclude(person="").count(),
    }
    return render(request, "connections/source_sign_in.html", context, status=422 if form.is_bound else 200)


@signed_in
@leads_away
def for_person(request: Visit, name: str) -> HttpResponse:
    spec = store.stored(name)
    if spec is None or name not in connections.personal_sources(request.actor):
        raise Http404
    if request.method == "POST":
        with errors_as_messages(request):
            # Each one registers a client with the other side.
            parameters.require_within_rate(request, "consent")
            try:
                return redirect(sign_ins.begin(request.actor, name, request.user.email))
            except NotRun as error:
                raise Refused(_failed(name, error)) from None
        return redirect("own-sign-in", name)
    sign_in = store.live_sign_in(name, spec, request.user.email)
    return render(request, "connections/own_sign_in.html", {"name": name, "sign_in": sign_in})


@signed_in
@require_POST
def sign_out(request: Visit, name: str) -> HttpResponse:
    person = request.POST.get("person", request.user.email)
    sign_ins.sign_out(request.actor, name, person)
    messages.success(request, _("Signed out of %(source)s.") % {"source": name})
    return redirect("source", name) if "person" in request.POST else redirect("connections")


@public
@require_GET
def callback(request: HttpRequest, name: str) -> HttpResponseBase:
    try:
        pending = sign_ins.waiting(name, request.GET.get("state", ""))
        if pending.in_browser:
            return _finish_in_browser(request, name, pending.person)
        # Only the command's own terminal has been shown this state.
        sign_ins.finish(Actor(Kind.COMMAND_LINE, pending.started_by, frozenset(Right)), name, request.GET.dict())
    except Refused as error:
        return _outcome(request, name, error)
    return _outcome(request, name, None)


@signed_in
def _finish_in_browser(request: Visit, name: str, person: str) -> HttpResponse:
    try:
        sign_ins.finish(request.actor, name, request.GET.dict())
    except NotRun as error:
        messages.error(request, _failed(name, error))
        return redirect("own-sign-in" if person else "source-sign-in", name)
    if person:
        return redirect("own-sign-in", name)
    return after_listing(request, syncing.sync(request.actor, name))


def _outcome(request: HttpRequest, name: str, error: Refused | None) -> HttpResponse:
    cause = _failed(name, error) if isinstance(error, NotRun) else error
    context = {"name": name, "cause": cause}
    return render(request, "connections/sign_in_outcome.html", context, status=400 if error else 200)


def _failed(name: str, error: NotRun) -> str:
    return _("Could not sign in to %(source)s: %(why)s.") % {"source": name, "why": error}
