"""Puts recorded calls to the engine under two policies, and reports where they differ. It writes nothing."""

import time
from collections import deque
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import lru_cache, partial
from typing import NamedTuple
from uuid import UUID

from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast

from approvals import clock
from approvals.audit.reading import newest
from approvals.engine.policy import Agent, Policy
from approvals.engine.verdicts import ToolCall
from approvals.formats import codec
from approvals.insights.impact import Example, Impact, Outcome
from approvals.insights.simulation import Recorded, Simulation, tool_terms
from approvals.models import Call
from approvals.models.fields import STORED_DEPTH

SLICE = 2000
_parse = partial(codec.loads, max_depth=STORED_DEPTH)
# JSON is fetched as text, and parsed only for a call that has to be judged.
_COLUMNS: tuple[str | Cast, ...] = (
    *("pk", "created_at", "tool_name", "source", "on_behalf_of", "reason", "status", "run", "can_prompt"),
    *(Cast(column, TextField()) for column in ("uuid", "arguments", "context", "edited_arguments")),
)


class _Row(NamedTuple):
    pk: int
    at: datetime
    name: str
    source: str
    on_behalf_of: str
    reason: str
    status: str
    run: str | None
    can_prompt: bool | None
    uuid: str
    arguments: str
    context: str
    edited: str | None

    def recorded(self) -> Recorded:
        arguments, context = _parse(self.arguments), {} if self.context == "{}" else _parse(self.context)
        problem = "" if isinstance(arguments, dict) else "the arguments were not a JSON object"
        call = ToolCall(
            self.name, {} if problem else arguments, self.source or None, context, self.on_behalf_of, problem
        )
        call.can_prompt = bool(self.can_prompt)
        call.run = self.run or ""
        at, edited = clock.to_microseconds(self.at), _parse(self.edited) if self.edited else None
        has_secrets = "[hidden:" in self.arguments or "[hidden:" in self.context
        return Recorded(call, at, self.reason, self.status, has_secrets, edited, self.pk)


class Replay:
    """Runs in slices, an agent at a time, so that a page can show progress."""

    def __init__(self, before: Policy, after: Policy, since: datetime | None = None) -> None:
        self._policies, self._since, self._last_call = (before, after), since, newest().call
        self._ids = {agent.name: agent.id for policy in (after, before) for agent in policy.agents.values()}
        affected = affected_agents(before, after)
        self.impact = Impact(affected, self._calls(affected, since).count())
        # Comparing what they are answered would show nothing, so these are compared by what policy says.
        self.impact.observing = [name for name in affected if _observes(before, name) and _observes(after, name)]
        self._agents_left = deque(affected)
        self._start_agent()

    @property
    def done(self) -> bool:
        return not self._agents_left

    def advance(self, seconds: float) -> None:
        """Works for about that long, and always gets somewhere."""
        deadline = time.monotonic() + seconds
        while not self.done:
            self._read_slice()
            if time.monotonic() >= deadline:
                break

    def _start_agent(self) -> None:
        name = "" if self.done else self._agents_left[0]
        with_mode = name not in self.impact.observing
        self._sides = [Simulation(policy, name, with_mode=with_mode) for policy in self._policies]
        limits = [limit for side in self._sides for limit in side.limits]
        self._remembering = {source for side in self._sides for source in side.remembering}
        # Calls from before the period have used up part of the limits.
        self._from = self._since and self._since - max((limit.period for limit in limits), default=timedelta(0))
        self._last_read = 0
        self._alike = lru_cache(4096)(lambda *name: self._sides[0].terms(*name) == self._sides[1].terms(*name))

    def _calls(self, agents: list[str], since: datetime | None) -> QuerySet[Call]:
        calls = Call.objects.filter(agent_id__in=[self._ids[name] for name in agents], pk__lte=self._last_call)
        return calls.filter(created_at__gte=since) if since else calls

    def _read_slice(self) -> None:
        agent, read = self._agents_left[0], 0
        calls = self._calls([agent], self._from)
        if self._from and self._last_read:
            calls = calls.exclude(created_at=self._from, pk__lte=self._last_read)
        for row in calls.order_by("created_at", "pk").values_list(*_COLUMNS)[:SLICE].iterator(200):
            self._compare(agent, _Row._make(row))
            self._last_read, self._from, read = row[0], row[1], read + 1
        if read < SLICE:
            self._agents_left.popleft()
            self._start_agent()

    def _compare(self, agent: str, row: _Row) -> None:
        at, name, source = row.at, row.name, row.source
        in_period = self._since is None or at >= self._since
        self.impact.read += in_period
        alike = self._alike(name, source or None)
        if alike and source not in self._remembering:
            return
        recorded, sides = row.recorded(), self._sides
        before, after = verdicts = [side.judge(recorded) for side in sides]
        if not in_period or (alike and before.decision == after.decision):
            return
        if doubt := sides[0].doubt(recorded, before) or sides[1].doubt(recorded, after):
            self.impact.add_doubt(str(UUID(row.uuid)), agent, source, name, doubt)
        elif before.decision != after.decision:
            outcomes = (Outcome(verdict.decision, verdict.reason, verdict.notes) for verdict in verdicts)
            self.impact.add_change(Example(str(UUID(row.uuid)), at, agent, source, name, *outcomes))


def replay(
    before: Policy, after: Policy, since: datetime | None = None, progress: Callable[[int, int], None] | None = None
) -> Impact:
    """All at once. `progress` is given the calls read and their total, about once a second."""
    running = Replay(before, after, since)
    while not running.done:
        running.advance(1)
        if progress:
            progress(running.impact.read, running.impact.total)
    return running.impact


def newest_calls(agent_id: int, last_call: int, most: int, most_characters: int) -> list[Recorded]:
    """Oldest first."""
    calls = Call.objects.filter(agent_id=agent_id, pk__lte=last_call).order_by("-created_at", "-pk")
    found = []
    for row in map(_Row._make, calls.values_list(*_COLUMNS)[:most].iterator(200)):
        if (most_characters := most_characters - len(row.arguments) - len(row.context)) < 0:
            break
        found.append(row.recorded())
    return found[::-1]


def affected_agents(before: Policy, after: Policy) -> list[str]:
    names = sorted({*before.agents, *after.agents})
    if before.groups != after.groups:
        return names
    sources = {*before.catalogue.by_source, *after.catalogue.by_source}
    changed = {source for source in sources if _source_terms(before, source) != _source_terms(after, source)}
    return [
        name
        for name in names
        if _agent_terms(before.agents.get(name)) != _agent_terms(after.agents.get(name))
        or not changed.isdisjoint(after.agents[name].sources)
    ]


def _observes(policy: Policy, name: str) -> bool:
    return name in policy.agents and policy.agents[name].observing


def _agent_terms(agent: Agent | None) -> list[object]:
    holders = (agent.own, *agent.roles) if agent else ()
    return [(holder.spec_text, holder.team and agent and _shares(agent, holder.team)) for holder in holders]


def _shares(agent: Agent, team: str) -> dict[str, frozenset[str]]:
    return {source: ceiling for source, owner in agent.owners.items() if (ceiling := owner.ceiling(team))}


def _source_terms(policy: Policy, source: str) -> object:
    return sorted(tool_terms(tool) for tool in policy.catalogue.by_source.get(source, {}).values())
