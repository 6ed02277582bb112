"""An approver who is away until a date, and the deputy who has their place meanwhile."""

from datetime import datetime, timedelta

from django.utils.translation import gettext as _

from approvals import clock
from approvals.access.actors import SYSTEM, Actor, Right
from approvals.errors import Invalid
from approvals.models import Person
from approvals.policy import second_person
from approvals.policy.person_changes import changing

LONGEST = timedelta(days=366)


def set_away(actor: Actor, email: str, until: datetime, deputy: str) -> None:
    _require_self_or_admin(actor, email)
    if not clock.now() < until <= clock.now() + LONGEST:
        raise Invalid([(("until",), _("choose a day within the next year"))])
    stand_in = Person.objects.filter(email=deputy.lower(), is_active=True).exclude(email=email).first()
    if stand_in is None:
        raise Invalid([(("deputy",), _("choose someone else who is already an approver or has an account here"))])
    second_person.require_for_person(actor, email, {"deputy": stand_in.email, "away_until": until.isoformat()})
    with changing(actor, email) as person:
        person.away_until, person.deputy = until, stand_in


def come_back(actor: Actor, email: str) -> None:
    _require_self_or_admin(actor, email)
    with changing(actor, email) as person:
        person.away_until, person.deputy = None, None


def end_due() -> None:
    """The sweep calls this, and so does each vote, since a deputy's time must end even with no worker."""
    for email in Person.objects.filter(away_until__lte=clock.now()).values_list("email", flat=True):
        with changing(SYSTEM, email) as person:
            if person.away_until and person.away_until <= clock.now():
                person.away_until, person.deputy = None, None


def _require_self_or_admin(actor: Actor, email: str) -> None:
    if not (actor.has_session and actor.is_person(email)):
        actor.require(Right.ADMINISTER)
