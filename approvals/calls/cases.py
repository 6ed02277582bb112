"""A runtime's question, the case that it becomes under one snapshot, and the answer."""

import os
import time
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import cache
from typing import Any

from django.conf import settings
from django.utils.crypto import salted_hmac

from approvals import clock
from approvals.engine import secrets
from approvals.engine.actions import READ_ONLY, in_order
from approvals.engine.decide import NO_HISTORY, Facts, ToolCall, Verdict, decide
from approvals.engine.notes import Note, message_for_model
from approvals.engine.policy import Agent
from approvals.errors import Refused
from approvals.formats import codec
from approvals.formats.codec import Json, JsonObject
from approvals.models import Call
from approvals.policy.snapshot import Credential, Snapshot

REJECTION_STANDS = timedelta(minutes=10)
ATTEMPT_LASTS = timedelta(minutes=10)
DUPLICATE_WINDOW = timedelta(hours=1)


class UnknownKey(Refused):
    def __init__(self) -> None:
        super().__init__("The key is missing, unknown, revoked or expired.")


class UnknownCall(Refused):
    def __init__(self) -> None:
        super().__init__("This agent has no call with that id.")


@dataclass(slots=True)
class Question:
    key_digest: str
    call: ToolCall
    call_id: str = ""
    attempt: str = ""
    justification: str = ""
    accept_edits: bool = False
    # What a model wrote as its arguments, when that could not be read.
    unparsed: str | None = None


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
    expires_at: datetime | None = None
    # With already_allowed: `status` and `result`.
    outcome: JsonObject | None = None

    @property
    def message(self) -> str:
        return message_for_model(self.decision, self.reason, self.notes)

    @classmethod
    def about(cls, call: Call, decision: str, reason: str, notes: tuple[Note, ...], **more: Any) -> "Answer":
        return cls(str(call.uuid), decision, reason, notes, call.source, call.tool_name, (*call.action_list,), **more)


def identify(snapshot: Snapshot, key_digest: str) -> tuple[Credential, Agent]:
    credential = snapshot.credentials.get(key_digest)
    if credential is None or (credential.expires_at and credential.expires_at <= clock.now()):
        raise UnknownKey
    return credential, snapshot.policy.agents[credential.agent]


@dataclass(slots=True)
class Case:
    snapshot: Snapshot
    question: Question
    credential: Credential = field(init=False)
    agent: Agent = field(init=False)
    # As if the call had no history.
    verdict: Verdict = field(init=False)
    # What is stored and hashed in place of the question's own, and the secrets that were taken out.
    arguments: Json = field(init=False)
    context: JsonObject = field(init=False)
    hidden: dict[str, Json] = field(init=False)
    fingerprint: str = field(init=False)

    def __post_init__(self) -> None:
        question, call = self.question, self.question.call
        self.credential, self.agent = identify(self.snapshot, question.key_digest)
        self.verdict = decide(self.snapshot.policy, self.agent, call)
        self.arguments = call.arguments if question.unparsed is None else question.unparsed
        self.context, self.hidden = call.context, {}
        tool = self.verdict.tool
        # A misspelled name must not put a password on record, so an unknown tool has every tool's secrets.
        if names := tool.secret_arguments if tool else self.snapshot.policy.catalogue.secret_arguments:
            self._hide(names)
        parts = [self.arguments, self.context, call.on_behalf_of, question.accept_edits]
        self.fingerprint = codec.digest([self.agent.id, self.tool_name, *parts])

    def judge(self, facts: Facts, arguments: JsonObject | None = None) -> Verdict:
        call = self.question.call
        if arguments is not None and arguments is not call.arguments:
            call = replace(call, arguments=arguments)
        elif facts.waiting < self.agent.spec.max_pending and replace(facts, waiting=0) == NO_HISTORY:
            return self.verdict
        return decide(self.snapshot.policy, self.agent, call, facts)

    @property
    def tool_name(self) -> str:
        return self.verdict.tool.name if self.verdict.tool else self.question.call.name

    @property
    def alias(self) -> tuple[str, str]:
        """The key and digest of the question's CallAlias."""
        call = self.question.call
        key = codec.digest([self.agent.id, self.question.call_id])
        return key[:32], codec.digest([call.source, call.name, self.arguments])[:32]

    def row(self, verdict: Verdict, now: datetime) -> dict[str, Any]:
        """The columns of a new Call."""
        question, tool = self.question, verdict.tool
        allowed = verdict.decision == "allow"
        tracked = allowed and question.attempt and verdict.actions != READ_ONLY
        return {
            "uuid": _new_id(),
            "created_at": now,
            "agent_id": self.agent.id,
            "tool_id": tool.id if tool else None,
            "key_prefix": self.credential.prefix,
            "source": tool.source if tool else question.call.source or "",
            "tool_name": self.tool_name,
            "asked_as": question.call.name,
            "call_id": question.call_id,
            "arguments": self.arguments,
            "context": self.context,
            "on_behalf_of": question.call.on_behalf_of,
            "justification": self._without_secrets(question.justification),
            "accept_edits": question.accept_edits,
            "fingerprint": self.fingerprint,
            "actions": joined(verdict.actions),
            "decision": verdict.decision,
            "reason": verdict.reason,
            "notes": () if verdict.reason == "permitted" else verdict.notes,
            "status": _STATUSES[verdict.decision],
            "allowed_at": now if allowed else None,
            "attempt": question.attempt if tracked else "",
            "watch_until": now + DUPLICATE_WINDOW if tracked else None,
        }

    def answer(self, row: dict[str, Any], verdict: Verdict) -> Answer:
        arguments = self.question.call.arguments if verdict.decision == "allow" else None
        described = verdict.notes, row["source"], row["tool_name"], in_order(verdict.actions)
        return Answer(row["uuid"], verdict.decision, verdict.reason, *described, arguments)

    def _hide(self, names: frozenset[str]) -> None:
        key = _hiding_key(settings.SECRET_KEY)
        if isinstance(self.arguments, str):
            self.arguments = secrets.marker(self.arguments, key)
        self.arguments = secrets.hide(self.arguments, names, key, self.hidden)
        self.context = secrets.hide(self.context, names, key, self.hidden)

    def _without_secrets(self, text: str) -> str:
        if text and self.hidden:
            # Longest first, since hiding a secret that is part of another would leave the rest of that one.
            for value in sorted(set(secrets.texts_in(self.hidden)), key=len, reverse=True):
                text = text.replace(value, "\0")
            # Only now, or secrets that spell parts of this word would make the text grow with each of them.
            text = text.replace("\0", "[hidden]")
        return text


def binds(verdict: Verdict) -> bool:
    """Whether a repeat of the call_id gets this call's answer, and not a fresh decision."""
    return verdict.decision == "pending" or (verdict.decision == "allow" and verdict.actions != READ_ONLY)


@cache
def joined(actions: frozenset[str]) -> str:
    return ",".join(in_order(actions))


_STATUSES = {"allow": "allowed", "deny": "denied", "pending": "pending"}


@cache
def _hiding_key(secret_key: str) -> bytes:
    return salted_hmac("secret arguments", "", secret_key, algorithm="sha256").digest()


def _new_id() -> str:
    """A version 7 UUID. It starts with the time, so new rows land together in the index."""
    milliseconds, random = f"{time.time_ns() // 1_000_000:012x}", os.urandom(9).hex()
    return f"{milliseconds[:8]}-{milliseconds[8:]}-7{random[:3]}-8{random[3:6]}-{random[6:]}"
