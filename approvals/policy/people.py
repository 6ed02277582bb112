"""Changes to people: their access, their credentials, and the links that let them in."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from allauth.mfa.models import Authenticator
from django.conf import settings
from django.contrib.auth.hashers import make_password
from django.urls import reverse
from django.utils.translation import gettext as _

from approvals import changes, clock
from approvals.access.actors import SYSTEM, Actor, Right
from approvals.engine.fields import email_address
from approvals.errors import Invalid, Refused
from approvals.formats.credentials import new_token, token_digest
from approvals.models import Hold, Link, Person
from approvals.models.accounts import INVITATION_LIFE, Invitation
from approvals.policy import second_person
from approvals.policy.editing import add_people
from approvals.policy.person_changes import changing
from approvals.policy.person_changes import has_admin as has_admin
from approvals.policy.person_changes import has_second_factor as has_second_factor
from approvals.policy.sign_in import sso_only

# For the links that an operator reads off a terminal, and that its log may keep.
OPERATOR_LINK_LIFE = timedelta(hours=24)
ADMIN, AUDITOR, APPROVER = Person.Level.ADMIN, Person.Level.AUDITOR, Person.Level.APPROVER
RANK: dict[str, int] = {APPROVER: 0, AUDITOR: 1, ADMIN: 2}


def find_invitation(token: str, *, first_admin: bool = False) -> Invitation | None:
    if first_admin and has_admin():
        return None
    live = Invitation.objects.filter(person__isnull=first_admin, expires_at__gt=clock.now())
    return live.filter(digest=token_digest(token)).select_related("person").first()


def setup_link() -> str | None:
    """The link that makes the first admin, while there is none. Each node that starts prints its own."""
    return None if has_admin() else _new_link(SYSTEM, None, ADMIN, OPERATOR_LINK_LIFE)


def set_up(token: str, email: str, name: str, password: str) -> Person:
    email, hashed = _address(email), make_password(password or None)
    with changes.policy_change():
        if find_invitation(token, first_admin=True) is None:
            raise Refused(_("This link has been used or has expired."))
        actor = Actor.person(email)
        add_people(actor, [email])
        with changing(actor, email, "joined") as person:
            person.name, person.password, person.level, person.is_active = name, hashed, ADMIN, True
            _end_access(person)
            Authenticator.objects.filter(user=person).delete()
    return person


def invite(actor: Actor, email: str, level: str, check: changes.Check = changes.no_check) -> str:
    """Returns a link. It gives nothing until it is used, and links from earlier keep working, for this level."""
    actor.require(Right.ADMINISTER)
    email = _address(email)
    with changes.exclusively():
        check()
        known = Person.objects.filter(email=email).first()
        if level == ADMIN and second_person.is_needed(actor) and not (known and known.offered_level == ADMIN):
            raise Refused(_("A new admin needs a second person. Invite them as an auditor, then change their access."))
        newcomer = {"password": make_password(None), "invited": True, "is_active": False}
        Person.objects.get_or_create(email=email, defaults=newcomer)
        with changing(actor, email, "invited") as person:
            if not (person.is_active or person.invited):
                raise Refused(_("%(email)s is deactivated. Reactivate them first.") % {"email": email})
            if (has_account(person) and not person.invitation) or RANK[level] < RANK[person.level]:
                raise Refused(_("%(email)s already has an account. Change its access instead.") % {"email": email})
            person.invitations.filter(expires_at__lte=clock.now()).delete()
            person.invitations.update(level=level)
            return _new_link(actor, person, level, INVITATION_LIFE)


def has_account(person: Person) -> bool:
    """Whether they already have a way in that is good for any level."""
    return person.is_active and (person.last_login is not None if sso_only() else person.has_usable_password())


def withdraw_invitation(actor: Actor, email: str) -> None:
    actor.require(Right.ADMINISTER)
    with changing(actor, email, "invitation_withdrawn") as person:
        if person.is_active and not person.invitation:
            told = _("%(email)s has no open invitation, so nothing was withdrawn. Their access is %(level)s.")
            raise Refused(told % {"email": email, "level": person.get_level_display()})
        person.invitations.all().delete()


def accept_invitation(token: str, name: str, password: str) -> Person:
    hashed = make_password(password or None)
    with changes.exclusively():
        invitation = find_invitation(token)
        if invitation is None or invitation.person is None:
            raise Refused(_("This link has been used or has expired."))
        if sso_only() and not invitation.recovery:
            raise Refused(_("Accept this invitation by signing in with single sign-on."))
        if not (password or sso_only()) and (invitation.level != APPROVER or invitation.person.teams):
            raise Refused(_("Admins and auditors need a password."))
        email = invitation.person.email
        with changing(Actor.person(email), email, "joined") as person:
            person.name, person.password = name, hashed
            _join(person, invitation)
    return person


def arrive_by_sso(person: Person) -> Person:
    """The provider has vouched for the address, which is all that an invitation's link would have shown."""
    if person.live_invitation:
        with changes.exclusively():
            if invitation := person.live_invitation:
                with changing(Actor.person(person.email), person.email, "joined") as person:
                    _join(person, invitation)
    return person


def set_level(actor: Actor, email: str, level: str, check: changes.Check = changes.no_check) -> Person:
    """With an invitation open, more access waits until it is accepted. Less applies at once."""
    actor.require(Right.ADMINISTER)
    if level == ADMIN and not Person.objects.filter(email=email, level=ADMIN, level_without_sso="").exists():
        check()
        second_person.require_for_person(actor, email, {"level": level})
    with changing(actor, email) as person:
        check()
        if person.invitations.update(level=level):
            _move(person, min(person.level, level, key=RANK.__getitem__))
        elif person.invited:
            raise Refused(_("The invitation to %(email)s was withdrawn. Invite them again.") % {"email": email})
        else:
            _move(person, level)
    return person


def deactivate(actor: Actor, email: str) -> None:
    actor.require(Right.ADMINISTER)
    with changing(actor, email, "deactivated") as person:
        person.is_active = False
        _end_access(person)


def reactivate(actor: Actor, email: str) -> None:
    actor.require(Right.ADMINISTER)
    if Person.objects.filter(email=email, is_active=False, invited=False).exists():
        second_person.require_for_person(actor, email, {"active": True})
    with changing(actor, email, "reactivated") as person:
        if person.invited:
            raise Refused(_("%(email)s has not accepted an invitation, so has no account.") % {"email": email})
        if not person.is_active:
            # A mail that was being sent during the deactivation may have left a link behind.
            _end_access(person)
            person.is_active = True


def recover(actor: Actor, email: str, *, as_admin: bool) -> str:
    """For someone who is locked out: drops all that they signed in with, and returns a link to start again."""
    actor.require(Right.OPERATE)
    with changing(actor, _address(email), "recovered") as person:
        level = person.offered_level if person.invited else person.level
        _end_access(person)
        Authenticator.objects.filter(user=person).delete()
        person.is_active = not person.invited
        person.set_unusable_password()
        return _new_link(actor, person, ADMIN if as_admin else level, OPERATOR_LINK_LIFE, recovery=True)


def set_profile(actor: Actor, name: str, language: str, time_zone: str) -> None:
    with changing(actor, actor.name) as person:
        person.name, person.language, person.time_zone = name, language, time_zone


def set_password(actor: Actor, password: str) -> None:
    """This accepts an open invitation too, since the way to a first password leads through the same mailbox."""
    # Hashing is slow on purpose, so it happens before the lock that holds up decisions.
    hashed = make_password(password)
    with changing(actor, actor.name, "password_set") as person:
        person.password = hashed
        if invitation := person.live_invitation:
            _join(person, invitation)
        elif not person.invited:
            person.invitations.all().delete()


@contextmanager
def changing_second_factor(actor: Actor, email: str, kind: str = "changed") -> Iterator[Person]:
    """Wraps a change to someone's second factor. Sessions that began under the old arrangement end."""
    if not actor.is_person(email):
        actor.require(Right.ADMINISTER)
    with changing(actor, email, kind) as person:
        yield person
        person.sign_in_version += 1


def remove_second_factor(actor: Actor, email: str) -> None:
    actor.require(Right.ADMINISTER)
    second_person.require_for_person(actor, email, {"second_factor": False})
    with changing_second_factor(actor, email) as person:
        Authenticator.objects.filter(user=person).delete()


def _join(person: Person, invitation: Invitation) -> None:
    _move(person, invitation.level)
    person.invited, person.is_active = False, True
    person.invitations.all().delete()


def _move(person: Person, level: str) -> None:
    person.level, person.level_without_sso = level, ""


def _end_access(person: Person) -> None:
    person.sign_in_version += 1
    person.invitations.all().delete()
    Link.objects.filter(ask__person=person).delete()
    person.asks.filter(hold__check_at__isnull=False).update(told=False)
    # The next sweep mails new links, if they may still decide.
    Hold.objects.filter(check_at__isnull=False, asks__person=person).update(routed_by="")


def _new_link(actor: Actor, person: Person | None, level: str, life: timedelta, *, recovery: bool = False) -> str:
    token = new_token()
    Invitation.objects.create(
        digest=token_digest(token),
        person=person,
        level=level,
        invited_by=actor.name,
        expires_at=clock.now() + life,
        recovery=recovery,
    )
    return settings.BASE_URL + reverse("invitation" if person else "setup", args=[token])


def _address(text: str) -> str:
    try:
        return email_address(text.strip())
    except ValueError as error:
        raise Invalid([(("email",), str(error))]) from None
