"""The buttons that stop things: everything, one agent, or a timed grant."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from approvals.access import scoped
from approvals.calls.holds import grants
from approvals.policy import switches
from approvals.views.access import Visit, admins, installation_admins
from approvals.views.agents.holders import Holder
from approvals.views.forms import errors_as_messages


@installation_admins
@require_POST
def stop(request: Visit) -> HttpResponse:
    with errors_as_messages(request):
        switches.set_stopped(request.actor, request.POST.get("stopped") != "no", request.POST.get("seen"))
    return _back(request, "/agents/")


@admins
@require_POST
def pause(request: Visit, name: str) -> HttpResponse:
    holder = Holder.of_page(request, "agent", name)
    with errors_as_messages(request):
        switches.set_paused(request.actor, name, request.POST.get("paused") != "no", request.POST.get("seen"))
    return _back(request, holder.url())


@admins
@require_POST
def end_grant(request: Visit, name: str, grant_id: int) -> HttpResponse:
    holder = Holder.of_page(request, "agent", name)
    grants.end_grant(
        request.actor, get_object_or_404(scoped.grants(request.actor), pk=grant_id, agent_id=holder.agent.id)
    )
    messages.success(request, _("Ended. People are asked again from the next call."))
    return redirect(holder.url())


def _back(request: Visit, otherwise: str) -> HttpResponse:
    back = request.POST.get("back", "")
    return redirect(back if back.startswith("/") and url_has_allowed_host_and_scheme(back, None) else otherwise)
