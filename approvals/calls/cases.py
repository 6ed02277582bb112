"""A runtime's question, the case that it becomes under one snapshot, and the answer."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any

from approvals.calls import concealing, enforcement, keyboard
from approvals.calls.caller import Caller
from approvals.engine import secrets
from approvals.engine.actions import ALL, READ_ONLY, in_order
from approvals.engine.decide import assess, conclude
from approvals.engine.facts import FactSource
from approvals.engine.grounds import Grounds, grounds_of
from approvals.engine.notes import Note, message_for_model
from approvals.engine.verdicts import ToolCall, Verdict
from approvals.formats import codec
from approvals.formats.codec import JsonObject
from approvals.models import Call, Hold
from approvals.models.calls import alias_key
from approvals.models.runs import run_key
from approvals.notifications.links import without_links
from approvals.policy.snapshot import Snapshot

REJECTION_STANDS = timedelta(minutes=10)
ATTEMPT_LASTS = timedelta(minutes=10)
DUPLICATE_WINDOW = timedelta(hours=1)


@dataclass(slots=True)
class Question:
    caller: Caller
    call: ToolCall
    call_id: str = ""
    attempt: str = ""
    justification: str = ""
    accept_edits: bool = False
    # What a model wrote as its arguments, when that could not be read.
    unparsed: str | None = None
    traceparent: str = field(default="", kw_only=True)


@dataclass(slots=True)
class Answer:
    id: str
    decision: str
    reason: str
    notes: tuple[Note, ...]
    source: str
    tool: str
    actions: tuple[str, ...]
    # With an allow: what to run.
    arguments: JsonObject | None = None
    # Commentary in them that is as the approver saw it, and not as this question has it.
    reworded: tuple[str, ...] = ()
    expires_at: datetime | None = None
    # With already_allowed: `status` and `result`.
    outcome: JsonObject | None = None
    # A tool can echo a secret, so the result of such a call is kept nowhere.
    has_secrets: bool = False
    # With `observed`: the `decision` and `reason` that policy gave.
    would: JsonObject | None = None

    @property
    def message(self) -> str:
        return message_for_model(self.decision, self.reason, self.notes)

    @classmethod
    def about(cls, call: Call, decision: str, reason: str, notes: tuple[Note, ...], **more: Any) -> "Answer":
        return cls(str(call.uuid), decision, reason, notes, call.source, call.tool_name, (*call.action_list,), **more)


class Case:
    """All that can be worked out before a lock is taken. Raises UnknownKey."""

    def __init__(self, snapshot: Snapshot, question: Question) -> None:
        self.snapshot, self.question = snapshot, question
        self.agent = agent = question.caller.agent_in(snapshot)
        asked = replace(question.call, on_behalf_of=person) if (person := question.caller.person) else question.call
        tools = snapshot.policy.matching(agent, asked.name, asked.source)
        self.tool = tool = tools[0] if len(tools) == 1 else None
        # Undo what the listing changed, such as `top` for `$top`, before anything is judged, hashed or stored.
        if tool and (arguments := tool.definition.as_judged(asked.arguments)) is not asked.arguments:
            asked = replace(asked, arguments=arguments)
        # `hidden` is what is stored and hashed in place of the call's arguments and context.
        self.call, self.hidden = call, hidden = concealing.conceal(
            snapshot.policy, agent, tool, asked, question.unparsed
        )
        self.assessment = assess(snapshot.policy, agent, call)
        self.tool_name = tool.name if tool and not tool.is_fallback else call.name
        self.justification = question.justification and hidden.in_text(without_links(question.justification))
        essence = tool.without_commentary(hidden.arguments) if tool else hidden.arguments
        identity = [
            agent.id,
            self.tool_name,
            essence,
            hidden.context,
            call.on_behalf_of,
            question.accept_edits,
        ]
        # Without the run, since a runtime that crashed may send the same call under a new one.
        self.fingerprint = codec.digest(identity)
        # The key and digest of its CallAlias, if it has a call_id.
        self.alias = self.alias_digest = ""
        if question.call_id:
            self.alias = alias_key(agent.id, question.call_id, call.run, call.on_behalf_of, is_own=bool(person))
            self.alias_digest = codec.digest([call.source, call.name, essence])[:32]
        self.run_key = call.run and run_key(agent.id, call.on_behalf_of, call.run)
        # The limits that could count it. An approver's edit can pick other actions, and an observed call can have all.
        actions = ALL if question.accept_edits or agent.observing else self.assessment.actions
        self.limits = agent.limits_counting(tool, actions) if tool else []

    @property
    def needs_person(self) -> bool:
        """Whether it takes an approval or a grant, as far as can be told without facts."""
        return self.assessment.asks and not self.agent.observing

    @property
    def may_duplicate(self) -> bool:
        """Whether running it twice could do harm."""
        return self.tool is not None and not self.tool.idempotent and self.assessment.actions != READ_ONLY

    def conclude(self, facts: FactSource, arguments: JsonObject | None = None) -> Verdict:
        """`arguments` are an approver's edit, to be judged in place of the call's own."""
        assessment = self.assessment
        if arguments is not None and arguments is not self.call.arguments:
            assessment = assess(self.snapshot.policy, self.agent, replace(self.call, arguments=arguments))
        verdict = conclude(assessment, facts)
        if self.call.has_secrets:
            evidence = tuple(replace(each, value=self.hidden.in_text(each.value)) for each in verdict.evidence)
            return replace(verdict, notes=tuple(map(self.hidden.in_note, verdict.notes)), evidence=evidence)
        return verdict

    def enforce(self, verdict: Verdict, count_waiting: Callable[[], int], *, is_held: bool = False) -> Verdict:
        """A call that `is_held` already stays with those who were asked."""
        if self.agent.observing:
            return enforcement.observe(self.snapshot.policy, self.agent, self.call, verdict)
        if not is_held:
            verdict = keyboard.hand_over(self.agent, self.call, verdict)
        policy, person = self.snapshot.policy, self.call.on_behalf_of
        return enforcement.enforce(policy, self.agent, verdict, person, self.hidden, count_waiting)

    def grounds(self, verdict: Verdict) -> Grounds:
        return grounds_of(self.agent, self.call, verdict, self.hidden.arguments)

    def answer(self, call_uuid: str, given: Verdict, hold: Hold | None = None) -> Answer:
        return Answer(
            id=call_uuid,
            decision=given.decision,
            reason=given.reason,
            notes=given.notes,
            source=self.tool.source if self.tool else self.call.source or "",
            tool=self.tool_name,
            actions=in_order(given.actions),
            arguments=self.call.arguments if given.decision == "allow" else None,
            expires_at=hold.expires_at if hold else None,
            has_secrets=self.call.has_secrets,
            would={"decision": given.would.decision, "reason": given.would.reason} if given.would else None,
        )

    def worded_as(self, call: Call) -> JsonObject:
        """Its arguments, with the commentary of an identical call that is stored in place of its own."""
        if self.tool is None or not self.tool.commentary:
            return self.call.arguments
        own, stored = self.tool.commentary_in(self.hidden.arguments), self.tool.commentary_in(call.arguments)
        if own == stored:
            return self.call.arguments
        return {name: value for name, value in self.call.arguments.items() if name not in own} | stored

    def is_like(self, call: Call) -> bool:
        """Whether a stored call asked for exactly this, even if other parts of it were secret then."""
        facts = self.call.on_behalf_of, self.question.accept_edits
        return (call.on_behalf_of, call.accept_edits) == facts and self.has_arguments_of(call, with_context=True)

    def has_arguments_of(self, call: Call, *, with_context: bool = False) -> bool:
        count = 2 if with_context else 1
        stored = codec.canonical([call.arguments, call.context][:count])
        if stored == codec.canonical([self.hidden.arguments, self.hidden.context][:count]):
            return True
        asked = [self.call.arguments, self.call.context][:count]
        restored = secrets.restore([call.arguments, call.context][:count], self.hidden.secrets)
        # A copy of a marker must not pass for its secret.
        return not secrets.has_markers(asked) and codec.canonical(restored) == codec.canonical(asked)
