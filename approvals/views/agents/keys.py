"""An agent's keys."""

from datetime import datetime, timedelta

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from approvals import clock, labels
from approvals.access import scoped
from approvals.policy.keys import create_key, revoke_key
from approvals.views.access import Visit, admins, staff
from approvals.views.agents.holders import Holder
from approvals.views.agents.snippets import first_call
from approvals.views.forms import errors_on


class KeyForm(forms.Form):
    days = forms.TypedChoiceField(
        label=_("Expires"),
        coerce=int,
        required=False,
        choices=lambda: [
            ("", _("Never expires")),
            *(
                (days, _("Expires in %(time)s") % {"time": labels.length_of_time(f"{days}d")})
                for days in (1, 7, 30, 90, 365)
            ),
        ],
    )

    def expires_at(self) -> datetime | None:
        days = self.cleaned_data["days"]
        return clock.now() + timedelta(days) if days else None


@staff
def keys(request: Visit, name: str) -> HttpResponse:
    holder, form = (
        Holder.of_page(request, "agent", name),
        KeyForm(request.POST if request.method == "POST" else None),
    )
    context: dict[str, object] = {"holder": holder, "form": form}
    if form.is_valid():
        with errors_on(form):
            # Shown in this answer alone: a redirect would have to store it in the session.
            key = create_key(request.actor, name, form.expires_at())
            context |= {"key": key, "snippet": first_call(holder, key)}
    rows = sorted(
        scoped.keys(request.actor).filter(agent_id=holder.agent.id).order_by("-pk"), key=lambda row: row.state != "live"
    )
    return render(request, "agents/keys.html", context | {"keys": rows}, status=422 if form.errors else 200)


@admins
@require_POST
def revoke(request: Visit, name: str, key_id: int) -> HttpResponse:
    holder = Holder.of_page(request, "agent", name)
    key = revoke_key(
        request.actor, get_object_or_404(scoped.keys(request.actor), pk=key_id, agent_id=holder.agent.id).prefix
    )
    messages.success(request, _("%(key)s no longer works.") % {"key": key.prefix})
    return redirect(holder.url("keys"))
