"""The access that the identity provider's groups give a person at each sign-in, and take away."""

from collections.abc import Collection

from django.conf import settings

from approvals import changes
from approvals.access.actors import SYSTEM
from approvals.engine.fields import email_address
from approvals.models import Group, Person, Team
from approvals.policy.editing import add_people
from approvals.policy.people import ADMIN, APPROVER, AUDITOR, RANK
from approvals.policy.person_changes import changing, teams_of


def follow_groups(email: str, claimed: Collection[str]) -> None:
    """Makes an account for someone whom a group gives something. It never undoes a deactivation."""
    teams = dict(Team.objects.values_list("name", "spec"))
    groups = sorted(_groups_in_use(teams.values()).intersection(claimed))
    known = Person.objects.filter(email=email).first()
    if known and not (known.is_active or known.invited):
        return
    if not (groups or (known and (known.sso_groups or known.level_without_sso))) or not _is_address(email):
        return
    with changes.exclusively():
        add_people(SYSTEM, [email])
        # The provider's word holds for the last admin too. `people recover` is the way back in.
        with changing(SYSTEM, email, keep_an_admin=False) as person:
            own = person.level_without_sso or person.level
            person.level = max(own, _level_of(groups), key=RANK.__getitem__)
            person.level_without_sso = own if person.level != own else ""
            person.sso_groups = groups
            person.teams = teams_of(person, dict(Team.objects.values_list("name", "spec")))


def _groups_in_use(teams: Collection[dict[str, list[str]]]) -> set[str]:
    """No others are kept, since they are none of our business."""
    specs = [*teams, *Group.objects.values_list("spec", flat=True)]
    named = (name for spec in specs for name in spec.get("sso_groups", ()))
    return {*named, *settings.OIDC_ADMIN_GROUPS, *settings.OIDC_AUDITOR_GROUPS}


def _level_of(groups: list[str]) -> str:
    if not set(groups).isdisjoint(settings.OIDC_ADMIN_GROUPS):
        return ADMIN
    return APPROVER if set(groups).isdisjoint(settings.OIDC_AUDITOR_GROUPS) else AUDITOR


def _is_address(text: str) -> bool:
    try:
        return email_address(text) == text
    except ValueError:
        return False
