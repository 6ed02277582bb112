"""The stop switches: one for each agent, and one for everything."""

from django.utils.translation import gettext as _

from approvals import changes
from approvals.access import owners
from approvals.access.actors import Actor, Right
from approvals.errors import Conflict
from approvals.models import Agent, PolicyState
from approvals.policy.editing import get_agent


def set_paused(actor: Actor, name: str, paused: bool, seen: str | None = None) -> None:
    """Given the `pause_version` that was seen, it lifts no later pause. Pausing never waits on that."""
    actor.require_somewhere(Right.ADMINISTER)
    with changes.policy_change():
        owners.require(actor, Agent, name)
        agent = get_agent(name)
        if agent.paused and not paused and seen not in (None, pause_version(name)):
            text = _("%(name)s was paused again after you opened this page, so it stays paused.")
            raise Conflict(text % {"name": name})
        if agent.paused != paused:
            agent.paused = paused
            agent.save(update_fields=["paused"])
            changes.record(actor, "agent.paused" if paused else "agent.resumed", name)


def set_stopped(actor: Actor, stopped: bool, seen: str | None = None) -> None:
    """Lifting it leaves alone the agents that were paused by name. `seen` is a `stop_version`."""
    actor.require(Right.ADMINISTER)
    with changes.policy_change():
        if PolicyState.objects.filter(stopped=not stopped).update(stopped=stopped):
            if not stopped and seen not in (None, stop_version()):
                raise Conflict(_("Everything was stopped again after you opened this page, so it stays stopped."))
            changes.record(actor, "everything.stopped" if stopped else "everything.resumed")


def pause_version(name: str) -> str:
    return changes.version_of(name, "agent.paused")


def stop_version() -> str:
    return changes.version_of("", "everything.stopped")
