"""Tokens for the admin API."""

import secrets
from datetime import datetime, timedelta

from django.utils.translation import gettext as _

from approvals import changes, clock
from approvals.access import owners
from approvals.access.actors import Actor, Forbidden, Kind, Right
from approvals.engine.fields import plain_name
from approvals.errors import Invalid
from approvals.formats.credentials import new_token, token_digest
from approvals.formats.text import quote
from approvals.models import AdminToken, Person, Team

# So that reading does not mean a write for each request.
NOTE_USE_EVERY = timedelta(minutes=1)


def create(
    actor: Actor, name: str, *, team: str = "", read_only: bool = False, expires_at: datetime | None = None
) -> str:
    """Returns the token itself, which is kept nowhere."""
    team = owners.team_to_give(actor, (), team, None)
    # It would outlive the revoking of the token that made it.
    if actor.kind is Kind.TOKEN:
        raise Forbidden
    try:
        name = plain_name(name)
    except ValueError as error:
        raise Invalid([(("name",), str(error))]) from None
    prefix = f"tca_{secrets.token_hex(4)}"
    secret = f"{prefix}_{new_token()}"
    about = {"read_only": read_only, "prefix": prefix}
    with changes.policy_change():
        if team and not Team.objects.filter(name=team).exists():
            raise Invalid([(("team",), f"there is no team named {quote(team)}")])
        if any(each.state == "live" for each in AdminToken.objects.filter(name__iexact=name)):
            raise Invalid([(("name",), _("a token that is in use has this name"))])
        AdminToken.objects.create(
            name=name, team=team, digest=token_digest(secret), expires_at=expires_at, sponsor=actor.sponsor, **about
        )
        expiry = expires_at and expires_at.isoformat()
        changes.record(actor, "token.created", name, call=None, team=team, expires_at=expiry, **about)
    return secret


def revoke(actor: Actor, token: AdminToken) -> None:
    actor.require_somewhere(Right.ADMINISTER)
    actor.require(Right.ADMINISTER, token.team)
    _revoke(actor, token)


def end_unsponsored(actor: Actor, person: Person) -> None:
    """A part of other commands. Its maker has seen a token, so it must not outlast their own access."""
    maker = Actor.signed_in(person)
    for token in AdminToken.objects.filter(sponsor=person.email, revoked_at=None):
        if not maker.may(Right.ADMINISTER, token.team):
            _revoke(actor, token)


def identify(secret: str) -> Actor | None:
    token = AdminToken.objects.filter(digest=token_digest(secret)).first()
    if token is None or token.state != "live":
        return None
    if token.last_used_at is None or token.last_used_at < clock.now() - NOTE_USE_EVERY:
        AdminToken.objects.filter(pk=token.pk).update(last_used_at=clock.now())
    return Actor.holding(token)


def _revoke(actor: Actor, token: AdminToken) -> None:
    # After whatever change it is making has ended.
    with changes.exclusively():
        if AdminToken.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=clock.now()):
            changes.record(actor, "token.revoked", token.name, team=token.team, prefix=token.prefix)
