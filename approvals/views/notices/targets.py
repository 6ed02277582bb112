"""Chat channels and webhooks."""

from django.contrib import messages
from django.db.models import Count, OuterRef, QuerySet, Subquery
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone, translation
from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST, require_safe

from approvals.access import scoped
from approvals.models.channels import Target
from approvals.notifications import outbox, targets, testing
from approvals.views.access import Visit, admins, staff
from approvals.views.forms import errors_on
from approvals.views.notices import deliveries
from approvals.views.notices.forms import ChatForm, WebhookForm


@staff
@require_safe
def listing(request: Visit) -> HttpResponse:
    sent = scoped.deliveries(request.actor).filter(target=OuterRef("pk"), sent_at__isnull=False).order_by("-sent_at")
    failing = dict(outbox.undelivered(scoped.deliveries(request.actor)).values_list("target").annotate(Count("pk")))
    found = _shown(request).annotate(last_sent=Subquery(sent.values("sent_at")[:1])).order_by("name")
    rows = {kind: [(each, failing.get(each.pk)) for each in found if each.kind == kind] for kind in Target.Kind.values}
    return render(request, "notices/list.html", rows)


@admins
@sensitive_post_parameters("url")
def new_chat(request: Visit) -> HttpResponse:
    initial = {"language": translation.get_language(), "time_zone": timezone.get_current_timezone_name()}
    form = ChatForm(request.actor, request.POST if request.method == "POST" else None, initial=initial)
    if form.is_valid():
        with errors_on(form):
            target = targets.add_chat(request.actor, **form.cleaned_data)
            messages.success(request, _("Added. Send a test to see that it works."))
            return redirect("target", target.pk)
    context = {"form": form, "title": _("Add a chat channel")}
    return render(request, "notices/new.html", context, status=422 if form.errors else 200)


@admins
@sensitive_post_parameters("url")
def new_webhook(request: Visit) -> HttpResponse:
    form = WebhookForm(request.actor, request.POST if request.method == "POST" else None)
    if form.is_valid():
        with errors_on(form):
            secret = targets.add_webhook(request.actor, **form.cleaned_data)
            target = get_object_or_404(_shown(request), name=form.cleaned_data["name"])
            # Not a redirect, which would need the secret kept in the session.
            return render(request, "notices/secret.html", {"target": target, "secret": secret})
    context = {"form": form, "title": _("Add a webhook")}
    return render(request, "notices/new.html", context, status=422 if form.errors else 200)


@staff
@require_safe
def log(request: Visit, pk: int) -> HttpResponse:
    target = get_object_or_404(_shown(request), pk=pk)
    request.owner = target.owner
    return render(request, "notices/target.html", {"target": target, **deliveries.lists(request, target)})


@admins
@require_POST
def test(request: Visit, pk: int) -> HttpResponse:
    testing.send_test(request.actor, get_object_or_404(_shown(request), pk=pk))
    messages.success(request, _("A test is on its way."))
    return redirect("target", pk)


@admins
@require_POST
def remove(request: Visit, pk: int) -> HttpResponse:
    target = get_object_or_404(_shown(request), pk=pk)
    targets.remove(request.actor, target)
    messages.success(request, _("Removed %(name)s.") % {"name": target.name})
    return redirect("notices")


def _shown(request: Visit) -> QuerySet[Target]:
    return scoped.targets(request.actor).defer("credentials").select_related("group")
