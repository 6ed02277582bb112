"""The log of changes to policy, keys, tools and people."""

from django.http import HttpResponse
from django.shortcuts import render

from approvals.views.access import Visit, staff
from approvals.views.activity.filters import ChangeFilter

PAGE_SIZE = 30


@staff
def changes(request: Visit) -> HttpResponse:
    form = ChangeFilter(request.GET)
    events = list(form.events(form.cleaned_data["before"])[: PAGE_SIZE + 1]) if form.is_valid() else []
    context = {
        "form": form,
        "events": events[:PAGE_SIZE],
        "next": events[PAGE_SIZE - 1].pk if len(events) > PAGE_SIZE else None,
    }
    return render(request, "activity/changes.html", context, status=400 if form.errors else 200)
