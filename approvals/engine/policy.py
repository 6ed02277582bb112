"""Compiled policy, and what it says about one agent and one tool."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import cast

from approvals.engine.actions import ACTIONS, ALL, EFFECTS, Effect
from approvals.engine.groups import ADMINS, Group
from approvals.engine.lookups import Lookup
from approvals.engine.notes import Origin
from approvals.engine.rules import Limit, Rule, condition_id
from approvals.engine.shell import Stated
from approvals.engine.specs import AgentSpec, PermissionSpec, RoleSpec, TeamSpec
from approvals.engine.teams import INSTALLATION, Ownership, ceiling
from approvals.engine.tools import Catalogue, Tool
from approvals.formats import codec


@dataclass(frozen=True, slots=True)
class Setting:
    effect: Effect
    origin: Origin


class Entry:
    """One item of `permissions`. Its origin names the first of its tools."""

    def __init__(self, kind: str, holder: str, spec: PermissionSpec) -> None:
        self.spec = spec
        place = kind, holder, spec.source, spec.tool[0] if spec.tool else ""
        origin = Origin(*place)
        self.settings: dict[str, Setting] = {a: Setting(effect, origin) for a in ACTIONS if (effect := spec.effect(a))}
        self.lookups = {name: Lookup(name, spec) for name in spec.lookups}
        self.rules = [
            Rule(rule, Origin(*place, rule=index, id=condition_id(rule, spec.tool)), spec.source, self.lookups)
            for index, rule in enumerate(spec.rules)
        ]
        self.limits = [
            Limit(limit, spec, Origin(*place, limit=index, id=condition_id(limit, spec.tool)), self.lookups)
            for index, limit in enumerate(spec.limits)
        ]


class Permissions:
    """The entries of one agent or role, compiled when first needed, so that a large policy loads at once."""

    def __init__(self, kind: str, name: str, spec_text: str) -> None:
        self.kind = kind
        self.name = name
        self.spec_text = spec_text

    @cached_property
    def spec(self) -> RoleSpec:
        return (AgentSpec if self.kind == "agent" else RoleSpec).model_validate(codec.loads(self.spec_text))

    @cached_property
    def team(self) -> str:
        # Looking at the text first spares compiling it.
        return ('"team"' in self.spec_text and self.spec.team) or INSTALLATION

    @cached_property
    def entries(self) -> list[Entry]:
        return [Entry(self.kind, self.name, entry) for entry in self.spec.permissions]

    @cached_property
    def sources(self) -> frozenset[str]:
        return frozenset(entry.source for entry in self.spec.permissions)

    def entries_for(self, source: str, tool: str) -> tuple[Entry, ...]:
        """The tool's entry before the source's."""
        keys = [(source, tool), (source, "")] if tool else [(source, "")]
        return tuple(entry for key in keys if (entry := self._index.get(key)))

    def treatment(self, source: str, tool: str) -> object:
        """Equal for the tools of a source that these permissions treat alike."""
        return tool if (source, tool) in self._exempt else self._index.get((source, tool)) if tool else None

    def mentions(self, source: str, tool: str) -> bool:
        return (source, tool) in self._index or (source, tool) in self._exempt

    @cached_property
    def _index(self) -> dict[tuple[str, str], Entry]:
        return {(entry.spec.source, tool): entry for entry in self.entries for tool in entry.spec.tool or [""]}

    @cached_property
    def _exempt(self) -> set[tuple[str, str]]:
        entries = self.spec.permissions
        return {(entry.source, tool) for entry in entries for each in entry.conditions() for tool in each.except_tools}


@dataclass(frozen=True, slots=True, eq=False)
class Access:
    settings: Mapping[str, Setting]
    rules: tuple[Rule, ...]
    limits: tuple[Limit, ...]
    group: str

    def permits(self, actions: frozenset[str]) -> bool:
        return all(self.settings[action].effect != "deny" for action in actions)


@dataclass(frozen=True, eq=False)
class Agent:
    id: int
    name: str
    own: Permissions
    all_roles: Mapping[str, Permissions]
    paused: bool = False
    # By source.
    owners: Mapping[str, Ownership] = field(default_factory=dict)
    _access: dict[tuple[object, ...], Access] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def spec(self) -> AgentSpec:
        return cast(AgentSpec, self.own.spec)

    @property
    def team(self) -> str:
        return self.own.team

    def ceiling(self, source: str) -> frozenset[str]:
        """The most that its team may permit."""
        return ceiling(self.owners, self.team, source)

    def barred(self, source: str) -> frozenset[str]:
        """The actions that no permission, grant or observing gives it."""
        return (ALL - self.ceiling(source)).union(self.spec.never)

    @cached_property
    def observing(self) -> bool:
        return self.spec.mode == "observe"

    @cached_property
    def project_commands(self) -> Stated:
        return Stated({str(action): listed for action, listed in self.spec.project_commands.items()})

    @cached_property
    def roles(self) -> tuple[Permissions, ...]:
        return tuple(self.all_roles[name] for name in self.spec.roles)

    @cached_property
    def sources(self) -> frozenset[str]:
        return self.own.sources.union(*(role.sources for role in self.roles))

    @cached_property
    def limits(self) -> tuple[Limit, ...]:
        return tuple(limit for holder in (self.own, *self.roles) for entry in holder.entries for limit in entry.limits)

    @cached_property
    def lookups(self) -> tuple[Lookup, ...]:
        """Those that a rule or limit reads."""
        entries = (entry for holder in (self.own, *self.roles) for entry in holder.entries)
        return tuple(lookup for entry in entries for lookup in entry.lookups.values() if lookup.paths)

    def lookups_of(self, tool: Tool) -> list[Lookup]:
        """Those that name calls to this tool."""
        return [lookup for lookup in self.lookups if (lookup.source, lookup.tool) == (tool.source, tool.name)]

    def paths_read(self, tool: Tool) -> list[str]:
        """What its rules read from this tool's results."""
        return sorted({path for lookup in self.lookups_of(tool) for path in lookup.paths})

    def limits_counting(self, tool: Tool, actions: frozenset[str]) -> list[Limit]:
        """Also those that the call uses up without being held to them."""
        return [limit for limit in self.limits if limit.counts(tool, actions)]

    def access(self, source: str, tool: str = "") -> Access:
        """With no tool: what holds for those of the source's tools that have no entry."""
        # Tools that the same entries cover share one answer, which keeps memory flat with thousands of them.
        key = source, self.own.treatment(source, tool), *[role.treatment(source, tool) for role in self.roles]
        known = self._access.get(key)
        if known is None:
            known = self._access[key] = self._work_out(source, tool)
        return known

    def _work_out(self, source: str, tool: str) -> Access:
        own = self.own.entries_for(source, tool)
        inherited = [role.entries_for(source, tool) for role in self.roles]
        entries = [*own, *(entry for role in inherited for entry in role)]
        named = next((entry.spec.approvers for entry in entries if entry.spec.approvers), None)
        return Access(
            settings={action: self._setting(source, action, own, inherited) for action in ACTIONS},
            rules=tuple(rule for entry in entries for rule in entry.rules if rule.covers(tool)),
            limits=tuple(limit for entry in entries for limit in entry.limits if limit.covers(tool)),
            group=named or self.spec.approvers or ADMINS,
        )

    def _setting(self, source: str, action: str, own: tuple[Entry, ...], inherited: list[tuple[Entry, ...]]) -> Setting:
        if action in self.spec.never:
            return Setting("deny", Origin("never", self.name))
        if action not in self.ceiling(source):
            return Setting("deny", Origin("share", self.team, source))
        if stated := _first_stated(action, own):
            return stated
        from_roles = [
            # Another team's role gives no more than that team may permit.
            setting if action in ceiling(self.owners, role.team, source) else replace(setting, effect="deny")
            for role, entries in zip(self.roles, inherited, strict=True)
            if (setting := _first_stated(action, entries))
        ]
        unstated = Setting("deny", Origin("default", self.name))
        return max(from_roles, key=lambda setting: EFFECTS.index(setting.effect), default=unstated)


def _first_stated(action: str, entries: tuple[Entry, ...]) -> Setting | None:
    return next((entry.settings[action] for entry in entries if action in entry.settings), None)


@dataclass(frozen=True, eq=False)
class Policy:
    catalogue: Catalogue
    agents: Mapping[str, Agent]
    roles: Mapping[str, Permissions]
    groups: Mapping[str, Group]
    # The stop-everything switch.
    stopped: bool = False
    teams: Mapping[str, TeamSpec] = field(default_factory=dict)
    # By source.
    owners: Mapping[str, Ownership] = field(default_factory=dict)
    second_person: bool = False

    def matching(self, agent: Agent, name: str, source: str | None = None) -> list[Tool]:
        return self.catalogue.matching(name, source, agent.sources)

    @cached_property
    def agents_with_users(self) -> list[Agent]:
        # Looking at the text first spares compiling every agent.
        return [agent for agent in self.agents.values() if '"users"' in agent.own.spec_text and agent.spec.users]

    def users_of(self, agent: Agent) -> frozenset[str]:
        members = (self.groups[name].members for name in agent.spec.user_groups)
        return frozenset(agent.spec.user_emails).union(*members)

    def agents_for(self, email: str) -> list[Agent]:
        return [agent for agent in self.agents_with_users if email in self.users_of(agent)]
