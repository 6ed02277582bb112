"""The change that a finding proposes: data that a page can describe, and a function from one AgentSpec to another."""

from dataclasses import dataclass, field, replace

from approvals.engine.actions import Action, Effect
from approvals.engine.policy import Agent, Permissions
from approvals.engine.rule_specs import RuleSpec
from approvals.engine.specs import AgentSpec
from approvals.formats import codec
from approvals.formats.codec import JsonObject
from approvals.policy import permissions


@dataclass(frozen=True)
class Fix:
    """It changes only the agent's own entries for `tools`, which come before its source-wide entries and its roles."""

    source: str = ""
    tools: tuple[str, ...] = ()
    effects: dict[Action, Effect] = field(default_factory=dict)
    # In the policy file's form. Only a rule of the agent's own can be dropped.
    add_rules: tuple[JsonObject, ...] = ()
    drop_rules: tuple[JsonObject, ...] = ()
    never: tuple[Action, ...] = ()
    search: bool = False
    # Further fixes, for other sources.
    parts: tuple["Fix", ...] = ()

    @property
    def changed_tools(self) -> list[tuple[str, str]]:
        """By source and name."""
        return [(fix.source, tool) for fix in (self, *self.parts) for tool in fix.tools]

    def __call__(self, spec: AgentSpec) -> AgentSpec:
        for part in self.parts:
            spec = part(spec)
        if self.search:
            return permissions.with_settings(spec, {"listing": "search"})
        if self.never:
            spec = permissions.with_settings(spec, {"never": [*spec.never, *self.never]})
        if self.drop_rules and permissions.entry_for(spec, self.source, permissions.WHOLE_SOURCE):
            spec = permissions.edit_tools(spec, self.source, [permissions.WHOLE_SOURCE], self._exempt)
        return permissions.edit_tools(spec, self.source, self.tools, self._edit)

    def _edit(self, entry: JsonObject) -> None:
        entry.update(self.effects.items())
        entry["rules"] = [*(rule for rule in entry.get("rules", ()) if not self._drops(rule)), *self.add_rules]

    def _exempt(self, entry: JsonObject) -> None:
        for rule in filter(self._drops, entry.get("rules", ())):
            rule["except_tools"] = [*rule.get("except_tools", ()), *self.tools]

    def _drops(self, rule: JsonObject) -> bool:
        return _canonical(rule) in map(_canonical, self.drop_rules)


def with_spec(agent: Agent, spec: JsonObject) -> Agent:
    """The agent as it would be, without touching the database."""
    return replace(agent, own=Permissions("agent", agent.name, codec.dumps(spec)), paused=False)


def _canonical(rule: JsonObject) -> bytes:
    return codec.canonical(RuleSpec.model_validate(rule).stated())
