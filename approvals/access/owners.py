"""Which team a thing belongs to."""

from django.utils.translation import gettext as _

from approvals.access.actors import Actor, Forbidden, OutOfReach, Right
from approvals.engine.teams import INSTALLATION
from approvals.errors import Invalid, Place
from approvals.models import Agent, Group, Role, Source

Ownable = type[Agent | Role | Group | Source]
# What an event's subject names, by the first word of its kind.
_SUBJECTS: dict[str, Ownable] = {
    **dict.fromkeys(("agent", "key", "advice", "connection", "review"), Agent),
    **dict.fromkeys(("source", "upstream"), Source),
    "role": Role,
    "group": Group,
}


def team_of(model: Ownable, name: str) -> str:
    """What does not exist counts as the installation's, so a refusal does not tell a team whether it does."""
    return model.objects.filter(name=name).values_list("team", flat=True).first() or INSTALLATION


def require(actor: Actor, model: Ownable, name: str, right: Right = Right.ADMINISTER) -> None:
    actor.require_somewhere(right)
    if not actor.may(right):
        actor.require(right, team_of(model, name))


def may_write(actor: Actor, model: Ownable, name: str) -> bool:
    """Whether it is the actor's, or does not exist yet."""
    actor.require_somewhere(Right.ADMINISTER)
    if actor.may(Right.ADMINISTER):
        return True
    return not model.objects.filter(name=name).exclude(team__in=actor.teams_with(Right.ADMINISTER)).exists()


def require_unless_new(actor: Actor, model: Ownable, name: str) -> None:
    if not may_write(actor, model, name):
        raise Forbidden


def team_to_give(actor: Actor, place: Place, stated: str | None, stored: str | None) -> str:
    """The team that a thing has once saved. `stored` is None for a new one.

    Left unsaid it is the installation, except that a team's admins keep what is theirs and own what they make.
    """
    actor.require_somewhere(Right.ADMINISTER)
    if actor.may(Right.ADMINISTER):
        return stated or INSTALLATION
    own = actor.teams_with(Right.ADMINISTER)
    if stored is not None and stored not in own:
        raise OutOfReach([(place, _("is not your team's to change"))])
    team = stated or stored or (min(own) if len(own) == 1 else None)
    if team is None:
        raise Invalid([((*place, "team"), _("is required, since you administer more than one"))])
    if team not in own:
        raise OutOfReach([((*place, "team"), _("must be a team that you administer"))])
    return team


def team_of_subject(kind: str, subject: str) -> str:
    model = _SUBJECTS.get(kind.partition(".")[0])
    return team_of(model, subject) if model else INSTALLATION
