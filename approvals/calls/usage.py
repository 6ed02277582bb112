"""How much of each limit an agent has used. It is counted from the calls themselves, so no edit can reset it."""

from collections.abc import Iterable
from decimal import Decimal

from django.db.models import Count
from django.db.models.functions import Coalesce

from approvals import clock
from approvals.engine.policy import Agent, Policy
from approvals.engine.rules import EXACT, Limit
from approvals.models import Call


def usage(policy: Policy, agent: Agent, limits: Iterable[Limit]) -> dict[Limit, Decimal]:
    return {limit: _used(policy, agent, limit) for limit in limits}


def _used(policy: Policy, agent: Agent, limit: Limit) -> Decimal:
    since, tools, total = clock.now() - limit.period, policy.catalogue.by_id, Decimal(0)
    allowed = Call.objects.filter(agent_id=agent.id, status="allowed", source=limit.source)
    # An edit can change what a call does.
    allowed = allowed.annotate(ran_as=Coalesce("hold__actions", "actions"))
    if limit.tools is not None:
        allowed = allowed.filter(tool_name__in=limit.tools)
    # A held call counts from when it was allowed, which can be long after it was made.
    parts = [
        allowed.filter(created_at__gt=since),
        allowed.filter(hold__used_at__gt=since, created_at__lte=since),
    ]
    for calls in parts:
        if limit.spec.sum is None:
            for tool_id, actions, count in calls.values_list("tool_id", "ran_as").annotate(Count("pk")):
                total += count if limit.counts(tools[tool_id], frozenset(actions.split(","))) else 0
            continue
        for tool_id, actions, asked, edited in calls.values_list("tool_id", "ran_as", "arguments", "edited_arguments"):
            if limit.counts(tools[tool_id], frozenset(actions.split(","))):
                total = EXACT.add(total, limit.amount(tools[tool_id], asked if edited is None else edited)[0])
    return total
