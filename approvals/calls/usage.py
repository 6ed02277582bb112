"""How much of each limit an agent has used. It is counted from the calls themselves, so no edit can reset it."""

from collections.abc import Iterable
from decimal import Decimal
from functools import reduce
from typing import Any
from weakref import WeakKeyDictionary

from django.db.models import Count, QuerySet, TextField
from django.db.models.functions import Cast, Coalesce

from approvals import clock
from approvals.engine.policy import Agent, Policy
from approvals.engine.rules import EXACT, Limit
from approvals.engine.tools import Catalogue
from approvals.models import Call

CHUNK = 500
# A restored database reuses primary keys, but never a call's id. As text it is quicker to fetch.
_NAME = Cast("uuid", TextField())
_amounts: WeakKeyDictionary[Limit, tuple[Catalogue, dict[str, Decimal]]] = WeakKeyDictionary()


def usage(policy: Policy, agent: Agent, limits: Iterable[Limit]) -> dict[Limit, Decimal]:
    return {limit: _used(policy, agent, limit) for limit in limits}


def _used(policy: Policy, agent: Agent, limit: Limit) -> Decimal:
    since, tools = clock.now() - limit.period, policy.catalogue.by_id
    allowed = Call.objects.filter(agent_id=agent.id, status="allowed", source=limit.source)
    if limit.tools is not None:
        allowed = allowed.filter(tool_name__in=limit.tools)
    # A held call counts from when it was allowed, which can be long after it was made.
    parts = [
        allowed.filter(created_at__gt=since),
        allowed.filter(hold__used_at__gt=since, created_at__lte=since),
    ]
    if limit.spec.sum is not None:
        return _sum(policy, limit, parts)
    groups = (group for part in parts for group in _ran(part).values_list("tool_id", "ran_as").annotate(Count("pk")))
    return Decimal(sum(count for tool_id, actions, count in groups if limit.counts(tools[tool_id], _split(actions))))


def _sum(policy: Policy, limit: Limit, parts: list[QuerySet[Any]]) -> Decimal:
    """The database always says which calls count. Only their amounts are remembered, since those never change."""
    tools = policy.catalogue.by_id
    catalogue, known = _amounts.get(limit, (None, {}))
    # An amount can come from a schema's default.
    known = known if catalogue is policy.catalogue else {}
    amounts: dict[str, Decimal] = {}
    for part in parts:
        unread = []
        for pk, name in part.values_list("pk", _NAME):
            if name in known:
                amounts[name] = known[name]
            else:
                unread.append(pk)
        for start in range(0, len(unread), CHUNK):
            chunk = _ran(Call.objects.filter(pk__in=unread[start : start + CHUNK]))
            columns = _NAME, "tool_id", "ran_as", Coalesce("edited_arguments", "arguments")
            for name, tool_id, actions, arguments in chunk.values_list(*columns):
                counts = limit.counts(tools[tool_id], _split(actions))
                amounts[name] = limit.amount(tools[tool_id], arguments)[0] if counts else Decimal(0)
    _amounts[limit] = policy.catalogue, amounts
    return reduce(EXACT.add, amounts.values(), Decimal(0))


def _ran(calls: QuerySet[Call]) -> QuerySet[Any]:
    """An edit can change what a call does."""
    return calls.annotate(ran_as=Coalesce("hold__actions", "actions"))


def _split(actions: str) -> frozenset[str]:
    return frozenset(actions.split(","))
