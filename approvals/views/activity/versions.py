"""Policy's versions: what each changed, and going back to one."""

from contextlib import suppress
from functools import partial

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe

from approvals.access import scoped
from approvals.errors import Conflict
from approvals.formats.text import shorten
from approvals.insights.change_preview import Preview
from approvals.policy import rollback, versions
from approvals.views.access import Visit, admins, staff
from approvals.views.agents import previews
from approvals.views.forms import errors_as_messages

PAGE_SIZE = 30
NAMED = 3


@staff
@require_safe
def listing(request: Visit) -> HttpResponse:
    page = Paginator(scoped.versions(request.actor).order_by("-number"), PAGE_SIZE).get_page(request.GET.get("page"))
    shown = versions.as_seen_by(request.actor, list(page))
    changed = versions.names_changed([row.number for row in shown], scoped.version_entries(request.actor))
    rows = [(row, _some(changed[row.number])) for row in shown]
    return render(request, "activity/versions.html", {"page": page, "rows": rows})


@staff
@require_safe
def version(request: Visit, number: int) -> HttpResponse:
    [row] = versions.as_seen_by(request.actor, [get_object_or_404(scoped.versions(request.actor), number=number)])
    steps = versions.steps_of(number, scoped.version_entries(request.actor))
    context = {"version": row, "is_newest": not scoped.versions(request.actor).filter(number__gt=number).exists()}
    return render(request, "activity/version.html", context | previews.paged(steps, request.GET.get("page")))


@admins
def restore(request: Visit, number: int) -> HttpResponseBase:
    get_object_or_404(scoped.versions(request.actor), number=number)
    confirmed, comment = "confirm" in request.POST, request.POST.get("comment", "").strip()
    with errors_as_messages(request):
        preview = Preview(partial(rollback.restore, request.actor, number))
        if "preview" in request.POST:
            return previews.replay_response(preview.tried.before, preview.tried.after)
        if confirmed:
            with suppress(Conflict):
                preview.apply(request.POST.get("plan", ""), comment)
                messages.success(request, _("Version %(number)d is restored.") % {"number": number})
                return redirect("versions")
        context = {"number": number, "plan": preview.version, "moved": confirmed, "comment": comment}
        context |= previews.described(preview)
        return render(request, "activity/restore.html", context, status=409 if confirmed else 200)
    return redirect("version", number)


def _some(names: list[str]) -> str:
    more = [_("and %(count)s more") % {"count": len(names) - NAMED}] if len(names) > NAMED else []
    return " ".join([shorten(", ".join(name or _("Settings") for name in names[:NAMED]), 200), *more])
