"""What the mail page and a target's log share: lists of deliveries, and their retry and dismiss buttons."""

from datetime import timedelta
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpResponse, HttpResponseBadRequest
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_POST

from approvals import clock
from approvals.models import Delivery
from approvals.models.channels import Target
from approvals.notifications import outbox
from approvals.views.access import Visit, admins

PAGE_SIZE = 25
LOG_LENGTH = 500
# The sweep comes every two seconds, so a message that is this late has no worker or is behind a slow server.
LATE = timedelta(seconds=30)
WATCH_FOR = timedelta(minutes=2)


def lists(request: Visit, target: Target | None) -> dict[str, Any]:
    """Of mail, if there is no target."""
    theirs, now = Delivery.objects.filter(target=target), clock.now()
    failing = outbox.undelivered().filter(target=target)
    only_failing = request.GET.get("show") == "undelivered"
    ids = list((failing if only_failing else theirs).order_by("-pk").values_list("pk", flat=True)[:LOG_LENGTH])
    page = Paginator(ids, PAGE_SIZE).get_page(request.GET.get("page"))
    columns = ("kind", "created_at", "due_at", "sent_at", "attempts", "error", "gathered", "uuid", "person__email")
    about = ("hold__call__uuid", "hold__call__tool_name", "hold__call__agent__name")
    rows = theirs.filter(pk__in=list(page)).select_related("person", "hold__call__agent").only(*columns, *about)
    return {
        "page": page,
        "rows": rows.order_by("-pk"),
        "only_failing": only_failing,
        "failing": failing.count(),
        "latest_failure": failing.order_by("-pk").only("error").first(),
        "given_up": failing.filter(due_at=None).exists(),
        "late": theirs.filter(due_at__lt=now - LATE).exists(),
        "unfolding": theirs.filter(due_at__isnull=False, created_at__gt=now - WATCH_FOR).exists(),
    }


@admins
@require_POST
def act(request: Visit, pk: int | None = None) -> HttpResponse:
    target = None if pk is None else get_object_or_404(Target, pk=pk)
    chosen = _chosen(request, target)
    if request.POST.get("action") == "retry":
        count = outbox.retry(chosen)
        text = ngettext("Trying %(count)d message again.", "Trying %(count)d messages again.", count)
        messages.success(request, text % {"count": count} if count else _("Nothing is waiting to be tried again."))
    elif request.POST.get("action") == "dismiss":
        outbox.dismiss(chosen)
        messages.success(request, _("Dismissed."))
    else:
        return HttpResponseBadRequest()
    return redirect("target", pk) if target else redirect("mail")


def _chosen(request: Visit, target: Target | None) -> QuerySet[Delivery]:
    if (one := request.POST.get("delivery")) is None:
        return outbox.undelivered().filter(target=target)
    return Delivery.objects.filter(target=target, pk=int(one) if one.isdecimal() and len(one) < 19 else 0)
