"""From the engine's verdict to the answer that is given. Both are recorded."""

from collections.abc import Callable, Collection
from dataclasses import replace

from approvals.engine.actions import ALL, in_order
from approvals.engine.decide import some
from approvals.engine.groups import asked_so_far, panels
from approvals.engine.hiding import Hidden
from approvals.engine.notes import Note, Origin
from approvals.engine.policy import Agent, Policy
from approvals.engine.tools import Tool
from approvals.engine.verdicts import ToolCall, Verdict
from approvals.formats.text import shorten, visible


def enforce(
    policy: Policy,
    agent: Agent,
    verdict: Verdict,
    on_behalf_of: str = "",
    hidden: Hidden | None = None,
    count_waiting: Callable[[], int] = lambda: 0,
) -> Verdict:
    """A call that should be held is denied if it cannot be. `count_waiting` gives the agent's other held calls."""
    if verdict.decision != "pending" or verdict.access is None:
        return verdict
    if hidden and hidden.obscured:
        return _denied(verdict, "invalid_arguments", _about("obscured", hidden.obscured))
    if (waiting := count_waiting()) >= agent.spec.max_pending:
        return _denied(verdict, "too_many_pending", (*verdict.notes, Note("too_many", {"bound": str(waiting)})))
    asked = asked_so_far(panels(policy.groups, verdict.groups, on_behalf_of), escalations=0)
    if len(asked) < len(verdict.groups) or any(len(panel.people) < panel.quorum for panel in asked):
        return _denied(verdict, "no_approvers", (*verdict.notes, Note("no_approvers")))
    if hidden and hidden.repeating:
        return replace(verdict, notes=(*verdict.notes, *_about("repeats_secret", hidden.repeating)))
    return verdict


def observe(policy: Policy, agent: Agent, call: ToolCall, verdict: Verdict) -> Verdict:
    """In place of `enforce`, for an agent that is observing: what policy would hold or deny is allowed."""
    # A stop switch and a person's no are not policy.
    if verdict.decision == "allow" or verdict.reason in ("agent_paused", "rejected"):
        return verdict
    if call.problem:
        return _unfit(verdict, "invalid_arguments", Note("invalid", {"problem": f"{call.problem.rstrip('.')}."}))
    if call.carries_link:
        return _unfit(verdict, "personal_link", Note("personal_link"))
    tool = verdict.tool
    if call.forwarded and not (tool and tool.source in agent.sources and tool.state not in ("removed", "broken")):
        return verdict
    is_known = tool is not None and tool.state == "reviewed"
    if barred := _barred(policy, agent, call, tool):
        if is_known and not verdict.actions.isdisjoint(barred):
            return verdict
        if not is_known or _may_pick_others(call, verdict):
            action = in_order(barred)[0]
            doubt = Note("could_be_never", {"action": action}, barred[action])
            return replace(verdict, notes=(*verdict.notes, doubt))
    actions = verdict.actions if is_known else ALL
    return replace(verdict, decision="allow", reason="observed", actions=actions, would=verdict)


def _barred(policy: Policy, agent: Agent, call: ToolCall, tool: Tool | None) -> dict[str, Origin]:
    """Each action that observing does not open, and why. A call that fits no one tool counts for all that it could."""
    barred: dict[str, Origin] = {}
    if agent.team:
        named = {call.source} if call.source else policy.catalogue.sources_naming(call.name) or agent.sources
        for source in sorted([tool.source] if tool else named):
            barred |= dict.fromkeys(ALL - agent.ceiling(source), Origin("share", agent.team, source))
    return barred | dict.fromkeys(agent.spec.never, Origin("never", agent.name))


def _may_pick_others(call: ToolCall, verdict: Verdict) -> bool:
    """An argument that picks the actions is trusted only if the schema holds: `Operation` could hide beside it."""
    tool = verdict.tool
    if tool is None or verdict.step not in ("actions", "schema") or tool.actions.possibilities() == {verdict.actions}:
        return False
    return bool(tool.schema.errors(call.arguments, mask=True))


def _unfit(verdict: Verdict, reason: str, note: Note) -> Verdict:
    return replace(verdict, decision="deny", reason=reason, notes=(note,), step="schema")


def _denied(verdict: Verdict, reason: str, notes: tuple[Note, ...]) -> Verdict:
    return replace(verdict, decision="deny", reason=reason, notes=notes, step="person")


def _about(code: str, arguments: Collection[str]) -> tuple[Note, ...]:
    return some([Note(code, {"argument": visible(shorten(name, 80))}) for name in arguments])
