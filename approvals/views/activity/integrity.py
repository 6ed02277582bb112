"""The sealed trail: how its last verification went, and its head."""

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _

from approvals.audit import checking, naming
from approvals.audit.verifying import Fault
from approvals.views.access import Visit, installation_trial
from approvals.views.overview.attention import worker_is_silent

FAULTS = {
    "altered": _("It differs from what was sealed."),
    "removed": _("It was sealed, and is now missing."),
    "inserted": _("It was put among sealed records afterwards."),
    "disagrees": _("Its state is not what its events say."),
    "forged": _("No known key signed it. If the secret key was changed, set TOOLCONTROL_OLD_SECRET_KEYS."),
    "unchained": _("The seals before it are missing."),
    "cut_off": _("The trail ends before the head that was given."),
    "replaced": _("It differs from the head that was given."),
}
_DISAGREEMENTS = {
    "status": _("Its status is not what its story says."),
    "outcome": _("Its outcome is not the one that was reported."),
    "edited_arguments": _("Its edited arguments are not those that an approver gave."),
}


# Verifying changes nothing that the trail records, and it is an auditor's job.
@installation_trial
def integrity(request: Visit) -> HttpResponse:
    if request.method == "POST":
        checking.request_check(request.actor)
        return redirect("integrity")
    status = checking.status(request.actor)
    faults = naming.name_all(status.report.faults if status.report else [])
    context = {
        "status": status,
        "faults": [(named, _sentence(named.fault)) for named in faults],
        "no_worker": status.running and worker_is_silent(),
    }
    return render(request, "activity/integrity.html#state" if request.htmx else "activity/integrity.html", context)


def _sentence(fault: Fault) -> str:
    return str(_DISAGREEMENTS.get(fault.column, FAULTS[fault.code]))
