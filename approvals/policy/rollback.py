"""Makes policy what it was in an earlier version, as a new one."""

from django.utils.translation import gettext as _

from approvals import changes
from approvals.access import owners, scoped
from approvals.access.actors import Actor, Right
from approvals.engine.entries import Entries, Entry, Step, steps_between, teams_concerned
from approvals.engine.teams import INSTALLATION
from approvals.errors import Refused
from approvals.formats import codec
from approvals.formats.text import shorten
from approvals.models import Agent, Key, Tool
from approvals.policy import keys, versions, writing
from approvals.policy.attempts import MAX_COMMENT, Attempt, attempt


def restore(
    actor: Actor, number: int, *, dry_run: bool = False, comment: str = "", check: changes.Check = changes.no_check
) -> Attempt:
    """A team's admins restore only what was theirs then and still is."""
    actor.require_somewhere(Right.ADMINISTER)
    if not scoped.versions(actor).filter(number=number).exists():
        raise Refused(f"There is no version {number}.")

    def change() -> list[str]:
        check()
        now = versions.read_entries()
        then = _as_far_as_possible(versions.entries_at(number), now)
        steps = [step for step in steps_between(now, then) if _is_within_reach(actor, step, now, then)]
        warnings = [
            _("The MCP server of %s stays as it is now.") % step.name for step in steps if step.kind == "server"
        ]
        steps = [step for step in steps if step.kind != "server"]
        warnings += [_("%s is closed until it is reviewed again.") % step.name for step in steps if _closes(step)]
        revoke_old_keys(actor, steps)
        warnings += writing.write(actor, steps, {})
        if steps:
            own = actor.teams_with(Right.ADMINISTER)
            team = min(own) if len(own) == 1 and not actor.may(Right.ADMINISTER) else INSTALLATION
            changes.record(actor, "version.restored", str(number), team=team)
        return warnings

    told = f"Restored version {number}."
    return attempt(actor, change, keep=not dry_run, comment=shorten(f"{told} {comment}".strip(), MAX_COMMENT))


def revoke_old_keys(actor: Actor, steps: list[Step]) -> None:
    """The keys of an archived agent open nothing, and a step that brings the agent back must not change that."""
    actor.require_somewhere(Right.ADMINISTER)
    returning = [step.name for step in steps if step.kind == "agent" and step.before is None]
    for key in Key.objects.filter(agent__name__in=returning, revoked_at=None):
        keys.revoke_key(actor, key.prefix)


def _as_far_as_possible(then: Entries, now: Entries) -> Entries:
    """A review holds only for the definition that it saw. A later source stays, closed, since calls refer to it."""
    possible = dict(then)
    meanings = Tool.objects.values_list("source__name", "name", "meaning", "accepted_meaning")
    known = {f"{source}/{name}": both for source, name, *both in meanings}
    for (kind, name), entry in then.items():
        if kind == "tool" and name not in known:
            del possible[kind, name]
        elif kind == "tool" and entry != now.get((kind, name)) and entry.value["meaning"] not in known[name]:
            possible[kind, name] = Entry(codec.dumps(entry.value | {"meaning": ""}), entry.team)
    for (kind, name), entry in now.items():
        if kind == "source" and (kind, name) not in then:
            team = entry.team if ("team", entry.team) in then else INSTALLATION
            possible[kind, name] = Entry(codec.dumps({"team": team} if team else {}), team)
    return possible


def _is_within_reach(actor: Actor, step: Step, now: Entries, then: Entries) -> bool:
    teams = teams_concerned(step, now, then)
    if step.kind == "agent" and step.before is None:
        teams.add(owners.team_of(Agent, step.name))
    return all(actor.may(Right.ADMINISTER, team) for team in teams)


def _closes(step: Step) -> bool:
    return step.kind == "tool" and step.after is not None and not step.after["meaning"]
