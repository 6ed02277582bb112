"""The page that an approver reaches from their mail."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from approvals.calls.voting import Ballot, VoteRefused, vote
from approvals.notifications.links import find_ask


def by_link(request: HttpRequest, token: str) -> HttpResponse:
    if (ask := find_ask(token)) is None:
        raise Http404
    error = ""
    if request.method == "POST" and request.POST.get("verdict") in ("approve", "reject"):
        ballot = Ballot(
            request.POST["verdict"] == "approve", int(request.POST.get("version", 1)), request.POST.get("comment", "")
        )
        try:
            vote(ask.person, ask.hold_id, ballot)
            return redirect(request.path)
        except VoteRefused as refusal:
            error = str(refusal)
    return render(request, "approve/page.html", {"hold": ask.hold, "error": error})
