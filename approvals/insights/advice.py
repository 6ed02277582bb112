"""What an admin could take away or tidy. Advice is applied or dismissed by a person, and never by itself."""

import time
from datetime import datetime, timedelta

from django.db import transaction
from django.utils.translation import gettext as _

from approvals import changes, clock, models
from approvals.access import owners, scoped
from approvals.access.actors import Actor, Right
from approvals.engine.policy import Agent, Policy
from approvals.engine.tools import Catalogue, Tool
from approvals.errors import Conflict, Refused
from approvals.insights import rolling
from approvals.insights.findings import Finding, key_prefix, key_suffix
from approvals.insights.study import Study
from approvals.models.advice import Advice, Dismissal
from approvals.policy import editing, snapshot
from approvals.policy.reading import policy_for, visible_part

DAYS = 30
STALE_AFTER = timedelta(minutes=10)
# When this process last stored each agent's findings, and under what. A snapshot keeps the objects that are unchanged.
_refreshed: dict[str, tuple[datetime, Agent, Catalogue]] = {}


def findings_for(policy: Policy, agent: Agent, days: int = DAYS) -> list[Finding]:
    """Worked out now, the weightiest first, without those that were dismissed."""
    dismissed = set(Dismissal.objects.filter(agent_id=agent.id).values_list("key", flat=True))
    found = (finding for finding in Study(policy, agent, days).findings() if finding.key not in dismissed)
    return sorted(found, key=lambda finding: -finding.weight)


def top_findings(actor: Actor, limit: int, tool: Tool | None = None, agent_id: int | None = None) -> list[Finding]:
    """Across all agents, as last stored, in one query. Or those about one tool, or for one agent."""
    actor.require_somewhere(Right.READ)
    rows = Advice.objects.filter(agent__in=scoped.agents(actor).filter(archived=False)).exclude(
        key__in=Dismissal.objects.values("key")
    )
    if agent_id is not None:
        rows = rows.filter(agent_id=agent_id)
    if tool:
        rows = rows.filter(key__endswith=key_suffix(tool.source, tool.name))
    return [Finding.from_json(row.finding) for row in rows.order_by("-weight", "key")[:limit]]


def refresh() -> None:
    """Everything at once, for history that was made in bulk."""
    rolling.catch_up()
    for name in snapshot.current().policy.agents:
        refresh_agent(name)


def refresh_stale(seconds: float) -> None:
    """A little at a time, since the worker can share a process with decisions. Agents that changed come first."""
    policy, deadline = snapshot.current().policy, time.monotonic() + seconds
    current = {
        name: at
        for name, (at, agent, catalogue) in _refreshed.copy().items()
        if agent is policy.agents.get(name) and catalogue is policy.catalogue
    }
    stale = sorted((name for name, at in current.items() if at < clock.now() - STALE_AFTER), key=current.__getitem__)
    for name in [*(name for name in policy.agents if name not in current), *stale]:
        refresh_agent(name)
        if time.monotonic() >= deadline:
            break


def refresh_agent(name: str) -> None:
    policy = snapshot.current().policy
    if agent := policy.agents.get(name):
        rows = [
            Advice(key=each.key, agent_id=agent.id, weight=each.weight, finding=each.as_json())
            for each in findings_for(policy, agent)
        ]
        with transaction.atomic():
            Advice.objects.filter(agent_id=agent.id).delete()
            Advice.objects.bulk_create(rows, ignore_conflicts=True)
        _refreshed[name] = clock.now(), agent, policy.catalogue


def apply_advice(actor: Actor, key: str, days: int = DAYS, version: str | None = None) -> Finding:
    """Pass the `version` that the person saw, and the fix is refused if it has come to do something else."""
    actor.require_somewhere(Right.ADMINISTER)
    # Worked out first, since decisions wait for as long as a policy change lasts.
    seen = snapshot.current()
    agent, finding = _find(visible_part(actor, seen.policy), key, days)
    if finding.fix is None:
        raise Refused(_("This advice has no change to apply."))
    with changes.policy_change():
        if version not in (None, finding.version) or snapshot.read_revision() != seen.revision:
            raise Conflict(_("This advice has changed since you saw it. Look at it again."))
        editing.save(actor, agents={agent.name: finding.fix(agent.spec)})
        _record(actor, "advice.applied", finding)
    refresh_agent(agent.name)
    return finding


def dismiss_advice(actor: Actor, key: str, days: int = DAYS) -> None:
    """It stays away until `restore_advice`. Raises Conflict if it no longer applies."""
    actor.require_somewhere(Right.ADMINISTER)
    agent, finding = _find(policy_for(actor), key, days)
    actor.require(Right.ADMINISTER, agent.team)
    with changes.recording():
        if Dismissal.objects.get_or_create(key=key, agent_id=agent.id)[1]:
            _record(actor, "advice.dismissed", finding)


def dismissed_count(agent_id: int) -> int:
    return Dismissal.objects.filter(agent_id=agent_id).count()


def restore_advice(actor: Actor, name: str) -> None:
    """Brings back all that was dismissed for one agent."""
    owners.require(actor, models.Agent, name)
    with changes.recording():
        if count := Dismissal.objects.filter(agent=editing.get_agent(name)).delete()[0]:
            changes.record(actor, "advice.restored", name, count=count)
    refresh_agent(name)


def _find(policy: Policy, key: str, days: int) -> tuple[Agent, Finding]:
    for agent in policy.agents.values():
        if key.startswith(key_prefix(agent.name)):
            for finding in findings_for(policy, agent, days):
                if finding.key == key:
                    return agent, finding
    raise Conflict(_("This advice no longer applies."))


def _record(actor: Actor, kind: str, finding: Finding) -> None:
    changes.record(actor, kind, finding.agent, advice=finding.kind, source=finding.source, tool=finding.tool)
