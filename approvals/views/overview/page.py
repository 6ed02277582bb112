"""The first page."""

from datetime import datetime, time
from functools import partial

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_safe

from approvals.access import scoped
from approvals.engine.policy import Policy
from approvals.insights import advice, tallies
from approvals.policy.reading import policy_for
from approvals.views.access import Visit, signed_in, staff
from approvals.views.agents.advice import headline
from approvals.views.frame import Frame
from approvals.views.overview import attention
from approvals.views.overview.chart import Chart
from approvals.views.overview.checklist import Checklist, has_had_a_call

PERIODS, DEFAULT_DAYS = (7, 14, 30), 14
TOP = 5


@signed_in
@require_safe
def overview(request: Visit) -> HttpResponse:
    frame = Frame(request)
    if not frame.is_staff:
        return redirect("inbox")
    actor, policy = request.actor, policy_for(request.actor)
    context: dict[str, object] = {"frame": frame, "attention": attention.items(actor, policy, frame)}
    if not has_had_a_call(actor):
        return render(request, "overview/start.html", context | {"checklist": Checklist(actor, policy)})
    days = next((period for period in PERIODS if str(period) == request.GET.get("days")), DEFAULT_DAYS)
    zone = timezone.get_current_timezone()
    own = None if frame.sees_all else list(scoped.agents(actor).values_list("pk", flat=True))
    by_day = tallies.decisions_by_day(days, zone, own)
    since = datetime.combine(by_day[0].day, time(), zone)
    top_tools = tallies.top_tools if frame.sees_all else partial(tallies.top_tools_of, policy)
    context |= {
        "days": days,
        "periods": PERIODS,
        "since": by_day[0].day.isoformat(),
        "chart": Chart(by_day),
        "observed": _observed(policy, since),
        # It is not tallied by agent.
        "wait": tallies.time_to_approval(since) if frame.sees_all else None,
        "denied": top_tools("deny", since, TOP),
        "held": top_tools("pending", since, TOP),
        "advice": [(finding, headline(finding)) for finding in advice.top_findings(actor, TOP)],
    }
    return render(request, "overview/page.html", context)


def _observed(policy: Policy, since: datetime) -> tallies.Would:
    each = tallies.observed(since, [agent.id for agent in policy.agents.values()]).values()
    return tallies.Would(sum(would.held for would in each), sum(would.denied for would in each))


@staff
@require_safe
def first_call(request: Visit) -> HttpResponse:
    """Polled by the checklist. htmx leaves the page alone on a 204."""
    call = scoped.calls(request.actor).select_related("agent").order_by("pk").first()
    return render(request, "overview/arrived.html", {"call": call}) if call else HttpResponse(status=204)
