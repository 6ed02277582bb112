"""Policy as an actor may see it."""

from dataclasses import replace
from weakref import WeakKeyDictionary

from approvals.access.actors import Actor, Right
from approvals.engine.groups import ADMINS, panels
from approvals.engine.policy import Permissions, Policy
from approvals.engine.specs import AgentSpec
from approvals.engine.teams import Ownership
from approvals.engine.tools import Catalogue, Tool
from approvals.policy import references, snapshot

# Kept, since what pages work out is remembered by catalogue.
_parts: WeakKeyDictionary[Policy, dict[frozenset[str], Policy]] = WeakKeyDictionary()


def policy_for(actor: Actor) -> Policy:
    actor.require_somewhere(Right.READ)
    return visible_part(actor, snapshot.current().policy)


def visible_part(actor: Actor, policy: Policy) -> Policy:
    """For a team's admins: what it owns, what is shared with it, and what its own things already name."""
    actor.require_somewhere(Right.READ)
    if actor.may(Right.READ):
        return policy
    teams, known = actor.teams_with(Right.READ), _parts.setdefault(policy, {})
    if teams not in known:
        known[teams] = _part(policy, teams)
    return known[teams]


def own_tools(actor: Actor, policy: Policy) -> list[Tool]:
    """Without those that are only shared with it, which are for their owners to review."""
    actor.require_somewhere(Right.READ)
    own = {name for name, owner in policy.owners.items() if actor.may(Right.READ, owner.team)}
    return [tool for tool in policy.catalogue.by_id.values() if tool.source in own]


def groups_named(holder: Permissions) -> set[str]:
    spec = holder.spec
    own = [spec.approvers, *spec.user_groups] if isinstance(spec, AgentSpec) else []
    return set(filter(None, own)).union(*(entry.groups() for entry in spec.permissions))


def _part(policy: Policy, teams: frozenset[str]) -> Policy:
    agents = {name: agent for name, agent in policy.agents.items() if agent.team in teams}
    held = {name for agent in agents.values() for name in agent.spec.roles}
    roles = {name: role for name, role in policy.roles.items() if role.team in teams or name in held}
    holders = [*(agent.own for agent in agents.values()), *roles.values()]

    own_groups = {name for name, group in policy.groups.items() if group.spec.team in teams}
    asked = panels(policy.groups, {ADMINS, *own_groups}.union(*map(groups_named, holders)), "")
    groups = {name: group for name, group in policy.groups.items() if any(panel.name == name for panel in asked)}

    entries = [entry for holder in holders for entry in holder.spec.permissions]
    named = {tool for entry in entries for tool in references.tools_relied_on(policy.catalogue, entry)}
    shared = {name for name, owner in policy.owners.items() if any(map(owner.ceiling, teams))}
    sources = sorted(shared.union((entry.source for entry in entries), (source for source, _tool in named)))
    tools = (t for t in policy.catalogue.by_id.values() if t.source in shared or (t.source, t.name) in named)
    return replace(
        policy,
        catalogue=Catalogue(tools, sources),
        agents=agents,
        roles=roles,
        groups=groups,
        teams={name: spec for name, spec in policy.teams.items() if name in teams},
        owners={name: _own_shares(policy.owners[name], teams) for name in sources},
    )


def _own_shares(owner: Ownership, teams: frozenset[str]) -> Ownership:
    if owner.team in teams:
        return owner
    return Ownership(owner.team, {team: actions for team, actions in owner.shared_with.items() if team in teams})
