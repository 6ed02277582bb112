"""Works out one agent's findings from its permissions and its use of them."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from functools import lru_cache

from django.db.models import Q, QuerySet

from approvals import clock, models
from approvals.catalogue.outside_text import reads_only_the_web
from approvals.engine.actions import ACTIONS, READ_ONLY, in_order
from approvals.engine.decide import decide
from approvals.engine.facts import WITHOUT_LIMITS
from approvals.engine.policy import Agent, Permissions, Policy
from approvals.engine.tools import Catalogue, Tool
from approvals.engine.verdicts import ToolCall
from approvals.engine.visibility import refusing_formats, usable_actions
from approvals.formats import codec
from approvals.formats.text import shorten
from approvals.insights import costs, findings, proposals, tallies
from approvals.insights.findings import Finding
from approvals.insights.fixes import Fix
from approvals.insights.leaks import find_leak
from approvals.insights.lookalikes import Candidate, find_lookalikes
from approvals.upstreams import store

# Before the absence of a call means anything.
MIN_CALLS, MIN_DAYS = 20, 3
MIN_APPROVALS = 5
MIN_INVALID, MIN_INVALID_SHARE = 5, 0.2
# The newest calls to one tool that are read in full, and the most tools that they are read for.
SAMPLE, SAMPLED_TOOLS = 100, 5
MAX_PAIRS = 20
# A tenth of a usual context window.
LARGE_LISTING_TOKENS = 20_000


class Study:
    def __init__(self, policy: Policy, agent: Agent, days: int) -> None:
        self.policy = replace(policy, stopped=False)
        self.agent = replace(agent, paused=False) if agent.paused else agent
        self.since = clock.now() - timedelta(days=days)
        self.tools = costs.listed_tools(policy, self.agent)
        self.uses = tallies.uses(agent.id, self.since)
        self.calls = sum(use.calls for use in self.uses)
        # From the first day with a call to the last: an agent that has stood idle since proves nothing more.
        active = [day for use in self.uses for day in (use.first_day, use.last_day)]
        self.days = max(active) - min(active) + 1 if active else 0

    def findings(self) -> Iterator[Finding]:
        yield from self._can_leak()
        yield from self._open_ended()
        yield from self._over_budget()
        yield from self._large_listing()
        yield from self._lookalikes()
        yield from self._always_approved()
        yield from self._bad_arguments()
        if self.calls >= MIN_CALLS and self.days >= MIN_DAYS:
            settled = self._settled_tools()
            yield from self._only_reads(settled)
            yield from self._unused(settled)

    def _can_leak(self) -> Iterator[Finding]:
        if not any(tool.untrusted for tool in self.tools):
            return
        public = [tool.id for tool in self.tools if reads_only_the_web(tool.definition)]
        newest = models.Call.objects.filter(agent=self.agent.id).order_by("-created_at").values_list("run", flat=True)
        runs = list(newest[:SAMPLE])
        if leak := find_leak(self.agent, self.tools, public, any(runs) if runs else None):
            yield leak

    def _open_ended(self) -> Iterator[Finding]:
        takes = _open_ends(self.policy.catalogue)
        for tool in (tool for tool in self.tools if tool.id in takes):
            access = self.agent.access(tool.source, tool.name)
            free = [
                actions
                for actions in tool.actions.possibilities()
                if all(access.settings[action].effect == "allow" for action in actions)
                and not any(rule.applies(actions) for rule in access.rules)
                # Parsing the statement already confines it.
                and not (tool.actions.is_parsed and actions == READ_ONLY)
            ]
            if actions := in_order(action for each in free for action in each):
                # Asking would close a tool that runs at the provider, which is not what the advice says.
                fix = Fix(tool.source, (tool.name,), dict.fromkeys(actions, "ask"))
                yield findings.OpenEnded(
                    agent=self.agent.name,
                    source=tool.source,
                    tool=tool.name,
                    takes=takes[tool.id],
                    actions=actions,
                    fix=None if tool.definition.provider_run else fix,
                )

    def _over_budget(self) -> Iterator[Finding]:
        cost = costs.context_cost(self.policy, self.agent)
        if cost.budget and cost.over_budget:
            yield findings.OverBudget(agent=self.agent.name, tokens=cost.tokens, budget=cost.budget)

    def _large_listing(self) -> Iterator[Finding]:
        cost = costs.context_cost(self.policy, self.agent)
        refused = bool(refusing_formats(self.policy, self.agent))
        if cost.is_searched or not (refused or cost.tokens > LARGE_LISTING_TOKENS):
            return
        uses_gateway = not store.all_stored().keys().isdisjoint(part.source for part in cost.sources)
        yield findings.LargeListing(
            agent=self.agent.name,
            count=cost.tools,
            tokens=cost.tokens,
            refused=refused,
            fix=Fix(search=True) if uses_gateway else None,
        )

    def _lookalikes(self) -> Iterator[Finding]:
        if pairs := _pairs(tuple(self.tools)):
            yield findings.Lookalikes(agent=self.agent.name, pairs=pairs[:MAX_PAIRS], count=len(pairs))

    def _only_reads(self, settled: list[Tool]) -> Iterator[Finding]:
        deleting = [tool for tool in self.tools if "delete" in usable_actions(self.agent, tool)]
        # A call with no actions on record may have been anything that its tool can do.
        known = self.policy.catalogue.by_id
        tried = (use.actions or set(known[use.tool_id].actions.flat) for use in self.uses if use.tool_id in known)
        if deleting and set(deleting) <= set(settled) and all(actions <= READ_ONLY for actions in tried):
            yield findings.OnlyReads(
                agent=self.agent.name,
                calls=self.calls,
                days=self.days,
                tools=tuple((tool.source, tool.name) for tool in deleting),
                fix=Fix(never=("delete",)),
            )

    def _unused(self, settled: list[Tool]) -> Iterator[Finding]:
        tried = {use.tool_id for use in self.uses}
        # A tool that runs at the provider is used without any call coming here.
        idle = [tool for tool in settled if tool.id not in tried and not tool.definition.provider_run]
        for source in sorted({tool.source for tool in idle}):
            tools = sorted((tool for tool in idle if tool.source == source), key=lambda tool: tool.name)
            names = tuple(tool.name for tool in tools)
            yield findings.Unused(
                agent=self.agent.name,
                source=source,
                calls=self.calls,
                days=self.days,
                tools=names,
                tokens=sum(tool.tokens for tool in tools),
                fix=Fix(source, names, dict.fromkeys(ACTIONS, "deny")),
            )

    def _always_approved(self) -> Iterator[Finding]:
        for tool, _ in self._most("approval_required", MIN_APPROVALS):
            holds = models.Hold.objects.filter(
                decided_at__gte=self.since, call__agent=self.agent.id, call__tool=tool.id
            )
            if holds.filter(Q(call__status="rejected") | Q(votes__edited=True)).exists():
                continue
            approved = [hold.call for hold in holds.select_related("call").order_by("-decided_at")[:SAMPLE]]
            calls = [ToolCall(tool.name, c.arguments, tool.source, c.context, c.on_behalf_of) for c in approved]
            verdicts = [decide(self.policy, self.agent, call, WITHOUT_LIMITS) for call in calls]
            held = [call for call, verdict in zip(calls, verdicts, strict=True) if verdict.decision == "pending"]
            if len(held) >= MIN_APPROVALS:
                yield findings.AlwaysApproved(
                    agent=self.agent.name,
                    source=tool.source,
                    tool=tool.name,
                    calls=len(held),
                    days=abs((approved[0].created_at.date() - approved[-1].created_at.date()).days) + 1,
                    fix=proposals.propose(self.policy, self.agent, tool, held),
                )

    def _bad_arguments(self) -> Iterator[Finding]:
        for tool, invalid in self._most("invalid_arguments", MIN_INVALID):
            calls = sum(use.calls for use in self.uses if use.tool_id == tool.id)
            if invalid >= MIN_INVALID_SHARE * calls:
                stored = self._calls_to(tool).filter(reason="invalid_arguments").values_list("notes", flat=True)
                problems = Counter(note["values"]["problem"] for notes in stored[:SAMPLE] for note in notes)
                yield findings.BadArguments(
                    agent=self.agent.name,
                    source=tool.source,
                    tool=tool.name,
                    calls=calls,
                    days=self.days,
                    invalid=invalid,
                    problem=shorten(max(problems, key=problems.__getitem__, default=""), 300),
                )

    def _most(self, reason: str, least: int) -> list[tuple[Tool, int]]:
        counts = Counter[int]()
        for use in self.uses:
            counts[use.tool_id] += use.calls if use.reason == reason else 0
        often = [(tool, counts[tool.id]) for tool in self.tools if counts[tool.id] >= least]
        return sorted(often, key=lambda pair: -pair[1])[:SAMPLED_TOOLS]

    def _calls_to(self, tool: Tool) -> QuerySet[models.Call]:
        calls = models.Call.objects.filter(agent=self.agent.id, tool=tool.id, created_at__gte=self.since)
        return calls.order_by("-created_at")

    def _settled_tools(self) -> list[Tool]:
        """Leaves out what the agent was given too lately to have used."""
        agent, lately = self.agent, clock.now() - timedelta(days=MIN_DAYS)
        own, roles = agent.own, dict(agent.all_roles)
        edits = Q(kind="agent.changed", subject=agent.name) | Q(kind="role.changed")
        for event in models.Event.objects.filter(edits, call=None, created_at__gt=lately).order_by("-pk"):
            was = Permissions(event.kind.partition(".")[0], event.subject, codec.dumps(event.detail["before"]))
            if was.kind == "agent":
                own = was
            else:
                roles[was.name] = was
        # A role that it had then may have been deleted since.
        had = replace(agent, own=own, all_roles=defaultdict(lambda: Permissions("role", "", "{}"), roles))
        born = models.Agent.objects.values_list("created_at", flat=True).get(pk=agent.id)
        new = set(models.Tool.objects.filter(updated_at__gt=max(lately, born)).values_list("pk", flat=True))
        old = (tool for tool in self.tools if tool.id not in new)
        return [tool for tool in old if usable_actions(agent, tool) <= usable_actions(had, tool)]


@lru_cache(maxsize=1)
def _open_ends(catalogue: Catalogue) -> dict[int, str]:
    suggestions = models.Tool.objects.filter(state=models.Tool.State.REVIEWED).values_list("pk", "suggestion")
    return {pk: takes for pk, suggestion in suggestions if (takes := suggestion["open_ended"])}


@lru_cache(maxsize=256)
def _pairs(tools: tuple[Tool, ...]) -> tuple[findings.Pair, ...]:
    candidates = [Candidate(t.id, t.source, t.name, t.definition.description, frozenset(t.actions.flat)) for t in tools]
    return tuple(
        findings.Pair((p.first.source, p.first.name), (p.second.source, p.second.name), p.kind, p.actions_differ)
        for p in find_lookalikes(candidates)
    )
