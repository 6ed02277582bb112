"""Being away until a day, with a deputy."""

from datetime import datetime, time

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from approvals.access import scoped
from approvals.models import Person
from approvals.policy import absences
from approvals.views.access import Visit, installation_admins, signed_in
from approvals.views.activity.filters import Day
from approvals.views.forms import errors_on


class AwayForm(forms.Form):
    until = Day(_("Back on"))
    until.required = True
    deputy = forms.EmailField(
        label=_("Deputy"),
        max_length=254,
        help_text=_("The email address of someone who is already an approver or has an account here."),
    )


@signed_in
def own(request: Visit) -> HttpResponse:
    return _page(request, request.user, reverse("profile"))


@installation_admins
def of_person(request: Visit, pk: int) -> HttpResponse:
    who = get_object_or_404(scoped.people(request.actor), pk=pk, is_active=True)
    return _page(request, who, reverse("person", args=[pk]))


def _page(request: Visit, who: Person, back: str) -> HttpResponse:
    if "back" in request.POST:
        absences.come_back(request.actor, who.email)
        messages.success(request, _("%(email)s is asked again.") % {"email": who.email})
        return redirect(back)
    until = who.away_until and timezone.localdate(who.away_until).isoformat()
    initial = {"until": until, "deputy": who.deputy and who.deputy.email}
    form = AwayForm(request.POST if request.method == "POST" else None, initial=initial)
    if form.is_valid():
        with errors_on(form):
            moment = datetime.combine(form.cleaned_data["until"], time(), timezone.get_current_timezone())
            absences.set_away(request.actor, who.email, moment, form.cleaned_data["deputy"])
            messages.success(request, _("Saved. It applies to calls that are already waiting too."))
            return redirect(back)
    context = {"form": form, "person": who, "back": back}
    return render(request, "people/away.html", context, status=422 if form.errors else 200)
