"""Changes to approver groups, roles and agents. The policy file and the dashboard both come through here."""

from collections.abc import Callable, Collection, Iterable, Mapping
from types import MappingProxyType
from typing import Any

from django.contrib.auth.hashers import make_password
from django.utils.translation import gettext as _

from approvals import changes
from approvals.access import owners
from approvals.access.actors import Actor, Right
from approvals.engine.base_spec import Spec
from approvals.engine.fields import plain_name
from approvals.engine.policy import Policy
from approvals.engine.specs import AgentSpec, GroupSpec, Mode, RoleSpec
from approvals.errors import Invalid, Refused
from approvals.formats import codec
from approvals.formats.text import quote
from approvals.models import Agent, Group, Person, Role, Team
from approvals.policy import commentary, names, ownership, snapshot
from approvals.policy.reading import groups_named, policy_for
from approvals.policy.references import Problem, References

_NONE: Mapping[str, Any] = MappingProxyType({})


def save(
    actor: Actor,
    *,
    groups: Mapping[str, GroupSpec] = _NONE,
    roles: Mapping[str, RoleSpec] = _NONE,
    agents: Mapping[str, AgentSpec] = _NONE,
    check: changes.Check = changes.no_check,
    from_history: bool = False,
) -> list[Problem]:
    """Make each named thing exactly its spec, all or none. Returns warnings; raises Invalid.

    Settings that come `from_history` were accepted once. Whatever in them has ceased to fit fails closed.
    """
    actor.require_somewhere(Right.ADMINISTER)
    with changes.policy_change():
        check()
        policy = policy_for(actor)
        groups = ownership.with_teams(actor, "approvers", Group, groups)
        roles = ownership.with_teams(actor, "roles", Role, roles)
        agents = ownership.with_teams(actor, "agents", Agent, agents)
        references = References(policy.catalogue, {*policy.groups, *groups}, {*policy.roles, *roles})
        for name, group in groups.items():
            references.check_group(("approvers", name), name, group)
        before: dict[tuple[str, str], RoleSpec] = {
            ("roles", name): policy.roles[name].spec for name in roles.keys() & policy.roles.keys()
        }
        stored = Agent.objects.filter(name__in=agents.keys() - policy.agents.keys())
        before |= {("agents", row.name): AgentSpec.model_validate(row.spec) for row in stored}
        before |= {("agents", name): policy.agents[name].spec for name in agents.keys() & policy.agents.keys()}
        for section, holders in (("roles", roles), ("agents", agents)):
            for name, holder in holders.items():
                was = holder if from_history else before.get((section, name))
                references.warnings += ownership.check_shares(actor, policy, (section, name), holder, was)
                references.check_holder((section, name), holder, was)
        for section, model, specs in (("approvers", Group, groups), ("roles", Role, roles), ("agents", Agent, agents)):
            references.problems += (((section, name), text) for name, text in names.clashes(model, specs))
        if references.problems:
            raise Invalid(references.problems)
        add_people(actor, (email for group in groups.values() for email in group.members))
        add_people(actor, (email for agent in agents.values() for email in agent.user_emails))
        store(actor, Group, groups)
        store(actor, Role, roles)
        store(actor, Agent, agents)
        if any(tool.commentary for tool in policy.catalogue.by_id.values()):
            commentary.check(actor)
        return references.warnings


def create(actor: Actor, name: str, spec: AgentSpec | RoleSpec | GroupSpec) -> None:
    """As `save`, but never over something that exists."""
    actor.require_somewhere(Right.ADMINISTER)
    with changes.policy_change():
        if isinstance(spec, GroupSpec):
            _require_free(Group, name, _("There is already a group with this name."))
            save(actor, groups={name: spec})
            return
        taken = _("That name is taken. An archived agent keeps its name.")
        if isinstance(spec, AgentSpec):
            _require_free(Agent, name, taken)
            save(actor, agents={name: spec})
        else:
            _require_free(Role, name, taken)
            save(actor, roles={name: spec})


def add_people(actor: Actor, emails: Iterable[str]) -> None:
    """Naming an address as an approver or a user is all it takes: they need no password."""
    for email in dict.fromkeys(emails):
        person, created = Person.objects.get_or_create(email=email, defaults={"password": make_password(None)})
        if created:
            changes.record(actor, "person.created", email, before=None, after={"level": person.level})
        elif person.invited:
            # They are an approver from here on. Any more that their invitation offers still waits for them to accept.
            Person.objects.filter(pk=person.pk).update(invited=False, is_active=True)
            changes.record(actor, "person.changed", email, before={"active": False}, after={"active": True})


def get_agent(name: str) -> Agent:
    agent = Agent.objects.filter(name=name, archived=False).first()
    if agent is None:
        raise Refused(f"There is no agent named {quote(name)}.")
    return agent


def set_mode(actor: Actor, name: str, mode: Mode) -> None:
    owners.require(actor, Agent, name)
    with changes.policy_change():
        save(actor, agents={name: AgentSpec.model_validate(get_agent(name).spec | {"mode": mode})})


def archive_agent(actor: Actor, name: str) -> None:
    """Its keys stop working and its history stays. Saving it again brings it back, paused."""
    owners.require(actor, Agent, name)
    with changes.policy_change():
        agent = get_agent(name)
        agent.archived = True
        agent.save(update_fields=["archived"])
        changes.record(actor, "agent.archived", name, before=agent.spec, after=None)


def restore_agent(actor: Actor, name: str) -> None:
    """Refused if a role or group that it names is gone, since it could be allowed more without them."""
    owners.require(actor, Agent, name)
    with changes.policy_change():
        if (agent := Agent.objects.filter(name=name, archived=True).first()) is None:
            raise Refused(f"There is no archived agent named {quote(name)}.")
        policy, spec = snapshot.current().policy, AgentSpec.model_validate(agent.spec)
        groups = dict.fromkeys(
            filter(
                None,
                [spec.approvers, *spec.user_groups, *(name for entry in spec.permissions for name in entry.groups())],
            )
        )
        gone = [
            *(_("the role %(name)s") % {"name": role} for role in spec.roles if role not in policy.roles),
            *(_("the approver group %(name)s") % {"name": group} for group in groups if group not in policy.groups),
        ]
        if gone:
            problem = _(
                "%(agent)s was not restored, because it relies on what has been deleted: %(gone)s. "
                "Create that again, or apply a policy file that gives the agent new settings."
            )
            raise Refused(problem % {"agent": name, "gone": ", ".join(gone)})
        save(actor, agents={name: spec})


def delete_role(actor: Actor, name: str) -> None:
    owners.require(actor, Role, name)

    def users(policy: Policy) -> list[str]:
        return [agent.name for agent in policy.agents.values() if name in agent.spec.roles]

    with changes.policy_change():
        _delete(actor, Role, name, users)


def delete_group(actor: Actor, name: str, along_with: Collection[str] = ()) -> None:
    """`along_with` are other groups that the same change deletes."""
    owners.require(actor, Group, name)

    def users(policy: Policy) -> list[str]:
        holders = [*(agent.own for agent in policy.agents.values()), *policy.roles.values()]
        escalating = [
            each.name for each in policy.groups.values() if each.spec.escalate and each.spec.escalate.to == name
        ]
        staying = [group for group in escalating if group not in along_with]
        return [holder.name for holder in holders if name in groups_named(holder)] + staying

    with changes.policy_change():
        _delete(actor, Group, name, users)


def _require_free(model: type[Group | Role | Agent], name: str, taken: str) -> None:
    if model.objects.filter(name=name).exists():
        raise Invalid([(("name",), taken)])
    if clashes := names.clashes(model, [name]):
        raise Invalid([(("name",), text) for _name, text in clashes])


def store(actor: Actor, model: type[Team | Group | Role | Agent], specs: Mapping[str, Spec]) -> None:
    """A part of other commands, which have checked the specs."""
    kind = model.__name__.lower()
    rows: dict[str, Any] = dict(model.objects.in_bulk(list(specs), field_name="name"))
    for name, spec in specs.items():
        try:
            row = rows.get(name) or model(name=plain_name(name))
        except ValueError as error:
            raise Invalid([(("name",), str(error))]) from None
        after, archived = spec.stated(), getattr(row, "archived", False)
        # Comparing the text keeps true apart from 1.
        if row.pk and not archived and codec.canonical(row.spec) == codec.canonical(after):
            continue
        verb = "restored" if archived else "changed" if row.pk else "created"
        team = name if model is Team else after.get("team", "")
        changes.record(actor, f"{kind}.{verb}", name, team=team, before=row.spec if row.pk else None, after=after)
        row.spec = after
        if not isinstance(row, Team):
            row.team = team
        if archived and isinstance(row, Agent):
            # Its old keys work again, so someone must choose to let it run.
            row.archived, row.paused = False, True
            changes.record(actor, "agent.paused", name, team=team)
        row.save()


def _delete(actor: Actor, model: type[Group | Role], name: str, users: Callable[[Policy], list[str]]) -> None:
    kind = model.__name__.lower()
    row = model.objects.filter(name=name).first()
    if row is None:
        raise Refused(f"There is no {kind} named {quote(name)}.")
    if users(snapshot.current().policy):
        seen = dict.fromkeys(users(policy_for(actor)))
        raise Refused(f"{name} is still used by {', '.join(seen) or 'another team'}.")
    changes.record(actor, f"{kind}.deleted", name, before=row.spec, after=None)
    row.delete()
