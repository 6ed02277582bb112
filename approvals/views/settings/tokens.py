"""Tokens for the admin API."""

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import F
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from approvals.access import scoped
from approvals.access.actors import Right
from approvals.policy import tokens
from approvals.views import team_field
from approvals.views.access import Visit, admins, staff
from approvals.views.agents.keys import KeyForm
from approvals.views.forms import NameField, errors_on

PAGE_SIZE = 50


class TokenForm(KeyForm):
    name = NameField(help_text=_("The log of changes names the token by this, such as deploy."))
    read_only = forms.BooleanField(label=_("Read only: it can export, plan and follow the trail"), required=False)
    field_order = ["name", "days"]


@staff
def listing(request: Visit) -> HttpResponse:
    actor, form = request.actor, TokenForm(request.POST if request.method == "POST" else None, initial={"days": 90})
    team_field.add_to(form, actor)
    if "team" in form.fields:
        form.fields["team"].help_text = _("A team's token reaches only what that team's admins can.")
    context: dict[str, object] = {"form": form}
    if form.is_valid():
        data = form.cleaned_data
        with errors_on(form):
            # Shown in this answer alone: a redirect would have to store it in the session.
            secret = tokens.create(
                actor,
                data["name"],
                team=team_field.chosen(form, actor),
                read_only=data["read_only"],
                expires_at=form.expires_at(),
            )
            example = f"TOOLCONTROL_TOKEN={secret} toolcontrol-client policy export --url {settings.BASE_URL}"
            context |= {"secret": secret, "example": example}
    found = scoped.tokens(actor).order_by(F("revoked_at").desc(nulls_first=True), "-pk")
    page = Paginator(found, PAGE_SIZE).get_page(request.GET.get("page"))
    context |= {"page": page, "rows": [(row, actor.may(Right.ADMINISTER, row.team)) for row in page]}
    return render(request, "settings/tokens.html", context, status=422 if form.errors else 200)


@admins
@require_POST
def revoke(request: Visit, pk: int) -> HttpResponse:
    token = get_object_or_404(scoped.tokens(request.actor), pk=pk)
    tokens.revoke(request.actor, token)
    messages.success(request, _("%(key)s no longer works.") % {"key": token.name})
    return redirect("tokens")
