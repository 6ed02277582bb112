"""The figures on the overview. Each is the tallies plus the newest calls that have not been added to them yet."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from itertools import accumulate
from typing import NamedTuple

from django.db.models import Max, Min, OuterRef, Q, Subquery, Sum

from approvals import clock
from approvals.audit.reading import one_view
from approvals.engine.policy import Policy
from approvals.insights import rolling
from approvals.insights.rolling import ALL_AGENTS, DAY, HOUR, QUARTER, WOULD, Seen, catch_up, floor
from approvals.models import Agent, Call, Event
from approvals.models.tallies import DecisionTally, NameTally, ToolTally, UseTally, WaitTally
from approvals.policy import snapshot

__all__ = ["catch_up", "decisions_by_day", "last_calls", "time_to_approval", "top_tools", "unknown_names", "uses"]

# With more than this waiting to be added, figures run low until the worker has caught up.
TAIL = 1000
# The reasons that go with these first decisions.
_HELD = ("approval_required", "possible_duplicate")
_ALLOWED = ("permitted", "granted", "keyboard", "observed")


class DayCount(NamedTuple):
    day: date
    allow: int
    pending: int
    deny: int


class ToolCount(NamedTuple):
    source: str
    tool_name: str
    tool_id: int
    count: int  # type: ignore[assignment]


@dataclass(frozen=True)
class UnknownName:
    # Empty unless the call gave one. Both are an agent's text.
    source: str
    name: str
    count: int
    agents: tuple[str, ...]
    last_at: datetime


@dataclass(frozen=True)
class TimeToApproval:
    median: timedelta
    p90: timedelta
    count: int


class Would(NamedTuple):
    """Calls that were allowed only because their agent was observing, by what policy said of them."""

    held: int = 0
    denied: int = 0


class Use(NamedTuple):
    tool_id: int
    actions: frozenset[str]
    reason: str
    calls: int
    # Counted from 1970.
    first_day: int
    last_day: int


def decisions_by_day(days: int, zone: tzinfo, agent_ids: Collection[int] | None = None) -> list[DayCount]:
    """Calls by their first decision, oldest day first and ending with today."""
    today = clock.now().astimezone(zone).date()
    dates = [today - timedelta(days=back) for back in range(days - 1, -2, -1)]
    edges = [floor(datetime.combine(day, time(), zone), 1) for day in dates]
    with one_view():
        stored = DecisionTally.objects.filter(
            agent_id__in=[ALL_AGENTS] if agent_ids is None else agent_ids, start__gte=edges[0]
        )
        rows = list(stored.values_list("start", "decision", "count"))
        rows += [(call.at, call.decision, 1) for call in _tail() if agent_ids is None or call.agent_id in agent_ids]
    counts = Counter[tuple[int, str]]()
    for at, decision, count in rows:
        counts[bisect_right(edges, at) - 1, decision] += count
    return [DayCount(dates[n], counts[n, "allow"], counts[n, "pending"], counts[n, "deny"]) for n in range(days)]


def observed(since: datetime, agent_ids: Collection[int]) -> dict[int, Would]:
    """By agent, from the start of the quarter of an hour of `since`."""
    start, counts = floor(since, QUARTER), Counter[tuple[int, str]]()
    with one_view():
        stored = DecisionTally.objects.filter(agent_id__in=agent_ids, start__gte=start, decision__startswith=WOULD)
        for agent_id, decision, count in stored.values_list("agent_id", "decision").annotate(Sum("count")):
            counts[agent_id, decision.removeprefix(WOULD)] = int(count)
        counts.update((c.agent_id, c.verdict or "") for c in _tail() if c.reason == "observed" and c.at >= start)
    return {pk: Would(counts[pk, "pending"], counts[pk, "deny"]) for pk in agent_ids}


def top_tools(decision: str, since: datetime, limit: int) -> list[ToolCount]:
    """The tools that most often got this first decision, counted from the start of the hour of `since`."""
    start = floor(since, HOUR)
    with one_view():
        stored = ToolTally.objects.filter(_from_hour(start), decision=decision)
        counts = Counter({tool: int(n) for tool, n in stored.values_list("tool_id").annotate(Sum("count"))})
        counts.update(c.tool_id for c in _tail() if c.tool_id and c.decision == decision and c.at >= start)
    return _most(snapshot.current().policy, counts, limit)


def top_tools_of(policy: Policy, decision: str, since: datetime, limit: int) -> list[ToolCount]:
    """As `top_tools`, for a part of policy. Its agents' calls are counted from the start of the UTC day."""
    start, ids = floor(since, DAY), [agent.id for agent in policy.agents.values()]
    with_it = Q(reason__in=_HELD) if decision == "pending" else ~Q(reason__in=[*_HELD, *_ALLOWED])
    with one_view():
        stored = UseTally.objects.filter(with_it, agent_id__in=ids, start__gte=start)
        counts = Counter({tool: int(n) for tool, n in stored.values_list("tool_id").annotate(Sum("count"))})
        newest = (call for call in _tail() if call.agent_id in ids and call.at >= start)
        counts.update(call.tool_id for call in newest if call.tool_id and call.decision == decision)
    return _most(policy, counts, limit)


def _most(policy: Policy, counts: Counter[int], limit: int) -> list[ToolCount]:
    tools = policy.catalogue.by_id
    found = (ToolCount(tools[pk].source, tools[pk].name, pk, count) for pk, count in counts.items() if pk in tools)
    return sorted(found, key=lambda tool: (-tool.count, tool.source, tool.tool_name))[:limit]


def unknown_names(policy: Policy, since: datetime, limit: int) -> list[UnknownName]:
    """The most asked for first, from the start of the UTC day of `since`. A name that has come to fit is left out."""
    start = floor(since, DAY)
    with one_view():
        stored = NameTally.objects.filter(start__gte=start).values_list("agent_id", "source", "name")
        rows = list(stored.annotate(Sum("count"), Max("last")))
        rows += [(*rolling.name_key(c)[1:], 1, c.at) for c in _tail() if c.is_unknown and c.at >= start]
    agents = {agent.id: agent for agent in policy.agents.values()}
    askers = defaultdict(list)
    for agent_id, source, name, count, last in rows:
        agent = agents.get(agent_id)
        tools = policy.matching(agent, name, source or None) if agent else []
        if agent and all(tool.state == "removed" or tool.is_fallback for tool in tools):
            askers[source, name].append((agent.name, int(count), last))
    found = []
    for (source, name), asked in askers.items():
        names, counts, times = zip(*asked, strict=True)
        last_at = datetime.fromtimestamp(max(times), UTC)
        found.append(UnknownName(source, name, sum(counts), tuple(sorted(set(names))), last_at))
    return sorted(found, key=lambda one: (-one.count, one.source, one.name))[:limit]


def time_to_approval(since: datetime) -> TimeToApproval | None:
    """From a call to its approval, for those approved from the start of the hour of `since`."""
    start = floor(since, HOUR)
    with one_view():
        stored = WaitTally.objects.filter(_from_hour(start)).values_list("seconds").annotate(Sum("count"))
        counts = Counter({seconds: int(count) for seconds, count in stored})
        newest = Event.objects.filter(pk__gt=rolling.mark().event).order_by("-pk").values("pk")[:TAIL]
        counts.update(taken for at, taken in rolling.waits(Event.objects.filter(pk__in=newest), TAIL) if at >= start)
    if not counts:
        return None
    lengths = sorted(counts)
    reached = list(accumulate(counts[seconds] for seconds in lengths))
    median, p90 = (timedelta(seconds=lengths[bisect_left(reached, reached[-1] * n / 10)]) for n in (5, 9))
    return TimeToApproval(median, p90, reached[-1])


def last_calls() -> dict[int, datetime]:
    """By agent id, for those that have made one. One query, with one step down an index for each agent."""
    latest = Call.objects.filter(agent_id=OuterRef("pk")).order_by("-created_at").values("created_at")[:1]
    return {pk: at for pk, at in Agent.objects.annotate(at=Subquery(latest)).values_list("pk", "at") if at}


def uses(agent_id: int, since: datetime) -> list[Use]:
    """What one agent tried, from the start of the UTC day of `since`. Nothing if the tallies are far behind."""
    start = floor(since, DAY)
    with one_view():
        stored = UseTally.objects.filter(agent_id=agent_id, start__gte=start)
        rows = list(
            stored.values_list("tool_id", "actions", "reason").annotate(Sum("count"), Min("start"), Max("start"))
        )
        tail = rolling.seen(Call.objects.filter(pk__gt=rolling.mark().call, agent_id=agent_id), 10 * TAIL)
    if len(tail) == 10 * TAIL:
        return []
    rows += [(c.tool_id, c.actions, c.reason, 1, c.at, c.at) for c in tail if c.tool_id and c.at >= start]
    return [
        Use(tool, frozenset(done.split(",")) - {""}, reason, int(count), first // DAY, last // DAY)
        for tool, done, reason, count, first, last in rows
    ]


def _tail() -> list[Seen]:
    return rolling.seen(Call.objects.filter(pk__gt=rolling.mark().call).order_by("-pk"), TAIL)


def _from_hour(start: int) -> Q:
    """Hours up to the next midnight, and whole days from there."""
    midnight = -(-start // DAY) * DAY
    return Q(span=HOUR, start__gte=start, start__lt=midnight) | Q(span=DAY, start__gte=midnight)
