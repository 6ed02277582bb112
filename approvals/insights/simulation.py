"""One agent's recorded calls, put to the engine again under one policy."""

from collections import defaultdict, deque
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from decimal import Decimal
from functools import lru_cache, partial

from approvals import clock
from approvals.calls import keyboard
from approvals.calls.enforcement import enforce, observe
from approvals.calls.excerpts import is_cut
from approvals.engine import finding, secrets
from approvals.engine.decide import assess, conclude
from approvals.engine.facts import RUN
from approvals.engine.policy import Agent, Policy
from approvals.engine.rules import EXACT, Limit
from approvals.engine.runs import RunState
from approvals.engine.tools import Tool
from approvals.engine.verdicts import ToolCall, Verdict
from approvals.formats.codec import Json, JsonObject
from approvals.insights.recorded_runs import PastState, RecordedRun

# Past this many entries, a window adds up calls that are within this fraction of its period of one another.
WINDOW_SIZE = 2000
RUNS_KEPT = 1000
_NO_RUN = RunState()
_UNKNOWN_KEY = Verdict("deny", "agent_archived", (), "running")


@dataclass(slots=True)
class Recorded:
    call: ToolCall
    # In microseconds since 1970.
    at: int
    reason: str
    status: str
    has_secrets: bool
    edited: JsonObject | None = None
    pk: int = 0

    @property
    def was_allowed(self) -> bool:
        return self.status == "allowed"


@dataclass(slots=True)
class Window:
    """What a limit has counted within its period."""

    entries: deque[tuple[int, Decimal]] = field(default_factory=deque)
    total: Decimal = Decimal(0)

    def used(self, at: int, period: int) -> Decimal:
        while self.entries and self.entries[0][0] <= at - period:
            self.total = EXACT.subtract(self.total, self.entries.popleft()[1])
        return self.total

    def add(self, at: int, period: int, amount: Decimal) -> None:
        self.total = EXACT.add(self.used(at, period), amount)
        if len(self.entries) >= WINDOW_SIZE and at - self.entries[-1][0] < period // WINDOW_SIZE:
            at, earlier = self.entries.pop()
            amount = EXACT.add(earlier, amount)
        self.entries.append((at, amount))


@dataclass(slots=True)
class ReplayedFacts:
    """The engine's FactSource. A replay asks what policy says, so it leaves out approvals and duplicates."""

    recorded: Recorded
    used: dict[Limit, Decimal]
    # By limit and share.
    windows: Mapping[tuple[Limit, str], Window]
    run: RunState
    rejection: str | None = None
    approved = may_have_run = False
    held_at = None

    @property
    def now(self) -> datetime:
        return clock.from_microseconds(self.recorded.at)

    def used_by(self, limit: Limit, share: str) -> Decimal:
        return self.windows[limit, share].used(self.recorded.at, limit.microseconds)

    @property
    def granted(self) -> bool:
        return self.recorded.reason == "granted"


class Simulation:
    def __init__(self, policy: Policy, name: str, *, with_mode: bool = False) -> None:
        """Without `with_mode`, an observing agent gets the answers that enforcing would give."""
        # A pause would hide every difference.
        self.policy = replace(policy, stopped=False)
        self.agent = replace(policy.agents[name], paused=False) if name in policy.agents else None
        self.observing = with_mode and self.agent is not None and self.agent.observing
        self.limits = self.agent.limits if self.agent else ()
        self.windows = defaultdict[tuple[Limit, str], Window](Window)
        self._runs = lru_cache(RUNS_KEPT)(partial(RecordedRun, self.policy))
        # The calls in runs that would not have gone as they did, each with whether it would have run.
        self._otherwise: dict[tuple[str, str], dict[int, bool]] = {}
        # The last call that was judged by a result which is not on record.
        self._lacking_result: Recorded | None = None

    @property
    def remembering(self) -> set[str]:
        """The sources whose calls bear on later ones, or depend on earlier ones."""
        entries = (
            [entry for each in (self.agent.own, *self.agent.roles) for entry in each.entries] if self.agent else []
        )
        return {
            entry.spec.source for entry in entries if entry.limits or any(RUN in rule.needs for rule in entry.rules)
        }

    def terms(self, name: str, source: str | None) -> object:
        """Equal under two policies only if they treat every call by this name alike, earlier calls aside."""
        if self.agent is None:
            return None
        tools = self.policy.matching(self.agent, name, source)
        of_tools = [self._terms(self.agent, tool) for tool in tools]
        spec = self.agent.spec
        settings = spec.max_pending, spec.keyboard, spec.approvers, spec.project_commands
        shares = self.observing and [self.agent.barred(each) for each in self.policy.catalogue.by_source]
        return of_tools, self.observing, shares, settings, self.policy.groups

    def judge(self, recorded: Recorded) -> Verdict:
        """Also counts the call against the limits, if it would have run."""
        if self.agent is None:
            return _UNKNOWN_KEY
        used = {limit: self.windows[limit, ""].used(recorded.at, limit.microseconds) for limit in self.limits}
        # The link itself is gone from the record.
        call = replace(recorded.call, carries_link=True) if recorded.reason == "personal_link" else recorded.call
        assessment = assess(self.policy, self.agent, call)
        facts = ReplayedFacts(recorded, used, self.windows, self._run(recorded) if RUN in assessment.needs else _NO_RUN)
        verdict = conclude(assessment, facts)
        if isinstance(facts.run, PastState) and _lacks_result(facts.run, verdict):
            self._lacking_result = recorded
        if self.observing:
            verdict = observe(self.policy, self.agent, call, verdict)
        verdict = keyboard.hand_over(self.agent, call, verdict)
        verdict = enforce(self.policy, self.agent, verdict, call.on_behalf_of)
        if verdict.decision == "pending" and recorded.reason == "rejected":
            # It repeated a call that had just been rejected, which would again have been held and rejected.
            return conclude(assessment, replace(facts, rejection=""))
        if verdict.tool and (self.limits or call.run):
            # People are taken to answer as they did, and to approve what ran without being asked.
            as_recorded = verdict.decision == "pending" or self.doubt(recorded, verdict)
            runs = recorded.was_allowed if as_recorded else verdict.decision == "allow"
            if runs:
                ran = replace(call, arguments=recorded.edited) if as_recorded and recorded.edited else call
                self._count(recorded.at, verdict.tool, verdict.actions, ran)
            if call.run and runs != recorded.was_allowed:
                self._otherwise.setdefault((call.on_behalf_of, call.run), {})[recorded.pk] = runs
        return verdict

    def doubt(self, recorded: Recorded, verdict: Verdict) -> str:
        """What turned on a value that was not kept, as a key of `summary._DOUBTS`. Ask it right after `judge`."""
        if recorded is self._lacking_result:
            return "no_result"
        call = recorded.call
        if not recorded.was_allowed and (is_cut(call.arguments) or is_cut(call.context)):
            return self._turns_on_gap(recorded, verdict) and "too_large"
        return self._turns_on_gap(recorded, verdict) if recorded.has_secrets else ""

    def _turns_on_gap(self, recorded: Recorded, verdict: Verdict) -> str:
        tool, call = verdict.tool, recorded.call
        if self.agent is None or tool is None or tool.state != "reviewed":
            return ""
        if _has_gap(call.arguments.get(tool.actions.argument or "")):
            return "secret_action"
        if verdict.reason in ("not_permitted", "personal_link") or call.problem:
            return ""
        if "invalid_arguments" in (verdict.reason, recorded.reason):
            return "" if verdict.reason == recorded.reason else "secret_schema"
        access = self.agent.access(tool.source, tool.name)
        tested = []
        for condition in (each for each in (*access.rules, *access.limits) if each.applies(verdict.actions)):
            same = [name for lookup in condition.lookups for name in lookup.spec.same]
            tested += [(call.arguments, name) for name in (*condition.spec.arguments, *same)]
            tested += [(call.context, name) for name in condition.context_names]
        return "secret_rule" if any(_is_hidden(document, name) for document, name in tested) else ""

    def _run(self, recorded: Recorded) -> RunState:
        if not (call := recorded.call).run:
            return _NO_RUN
        run, moment = (call.on_behalf_of, call.run), (clock.from_microseconds(recorded.at), recorded.pk)
        return self._runs(self.agent, *run).at(moment, self._otherwise.get(run, {}))

    def _count(self, at: int, tool: Tool, actions: frozenset[str], call: ToolCall) -> None:
        for limit in self.limits:
            for share in limit.shares(tool, call) if limit.counts(tool, actions) else ():
                self.windows[limit, share].add(at, limit.microseconds, limit.amount(tool, call.arguments)[0])

    @staticmethod
    def _terms(agent: Agent, tool: Tool) -> object:
        access = agent.access(tool.source, tool.name)
        effects = {action: setting.effect for action, setting in access.settings.items()}
        # As text, which keeps true apart from 1.
        conditions = repr([(each.spec, [one.spec for one in each.lookups]) for each in (*access.rules, *access.limits)])
        return tool_terms(tool), effects, conditions, access.group


def tool_terms(tool: Tool) -> Json:
    return [tool.source, tool.name, tool.state, tool.fingerprint, tool.untrusted]


def _lacks_result(state: PastState, verdict: Verdict) -> bool:
    """Nobody knows whether a call that never ran would have succeeded."""
    waits = any(each.kind == "after" and each.failed for each in verdict.evidence)
    return state.lacks_result or (waits and any(state.otherwise.values()))


def _is_hidden(document: JsonObject, name: str) -> bool:
    """Whether part of the value, or the whole of an object on the way to it, was not stored."""
    steps = name.split(".")
    on_the_way = [".".join(steps[:length]) for length in range(1, len(steps))]
    parents = finding.find(on_the_way, document, None).values if on_the_way else []
    found = [value for _, value in parents if isinstance(value, str)]
    return any(map(_has_gap, [*found, *(value for _, value in finding.find([name], document, None).values)]))


def _has_gap(value: Json) -> bool:
    return secrets.has_markers(value) or is_cut(value)
