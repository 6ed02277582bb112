"""Who owns a source and shares it, and removing one that nothing refers to."""

from django.utils.translation import gettext as _

from approvals import changes
from approvals.access import owners
from approvals.access.actors import Actor, Right
from approvals.engine.actions import in_order
from approvals.engine.teams import Ownership
from approvals.errors import Invalid, Refused
from approvals.formats.text import quote, shorten
from approvals.models import Agent, Call, Role, Source
from approvals.models.tallies import ToolTally
from approvals.policy import ownership


def set_owner(actor: Actor, name: str, stated: Ownership, check: changes.Check = changes.no_check) -> None:
    owners.require(actor, Source, name)
    place = "sources", name
    with changes.policy_change():
        check()
        source = _get(name)
        team = owners.team_to_give(actor, place, stated.team, source.team)
        shares = {other: list(in_order(actions)) for other, actions in sorted(stated.shared_with.items()) if actions}
        before, after = Ownership(source.team, source.shared_with), Ownership(team, shares)
        ownership.require_teams({(*place, "team"): team} | {(*place, "shared_with", other): other for other in shares})
        if team in shares:
            raise Invalid([((*place, "shared_with", team), "a team may permit anything on its own source")])
        if after != before:
            source.team, source.shared_with = team, shares
            source.save()
            changes.record(actor, "source.changed", name, before=before.stated(), after=after.stated())


def users(actor: Actor, name: str) -> list[str]:
    """The agents and roles with a permission on it. An archived agent counts, since it can be restored."""
    actor.require_somewhere(Right.READ)
    holders = [*Agent.objects.order_by("name"), *Role.objects.order_by("name")]
    using = [each for each in holders if any(entry["source"] == name for entry in each.spec.get("permissions", ()))]
    seen = [holder.name for holder in using if actor.may(Right.READ, holder.team)]
    return seen if len(seen) == len(using) else [*seen, _("another team")]


def was_called(name: str) -> bool:
    tools = Source.objects.filter(name=name).values("tools")
    # Tallies outlive the calls that are pruned.
    return Call.objects.filter(tool__in=tools).exists() or ToolTally.objects.filter(tool_id__in=tools).exists()


def remove(actor: Actor, name: str) -> None:
    """Its tools, their reviews and its server's settings go too."""
    owners.require(actor, Source, name)
    with changes.policy_change():
        source = _get(name)
        if names := users(actor, name):
            raise Refused(f"{name} is still used by {shorten(', '.join(names), 300)}.")
        if was_called(name):
            raise Refused(f"{name} cannot be removed, since the history of calls refers to its tools.")
        changes.record(actor, "source.removed", name, removed=sorted(source.tools.values_list("name", flat=True)))
        source.tools.all().delete()
        source.delete()


def _get(name: str) -> Source:
    if (source := Source.objects.filter(name=name).first()) is None:
        raise Refused(f"There is no source named {quote(name)}.")
    return source
