"""Changes to policy that wait, or waited, for a second person."""

from uuid import UUID

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe

from approvals.access.actors import Forbidden, Right
from approvals.errors import Refused
from approvals.insights.change_preview import Preview
from approvals.models import ChangeRequest
from approvals.policy import change_requests, second_person, versions
from approvals.policy.attempts import MAX_COMMENT
from approvals.views.access import Visit, signed_in, staff
from approvals.views.agents import previews
from approvals.views.forms import errors_on

PAGE_SIZE = 30


class AnswerForm(forms.Form):
    verdict = forms.ChoiceField(choices=[(each, each) for each in ("approve", "reject", "withdraw")])
    comment = forms.CharField(required=False, max_length=MAX_COMMENT)
    seen = forms.IntegerField()


@staff
@require_safe
def listing(request: Visit) -> HttpResponse:
    page = Paginator(change_requests.visible(request.actor).defer("steps"), PAGE_SIZE).get_page(request.GET.get("page"))
    return render(request, "inbox/changes.html", {"page": page})


@signed_in
def one(request: Visit, uuid: UUID) -> HttpResponseBase:
    actor, asked = request.actor, get_object_or_404(change_requests.visible(request.actor), uuid=uuid)
    may = {"withdraw": actor.is_person(asked.sponsor)}
    may["approve"] = may["reject"] = second_person.may_decide(actor, asked)
    form = AnswerForm(request.POST if "verdict" in request.POST else None)
    if form.is_valid():
        if not may[form.cleaned_data["verdict"]]:
            raise Forbidden
        with errors_on(form):
            _answer(request, asked, **form.cleaned_data)
            return redirect("change-request", uuid)
        asked.refresh_from_db()
    # Read first, so that it is never newer than what the page shows.
    seen, preview, obstacle = versions.latest_number(), None, ""
    if asked.is_waiting and all(actor.may(Right.READ, team) for team in asked.teams):
        try:
            preview = Preview(lambda dry_run: change_requests.preview(actor, asked))
        except Refused as error:
            obstacle = str(error)
    if "preview" in request.POST:
        if preview is None:
            return previews.refusal_response(obstacle or _("This request is no longer open."))
        return previews.replay_response(preview.tried.before, preview.tried.after)
    steps = change_requests.steps_of(asked)
    context = previews.paged(steps, request.GET.get("page")) | {
        "asked": asked,
        "form": form,
        "typed": request.POST.get("comment", ""),
        "seen": seen,
        "obstacle": obstacle,
        "effects": preview and preview.effects,
        "warnings": preview and preview.tried.warnings,
        "replays": preview and steps[0].kind != "person",
        "may": may,
        "max_comment": MAX_COMMENT,
    }
    return render(request, "inbox/change.html", context, status=409 if form.errors else 200)


def _answer(request: Visit, asked: ChangeRequest, verdict: str, comment: str, seen: int) -> None:
    if verdict == "approve":
        change_requests.approve(request.actor, asked, seen, comment)
        messages.success(request, _("Approved. It applies from the next call."))
    elif verdict == "reject":
        change_requests.reject(request.actor, asked, comment)
    else:
        change_requests.withdraw(request.actor, asked)
