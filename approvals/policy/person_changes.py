"""What every change to a person shares: its lock, its event, and the rule that an admin remains."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext

from allauth.mfa.models import Authenticator
from django.utils.translation import gettext as _

from approvals import changes
from approvals.access.actors import Actor
from approvals.errors import Refused
from approvals.formats.codec import JsonObject
from approvals.formats.text import quote
from approvals.models import Group, Person
from approvals.models.accounts import Invitation
from approvals.policy import connections, tokens
from approvals.upstreams import store

# These are recorded only if something differs afterwards.
_REPEATABLE = ("changed", "deactivated", "reactivated", "invitation_withdrawn")


def has_admin() -> bool:
    return Person.objects.filter(is_active=True, level=Person.Level.ADMIN).exists()


def has_second_factor(person: Person) -> bool:
    return bool(Authenticator.objects.filter(user=person, type=Authenticator.Type.TOTP).exists())


@contextmanager
def changing(actor: Actor, email: str, kind: str = "changed", *, keep_an_admin: bool = True) -> Iterator[Person]:
    """Gives the person as they are under the lock, then saves and records what the block did to them."""
    with changes.exclusively():
        person = Person.objects.filter(email=email).first()
        if person is None:
            raise Refused(_("Nobody has the address %(email)s.") % {"email": quote(email)})
        before, was_active, was_admin = _state(person), person.is_active, person.is_active_admin
        signed_in_with, was_staff, places = (person.password, person.sign_in_version), person.is_staff, _places(person)
        yield person
        if person.is_staff and not was_staff:
            # An approver's session may have begun with only an emailed code.
            person.sign_in_version += 1
        # A change of policy has every open call looked at again, and every open preview refused.
        alters_decisions = was_admin != person.is_active_admin or places != _places(person)
        alters_decisions = alters_decisions or (was_active != person.is_active and _is_member(person))
        with changes.policy_change() if alters_decisions else nullcontext():
            person.save()
        if signed_in_with != (person.password, person.sign_in_version):
            connections.end(actor, person.connections.all(), "their sessions were ended")
            store.forget_sign_ins(actor, "their sessions were ended", person=email)
        if was_admin and not person.is_active_admin:
            if keep_an_admin and not has_admin():
                raise Refused(_("%(email)s is the last admin. Make someone else an admin first.") % {"email": email})
            _end_links_made_by(actor, email)
        tokens.end_unsponsored(actor, person)
        if person.is_active_admin:
            Invitation.objects.filter(person=None).delete()
        after = _state(person)
        if after != before or kind not in _REPEATABLE:
            changes.record(actor, f"person.{kind}", email, before=before, after=after)


def teams_of(person: Person, specs: Mapping[str, JsonObject]) -> list[str]:
    """Those whose settings make them an admin, by their address or by a group at the identity provider."""
    provided = set(person.sso_groups)
    return sorted(
        name
        for name, spec in specs.items()
        if person.email in spec.get("admins", ()) or not provided.isdisjoint(spec.get("sso_groups", ()))
    )


def _places(person: Person) -> tuple[list[str], int | None]:
    """What puts them in approver groups that do not list them, or someone else in their place."""
    return person.sso_groups, person.deputy_id


def _is_member(person: Person) -> bool:
    listed = any(person.email in spec.get("members", ()) for spec in Group.objects.values_list("spec", flat=True))
    return listed or any(_places(person)) or person.stands_in_for.exists()


def _end_links_made_by(actor: Actor, former_admin: str) -> None:
    """They may have seen these links, and could come back through one."""
    for email in Person.objects.filter(invitations__invited_by=former_admin).distinct().values_list("email", flat=True):
        with changing(actor, email, "invitation_withdrawn") as person:
            person.invitations.filter(invited_by=former_admin).delete()


def _state(person: Person) -> JsonObject:
    invitation = person.invitation
    seldom = {
        "teams": person.teams,
        "sso_groups": person.sso_groups,
        "deputy": person.deputy and person.deputy.email,
        "away_until": person.away_until and person.away_until.isoformat(),
    }
    return {key: value for key, value in seldom.items() if value} | {
        "name": person.name,
        "level": str(person.level),
        "active": person.is_active,
        "invited_as": invitation.level if invitation else None,
        "has_password": person.has_usable_password(),
        "second_factor": has_second_factor(person),
        "language": person.language,
        "time_zone": person.time_zone,
    }
