"""A proposal: its lines, and the policy that any choice of them makes."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from approvals.engine.policy import Agent, Policy
from approvals.engine.specs import AgentSpec
from approvals.engine.teams import Ownership
from approvals.engine.tools import Catalogue
from approvals.engine.verdicts import ToolCall, Verdict
from approvals.formats import codec
from approvals.formats.codec import JsonObject
from approvals.insights.fixes import with_spec
from approvals.insights.proposing.lines import Line, ToolLine
from approvals.insights.proposing.targets import Target
from approvals.insights.simulation import Recorded, Simulation
from approvals.policy import permissions


@dataclass
class Count:
    """How often enforcing a policy would have interrupted the work."""

    calls: int = 0
    # By decision, tool and, for a shell, the command at fault.
    stops: Counter[tuple[str, str, str]] = field(default_factory=Counter)

    def add(self, call: ToolCall, verdict: Verdict) -> bool:
        """Says whether it is an interruption."""
        self.calls += 1
        # A question at the keyboard interrupts as much as one by mail.
        decision = "pending" if verdict.reason == "keyboard" else verdict.decision
        if decision != "allow":
            parts = verdict.script.parts if verdict.script else ()
            part = max(parts, key=lambda part: len(part.actions - {"read"}), default=None)
            self.stops[decision, call.name, part.name if part and part.actions - {"read"} else ""] += 1
        return decision != "allow"

    @property
    def held(self) -> int:
        return sum(count for (decision, *_), count in self.stops.items() if decision == "pending")

    @property
    def denied(self) -> int:
        return self.stops.total() - self.held

    @property
    def per_hundred(self) -> float:
        return round(100 * self.stops.total() / self.calls, 1) if self.calls else 0


@dataclass
class Proposal:
    """Its methods take the keys of the lines that are ticked."""

    today: Policy
    agent: Agent
    lines: list[Line]
    # The tools that a line would have to review, by source and name.
    reviews: Mapping[tuple[str, str], Target]
    before: Count
    # The calls that a line could change.
    open_calls: Sequence[Recorded]

    @cached_property
    def ticked(self) -> frozenset[str]:
        """The lines that are ticked until an admin says otherwise."""
        return frozenset(line.key for line in self.lines if not line.doubt)

    @cached_property
    def version(self) -> str:
        """A digest of all that it says and of all that it would replace."""
        holders = [holder.spec_text for holder in (self.agent.own, *self.agent.roles)]
        return codec.digest([repr(self.lines), holders, self.document([line.key for line in self.lines])])

    def spec(self, ticked: Collection[str]) -> AgentSpec:
        spec = permissions.with_settings(self.agent.spec, {"mode": "enforce"})
        for line in self._chosen(ticked):
            spec = line.prepare(spec)
        for line in self._chosen(ticked):
            spec = line.apply(spec)
        return spec

    def policy(self, ticked: Collection[str]) -> Policy:
        catalogue = self.today.catalogue
        tools = catalogue.by_id | {target.tool.id: target.tool for target in self._reviewed(ticked)}
        agents = {**self.today.agents, self.agent.name: with_spec(self.agent, self.spec(ticked).stated())}
        return replace(self.today, catalogue=Catalogue(tools.values(), catalogue.by_source), agents=agents)

    def after(self, ticked: Collection[str]) -> Count:
        simulation = Simulation(self.policy(ticked), self.agent.name)
        count = Count(self.before.calls - len(self.open_calls))
        for recorded in self.open_calls:
            count.add(recorded.call, simulation.judge(recorded))
        return count

    def document(self, ticked: Collection[str]) -> JsonObject:
        """As a policy file."""
        sources: JsonObject = {}
        for target in self._reviewed(ticked):
            tool = target.tool
            if tool.source not in sources:
                owner = self.today.owners.get(tool.source, Ownership(self.agent.team))
                definitions = self._accepted_definitions(tool.source)
                sources[tool.source] = owner.stated() | {"tools": {}, "definitions": definitions}
            sources[tool.source]["tools"][tool.name] = target.review.stated() if target.review else {}
            sources[tool.source]["definitions"].append(codec.loads(tool.definition_text))
        agents = {self.agent.name: {"mode": "enforce"} | self.spec(ticked).stated()}
        return {"version": 1, "agents": agents} | ({"sources": sources} if sources else {})

    def _chosen(self, ticked: Collection[str]) -> list[Line]:
        return [line for line in self.lines if line.key in ticked]

    def _reviewed(self, ticked: Collection[str]) -> list[Target]:
        named = dict.fromkeys((line.source, line.tool) for line in self._chosen(ticked) if isinstance(line, ToolLine))
        return [self.reviews[name] for name in named if name in self.reviews]

    def _accepted_definitions(self, source: str) -> list[JsonObject]:
        """A file that carries some of a source's definitions removes the accepted ones that it leaves out."""
        tools = self.today.catalogue.by_source.get(source, {}).values()
        return [codec.loads(tool.definition_text) for tool in tools if tool.state not in ("removed", "unreviewed")]
