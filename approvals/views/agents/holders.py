"""An agent or a role, with the addresses of its pages."""

from datetime import timedelta
from functools import wraps
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext as _

from approvals import clock, labels
from approvals.insights import advice, tallies
from approvals.policy import history, holders, switches
from approvals.views.access import View, Visit


class Holder(holders.Holder):
    @classmethod
    def of_page(cls, request: Visit, kind: str, name: str) -> "Holder":
        holder = cls.find(request.actor, kind, name)
        request.owner = holder.own.team
        return holder

    def url(self, page: str = "") -> str:
        return reverse(f"{self.kind}-{page}" if page else self.kind, args=[self.name])

    @property
    def pause_version(self) -> str:
        return switches.pause_version(self.name)

    def would(self) -> tallies.Would:
        return tallies.observed(clock.now() - timedelta(days=advice.DAYS), [self.agent.id])[self.agent.id]


def telling_if_retired(view: View) -> View:
    """Links in the records and pages left open outlive an agent or a role, and lead to its list with the reason."""

    @wraps(view)
    def telling(request: Visit, **options: Any) -> HttpResponseBase:
        try:
            return view(request, **options)
        except holders.NoHolder as missing:
            event = missing.name.isprintable() and history.retirement(request.actor, missing.kind, missing.name)
            if not event:
                raise Http404 from None
            if missing.kind == "role":
                text = _("%(actor)s deleted the role %(name)s, with its permissions, rules and limits.")
            else:
                text = _("%(actor)s archived the agent %(name)s.")
            text %= {"actor": labels.actor(event.actor), "name": missing.name}
            messages.warning(request, f"{text} {_('Nothing was saved.')}" if request.method == "POST" else text)
            return redirect(f"{missing.kind}s")

    return telling
