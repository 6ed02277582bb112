"""Making and deleting teams, and the installation's own settings."""

from collections.abc import Mapping

from django.utils.translation import gettext as _

from approvals import changes
from approvals.access.actors import Actor, OutOfReach, Right
from approvals.engine.specs import SettingsSpec, TeamSpec
from approvals.errors import Invalid, Refused
from approvals.formats.text import quote, shorten
from approvals.models import AdminToken, Agent, Group, Person, PolicyState, Role, Source, Team
from approvals.models.channels import Target
from approvals.notifications import targets
from approvals.policy import editing, names, tokens
from approvals.policy.person_changes import changing, teams_of
from approvals.policy.reading import policy_for


def save(actor: Actor, specs: Mapping[str, TeamSpec], check: changes.Check = changes.no_check) -> None:
    """Only the installation's admins change a team. Its own may repeat what it is, as an export does."""
    actor.require_somewhere(Right.ADMINISTER)
    with changes.policy_change():
        check()
        known = policy_for(actor).teams
        if not (changed := {name: spec for name, spec in specs.items() if known.get(name) != spec}):
            return
        if not actor.may(Right.ADMINISTER):
            raise OutOfReach([(("teams", name), _("only the installation's admins change teams")) for name in changed])
        if clashes := names.clashes(Team, changed):
            raise Invalid([(("teams", name), text) for name, text in clashes])
        editing.add_people(actor, (email for spec in changed.values() for email in spec.admins))
        editing.store(actor, Team, changed)
        _follow(actor)


def delete(actor: Actor, name: str) -> None:
    """Its tokens and webhooks go with it."""
    actor.require(Right.ADMINISTER)
    with changes.policy_change():
        if (team := Team.objects.filter(name=name).first()) is None:
            raise Refused(f"There is no team named {quote(name)}.")
        if things := _things_of(name):
            text = _("%(team)s still owns or is given %(things)s.")
            raise Refused(text % {"team": name, "things": shorten(", ".join(things), 300)})
        for token in AdminToken.objects.filter(team=name, revoked_at=None):
            tokens.revoke(actor, token)
        for target in Target.objects.filter(team=name):
            targets.remove(actor, target)
        # A later team of this name must not inherit them.
        Agent.objects.filter(team=name).update(team="")
        changes.record(actor, "team.deleted", name, before=team.spec, after=None)
        team.delete()
        _follow(actor)


def set_settings(actor: Actor, spec: SettingsSpec) -> None:
    actor.require_somewhere(Right.ADMINISTER)
    with changes.policy_change():
        before = PolicyState.objects.get().second_person
        if before == spec.second_person:
            return
        if not actor.may(Right.ADMINISTER):
            raise OutOfReach([(("settings",), _("only the installation's admins change these"))])
        PolicyState.objects.update(second_person=spec.second_person)
        changes.record(actor, "settings.changed", before={"second_person": before}, after=spec.model_dump())


def _things_of(team: str) -> list[str]:
    owned = (
        Agent.objects.filter(team=team, archived=False),
        Role.objects.filter(team=team),
        Group.objects.filter(team=team),
    )
    sources = [source.name for source in Source.objects.all() if team in (source.team, *source.shared_with)]
    return [row.name for rows in owned for row in rows] + sources


def _follow(actor: Actor) -> None:
    """Brings each person's teams into step with the teams' settings."""
    specs = dict(Team.objects.values_list("name", "spec"))
    for row in Person.objects.only("email", "teams", "sso_groups"):
        if (teams := teams_of(row, specs)) != row.teams:
            with changing(actor, row.email) as person:
                person.teams = teams
