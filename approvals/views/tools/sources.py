"""Sources, and the MCP servers behind them. A page can name a URL, and never a command."""

from urllib.parse import urlsplit

from django import forms
from django.contrib import messages
from django.core.exceptions import NON_FIELD_ERRORS
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from approvals.access import scoped
from approvals.access.actors import Actor, Right
from approvals.catalogue import relaying, syncing
from approvals.errors import Refused
from approvals.policy import sources as removal
from approvals.policy.reading import policy_for
from approvals.upstreams import store
from approvals.upstreams.spec import STORED
from approvals.views import team_field
from approvals.views.access import Visit, admins, staff
from approvals.views.activity.event_sentences import import_summary
from approvals.views.forms import errors_as_messages, errors_on
from approvals.views.tools.importing import SourceNameField
from approvals.views.tools.listing import WAITING, Totals, section


class ConnectForm(forms.Form):
    source = SourceNameField(
        label=gettext_lazy("Source"),
        help_text=gettext_lazy("A short name for the server's tools, such as github."),
        widget=forms.TextInput({"autocomplete": "off", "autocapitalize": "none"}),
    )
    url = forms.CharField(
        label=gettext_lazy("URL"),
        widget=forms.URLInput({"autocomplete": "off", "placeholder": "https://mcp.example.com/mcp"}),
    )
    headers = forms.CharField(
        label=gettext_lazy("Headers"),
        required=False,
        help_text=gettext_lazy("One on each line. They are stored encrypted and never shown again."),
        widget=forms.Textarea(
            {"rows": 3, "class": "mono", "autocomplete": "off", "spellcheck": "false"}
            | {"placeholder": "Authorization: Bearer …"}
        ),
    )
    drop_headers = forms.BooleanField(label=gettext_lazy("Stop sending the stored headers"), required=False)
    seen = forms.CharField(required=False, widget=forms.HiddenInput)

    def set_up(self, source: str | None, status: store.Status | None) -> None:
        self.kept = status.header_names if status and status.transport == "http" else []
        self.existing = source
        if source:
            del self.fields["source"]
        if status and status.transport == "http":
            self.fields["url"].required = False
            self.fields["url"].widget.attrs["placeholder"] = _("Leave empty to keep it")
        if self.kept:
            self.fields["headers"].widget.attrs["placeholder"] = _("Leave empty to keep them")
        else:
            del self.fields["drop_headers"]

    def clean_headers(self) -> dict[str, str]:
        headers: dict[str, str] = {}
        for number, line in enumerate(self.cleaned_data["headers"].splitlines(), 1):
            name, colon, value = map(str.strip, line.partition(":"))
            if line.strip() and not (name and colon):
                raise forms.ValidationError(_("Line %(n)d is not of the form Name: value.") % {"n": number})
            if name.lower() in map(str.lower, headers):
                raise forms.ValidationError(_("Line %(n)d repeats a header.") % {"n": number})
            if name:
                headers[name] = value
        return headers

    def connect(self, actor: Actor) -> syncing.Synced:
        data = self.cleaned_data
        headers = data["headers"] or dict.fromkeys([] if data.get("drop_headers") else self.kept, STORED)
        source = self.existing or data["source"]
        url, seen = data["url"] or STORED, data["seen"] or None
        actor = actor.within(data.get("team", ""))
        return syncing.connect_http(actor, source, url, headers, new=not self.existing, seen=seen)


@staff
def sources(request: Visit) -> HttpResponse:
    policy, upstreams = policy_for(request.actor), store.statuses(request.actor)
    rows = [Totals.of(policy.catalogue, name, upstreams) for name in policy.catalogue.by_source]
    shared = {name for name, owner in policy.owners.items() if not request.actor.may(Right.READ, owner.team)}
    context = {"shared": shared, "sources": rows, "largest": max((row.tokens for row in rows), default=0) or 1}
    return render(request, "tools/sources.html", section(request.actor) | context)


@admins
@sensitive_post_parameters()
def connect(request: Visit) -> HttpResponse:
    return _page(request, "tools/connect.html", None)


@staff
@sensitive_post_parameters()
def source(request: Visit, name: str) -> HttpResponse:
    request.owner = get_object_or_404(scoped.sources(request.actor), name=name).team
    if request.method == "POST":
        request.actor.require(Right.ADMINISTER, request.owner)
    return _page(request, "tools/source.html", name)


@admins
@require_POST
def sync(request: Visit, name: str) -> HttpResponse:
    get_object_or_404(scoped.sources(request.actor), name=name)
    try:
        _tell(request, syncing.sync(request.actor, name))
    except Refused as error:
        messages.error(request, str(error))
    return redirect("source", name)


@admins
@require_POST
def relay(request: Visit, name: str) -> HttpResponse:
    get_object_or_404(scoped.sources(request.actor), name=name)
    resources, prompts = "resources" in request.POST, "prompts" in request.POST
    with errors_as_messages(request):
        relaying.set_relayed(request.actor, name, resources=resources, prompts=prompts, seen=request.POST.get("seen"))
        messages.success(request, _("Saved. It applies from the next call."))
    return redirect("source", name)


@admins
@require_POST
def disconnect(request: Visit, name: str) -> HttpResponse:
    get_object_or_404(scoped.sources(request.actor), name=name)
    try:
        store.disconnect(request.actor, name, request.POST.get("seen"))
        messages.success(request, _("Disconnected. Its tools, permissions and history stay."))
    except Refused as error:
        messages.error(request, str(error))
    return redirect("source", name)


@admins
@require_POST
def remove(request: Visit, name: str) -> HttpResponse:
    get_object_or_404(scoped.sources(request.actor), name=name)
    with errors_as_messages(request):
        removal.remove(request.actor, name)
        messages.success(request, _("Removed %(name)s.") % {"name": name})
        return redirect("sources")
    return redirect("source", name)


def after_listing(request: Visit, synced: syncing.Synced) -> HttpResponse:
    """Leads on to what is left to do."""
    if synced.needs_sign_in:
        return redirect("source-sign-in", synced.source)
    _tell(request, synced)
    if scoped.tools(request.actor).filter(source__name=synced.source, state__in=WAITING).exists():
        return redirect(reverse("tools-review", query={"source": synced.source}))
    return redirect("source", synced.source)


def _page(request: Visit, template: str, name: str | None) -> HttpResponse:
    # Read first, so that it is never newer than what the page shows.
    version = store.version(name) if name else ""
    totals = Totals.of(policy_for(request.actor).catalogue, name, store.statuses(request.actor)) if name else None
    form = ConnectForm(request.POST if request.method == "POST" else None, initial={"seen": version})
    form.set_up(name, totals.upstream if totals else None)
    if name is None:
        team_field.add_for_new_source(form, request.actor)
    if form.is_valid():
        with errors_on(form):
            return after_listing(request, form.connect(request.actor))
    status = 422 if form.is_bound else 200
    if form.has_error(NON_FIELD_ERRORS, "conflict"):
        # The page shows the other change, so sending the form again may replace it.
        form.data, status = {**request.POST.dict(), "seen": version}, 409
    # Any part of a URL after its host can be a secret.
    host = (
        urlsplit(totals.upstream.address).netloc
        if totals and totals.upstream and totals.upstream.transport == "http"
        else ""
    )
    context: dict[str, object] = {"form": form, "source": totals, "host": host, "server_version": version}
    if name:
        policy = policy_for(request.actor)
        context |= {"owner": policy.owners[name], "has_teams": bool(policy.teams)}
        context["is_shared"] = not request.actor.may(Right.READ, policy.owners[name].team)
        context |= {"users": removal.users(request.actor, name), "was_called": removal.was_called(name)}
        sign_ins = scoped.sign_ins(request.actor).filter(upstream__source__name=name)
        context["sign_ins"] = sign_ins.defer("held").order_by("person")
    return render(request, template, context, status=status)


def _tell(request: Visit, synced: syncing.Synced) -> None:
    if synced.needs_sign_in:
        messages.error(request, _("%(source)s needs a sign-in.") % {"source": synced.source})
    elif synced.error:
        messages.error(request, _("%(source)s is down: %(why)s") % {"source": synced.source, "why": synced.error})
    else:
        summary = import_summary(synced.names) or _("nothing has changed")
        messages.success(
            request, _("Listed the tools of %(source)s: %(news)s.") % {"source": synced.source, "news": summary}
        )
