"""Keeps what an actor saves within the teams that it administers, and within what is shared with them."""

from collections.abc import Mapping
from typing import TypeVar

from django.utils.translation import gettext as _

from approvals.access import owners
from approvals.access.actors import Actor, OutOfReach, Right
from approvals.engine.actions import ACTIONS, in_order
from approvals.engine.policy import Policy
from approvals.engine.specs import GroupSpec, RoleSpec
from approvals.engine.teams import ceiling
from approvals.errors import Invalid, Place
from approvals.formats.text import quote
from approvals.models import Agent, Group, Role, Team
from approvals.policy.references import Problem

OwnedSpec = TypeVar("OwnedSpec", bound=RoleSpec | GroupSpec)


def with_teams(
    actor: Actor, section: str, model: type[Agent | Role | Group], specs: Mapping[str, OwnedSpec]
) -> dict[str, OwnedSpec]:
    """The specs, each naming the team that it will have."""
    actor.require_somewhere(Right.ADMINISTER)
    stored = dict(model.objects.filter(name__in=specs).values_list("name", "team"))
    owned: dict[str, OwnedSpec] = {}
    for name, spec in specs.items():
        team = owners.team_to_give(actor, (section, name), spec.team, stored.get(name))
        owned[name] = spec.model_copy(update={"team": team or None})  # type: ignore[assignment]
    require_teams({(section, name, "team"): spec.team or "" for name, spec in owned.items()})
    return owned


def require_teams(named: Mapping[Place, str]) -> None:
    known = {"", *Team.objects.values_list("name", flat=True)} if any(named.values()) else {""}
    if problems := [(at, f"there is no team named {quote(team)}") for at, team in named.items() if team not in known]:
        raise Invalid(problems)


def check_shares(actor: Actor, policy: Policy, place: Place, spec: RoleSpec, was: RoleSpec | None) -> list[Problem]:
    """Warns of permissions above a share, which do nothing. A team's admins cannot add one."""
    actor.require_somewhere(Right.ADMINISTER)
    if not spec.team:
        return []
    stated_before = {each[1:] for each in _permitted(was)} if was else set()
    is_bound = not actor.may(Right.ADMINISTER)
    warnings: dict[Place, str] = {}
    for index, source, tool, action in _permitted(spec):
        # To a team, a source that it cannot see is like one that does not exist.
        most = frozenset() if is_bound and source not in policy.owners else ceiling(policy.owners, spec.team, source)
        if action not in most:
            at = *place, "permissions", index
            warnings[at] = _share_words(spec.team, source, most)
            if is_bound and (source, tool, action) not in stated_before:
                raise OutOfReach([(at, warnings[at])])
    return list(warnings.items())


def _permitted(spec: RoleSpec) -> list[tuple[int, str, str, str]]:
    return [
        (index, entry.source, tool, action)
        for index, entry in enumerate(spec.permissions)
        for tool in entry.tool or [""]
        for action in ACTIONS
        if entry.effect(action) in ("allow", "ask")
    ]


def _share_words(team: str, source: str, most: frozenset[str]) -> str:
    names = {"team": team, "source": source, "actions": ", ".join(in_order(most))}
    if most:
        return _("the team %(team)s may permit only this on %(source)s: %(actions)s") % names
    return _("no source named %(source)s is shared with the team %(team)s") % names
