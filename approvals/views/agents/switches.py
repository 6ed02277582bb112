from django.http import HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from approvals.policy import switches
from approvals.views.access import Visit, admins


@admins
@require_POST
def stop(request: Visit) -> HttpResponse:
    switches.set_stopped(request.user.email, request.POST.get("stopped") != "no")
    return redirect("agents")
