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
from approvals.engine.fields import email_address
from approvals.errors import Invalid, Refused
from approvals.formats.codec import JsonObject
from approvals.formats.credentials import new_token, token_digest
from approvals.formats.text import quote
from approvals.models import Link, Person
from approvals.models.accounts import Invitation
from approvals.policy.editing import add_people

INVITATION_LIFE = timedelta(days=7)
# For the links that an operator reads off a terminal, and that its log may keep.
OPERATOR_LINK_LIFE = timedelta(hours=24)
ADMIN, AUDITOR, APPROVER = Person.Level.ADMIN, Person.Level.AUDITOR, Person.Level.APPROVER
_RANK: dict[str, int] = {APPROVER: 0, AUDITOR: 1, ADMIN: 2}


def has_admin() -> bool:
    return Person.objects.filter(is_active=True, level=ADMIN).exists()


def has_second_factor(person: Person) -> bool:
    return bool(Authenticator.objects.filter(user=person, type=Authenticator.Type.TOTP).exists())


def find_invitation(token: str, *, first_admin: bool = False) -> Invitation | None:
    if first_admin and has_admin():
        return None
    live = Invitation.objects.filter(person__isnull=first_admin, expires_at__gt=clock.now())
    return live.filter(digest=token_digest(token)).select_related("person").first()


def setup_link() -> str | None:
    """The link that makes the first admin, while there is none. Each node that starts prints its own."""
    return None if has_admin() else _new_link(changes.SYSTEM, None, ADMIN, OPERATOR_LINK_LIFE)


def set_up(token: str, email: str, name: str, password: str) -> Person:
    email, hashed = _address(email), make_password(password)
    with changes.policy_change():
        if find_invitation(token, first_admin=True) is None:
            raise Refused(_("This link has been used or has expired."))
        add_people(email, [email])
        with _changing(email, email, "joined") as person:
            person.name, person.password, person.level, person.is_active = name, hashed, ADMIN, True
            _end_access(person)
            Authenticator.objects.filter(user=person).delete()
    return person


def invite(actor: str, email: str, level: str) -> str:
    """Returns the link. The level is given only once it is used, so a mistyped address is asked about nothing."""
    email = _address(email)
    with changes.policy_change():
        add_people(actor, [email])
        with _changing(actor, email, "invited") as person:
            if not person.is_active:
                raise Refused(_("%(email)s is deactivated. Reactivate them first.") % {"email": email})
            if person.has_usable_password() or _RANK[level] < _RANK[person.level]:
                raise Refused(_("%(email)s already has an account. Change its access instead.") % {"email": email})
            return _new_link(actor, person, level, INVITATION_LIFE)


def withdraw_invitation(actor: str, email: str) -> None:
    with _changing(actor, email) as person:
        Invitation.objects.filter(person=person).delete()


def accept_invitation(token: str, name: str, password: str) -> Person:
    hashed = make_password(password or None)
    with changes.policy_change():
        invitation = find_invitation(token)
        if invitation is None or invitation.person is None:
            raise Refused(_("This link has been used or has expired."))
        with _changing(invitation.person.email, invitation.person.email, "joined") as person:
            person.name, person.password, person.level = name, hashed, invitation.level
            invitation.delete()
    return person


def arrive_by_sso(person: Person) -> Person:
    """The provider has vouched for the address, which is all that an invitation's link would have shown."""
    waiting = Invitation.objects.filter(person=person, expires_at__gt=clock.now())
    if waiting.exists():
        with changes.policy_change():
            if invitation := waiting.first():
                with _changing(person.email, person.email, "joined") as person:
                    _move(person, invitation.level)
    return person


def set_level(actor: str, email: str, level: str) -> None:
    with _changing(actor, email) as person:
        if level != person.level:
            _move(person, level)


def deactivate(actor: str, email: str) -> None:
    with _changing(actor, email, "deactivated") as person:
        person.is_active = False
        _end_access(person)


def reactivate(actor: str, email: str) -> None:
    with _changing(actor, email, "reactivated") as person:
        if not person.is_active:
            # A mail that was being sent during the deactivation may have left a link behind.
            _end_access(person)
            person.is_active = True


def recover(actor: str, email: str, *, as_admin: bool) -> str:
    """For someone who is locked out: drops all that they signed in with, and returns a link to start again."""
    with _changing(actor, _address(email), "recovered") as person:
        _end_access(person)
        Authenticator.objects.filter(user=person).delete()
        person.is_active = True
        person.set_unusable_password()
        return _new_link(actor, person, ADMIN if as_admin else person.level, OPERATOR_LINK_LIFE)


def set_profile(email: str, name: str, language: str, time_zone: str) -> None:
    with _changing(email, email) as person:
        person.name, person.language, person.time_zone = name, language, time_zone


def set_password(email: str, password: str) -> None:
    # Hashing is slow on purpose, so it happens before the lock that holds up decisions.
    hashed = make_password(password)
    with _changing(email, email, "password_set") as person:
        person.password = hashed
        Invitation.objects.filter(person=person, level=person.level).delete()


@contextmanager
def changing_second_factor(actor: str, email: str, kind: str = "changed") -> Iterator[Person]:
    """Wraps a change to someone's second factor. Sessions that began under the old arrangement end."""
    with _changing(actor, email, kind) as person:
        yield person
        person.sign_in_version += 1


def remove_second_factor(actor: str, email: str) -> None:
    with changing_second_factor(actor, email) as person:
        Authenticator.objects.filter(user=person).delete()


@contextmanager
def _changing(actor: str, email: str, kind: str = "changed") -> Iterator[Person]:
    """Gives the person as they are under the lock, then saves and records what the block did to them."""
    with changes.policy_change():
        person = Person.objects.filter(email=email).first()
        if person is None:
            raise Refused(_("Nobody has the address %(email)s.") % {"email": quote(email)})
        before, was_admin = _state(person), person.is_active_admin
        yield person
        person.save()
        if was_admin and not person.is_active_admin:
            if not has_admin():
                raise Refused(_("%(email)s is the last admin. Make someone else an admin first.") % {"email": email})
            # They may have seen these links, and could come back through one.
            for invited in Person.objects.filter(invitation__invited_by=email):
                withdraw_invitation(actor, invited.email)
        if person.is_active_admin:
            Invitation.objects.filter(person=None).delete()
        after = _state(person)
        if after != before or kind not in ("changed", "deactivated", "reactivated"):
            changes.record(actor, f"person.{kind}", email, before=before, after=after)


def _state(person: Person) -> JsonObject:
    return {
        "name": person.name,
        "level": str(person.level),
        "active": person.is_active,
        "invited_as": Invitation.objects.filter(person=person).values_list("level", flat=True).first(),
        "has_password": person.has_usable_password(),
        "second_factor": has_second_factor(person),
        "language": person.language,
        "time_zone": person.time_zone,
    }


def _move(person: Person, level: str) -> None:
    if person.level == APPROVER != level:
        # An approver's session may have begun with only an emailed code.
        person.sign_in_version += 1
    person.level = level
    Invitation.objects.filter(person=person).delete()


def _end_access(person: Person) -> None:
    person.sign_in_version += 1
    Link.objects.filter(ask__person=person).delete()
    person.asks.filter(hold__check_at__isnull=False).update(told=False)
    Invitation.objects.filter(person=person).delete()


def _new_link(actor: str, person: Person | None, level: str, life: timedelta) -> str:
    token = new_token()
    if person:
        Invitation.objects.filter(person=person).delete()
    Invitation.objects.create(
        digest=token_digest(token), person=person, level=level, invited_by=actor, expires_at=clock.now() + life
    )
    return settings.BASE_URL + reverse("invitation" if person else "setup", args=[token])


def _address(text: str) -> str:
    try:
        return email_address(text.strip())
    except ValueError as error:
        raise Invalid([(("email",), str(error))]) from None
