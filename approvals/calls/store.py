"""The one module that writes calls and their outcomes. Callers hold the locks that `deciding` takes."""

import os
import time
from collections import defaultdict
from datetime import datetime
from functools import cache
from typing import Any

from approvals import sql
from approvals.calls.cases import DUPLICATE_WINDOW, Case
from approvals.calls.excerpts import excerpt
from approvals.engine.actions import READ_ONLY, in_order
from approvals.engine.verdicts import Verdict
from approvals.errors import Conflict
from approvals.formats.codec import JsonObject
from approvals.models import Call, CallAlias, Event
from approvals.models.calls import WHILE_OPEN
from approvals.sql import Statement

Row = dict[str, Any]
_FIRST_STATUS = {"allow": "allowed", "deny": "denied", "pending": "pending"}


class Writes:
    """What one transaction has to write, kept until the end so that it takes one round trip."""

    def __init__(self, now: datetime) -> None:
        self.now = now
        self._calls: list[Row] = []
        self._aliases: list[Row] = []
        self._events: list[Row] = []
        self._others: list[Statement] = []
        # The ids of calls, by the columns to set in them.
        self._endings: dict[tuple[str, bool], list[int]] = defaultdict(list)

    def add_call(self, case: Case, verdict: Verdict, answer: Verdict) -> Row:
        row = call_row(case, verdict, answer, self.now)
        self._calls.append(row)
        # A repeat of a plain read, or of a call that policy denied, is decided afresh.
        self.name_call(case, row["uuid"], binding=answer.decision == "allow" and answer.actions != READ_ONLY)
        return row

    def add_held_call(self, case: Case, verdict: Verdict, answer: Verdict) -> Call:
        """Written at once, since its request for approval refers to it."""
        call = Call.objects.create(**call_row(case, verdict, answer, self.now))
        self.name_call(case, str(call.uuid), binding=True)
        return call

    def name_call(self, case: Case, call_uuid: str, *, binding: bool) -> None:
        """Let the question's call_id, if it has one, stand for this call."""
        if case.alias:
            row = {"key": case.alias, "digest": case.alias_digest, "call_id": call_uuid, "binding": binding}
            self._aliases.append(row)

    def add_outcome(self, call_id: int, actor: str, detail: JsonObject, *, repeatable: bool) -> None:
        """`repeatable` says that the runtime could still send the same attempt again."""
        self._endings[detail["status"], repeatable].append(call_id)
        event = {"created_at": self.now, "actor": actor, "kind": "call.outcome", "subject": "", "call_id": call_id}
        self._events.append(event | {"detail": detail})

    def add(self, statement: Statement) -> None:
        if statement not in self._others:
            self._others.append(statement)

    def statements(self) -> list[Statement]:
        statements = [self._ending(*columns, ids) for columns, ids in self._endings.items()]
        for model, rows in ((Call, self._calls), (CallAlias, self._aliases), (Event, self._events)):
            if rows:
                statements.append(sql.insert(model, rows, replace=model is CallAlias))
        return statements + self._others

    def _ending(self, status: str, repeatable: bool, ids: list[int]) -> Statement:
        which = sql.among("id", ids, "bigint")
        if repeatable and status != "unknown":
            return Statement(f"UPDATE approvals_call SET outcome = %s WHERE {which.text}", [status, *which.parameters])
        watch_until = sql.moment(self.now + DUPLICATE_WINDOW) if status == "unknown" else None
        text = f"UPDATE approvals_call SET outcome = %s, watch_until = %s WHERE {which.text}"
        return Statement(text, [status, watch_until, *which.parameters])


def call_row(case: Case, verdict: Verdict, answer: Verdict, now: datetime) -> Row:
    """The columns of a new call. `verdict` is the engine's, and `answer` what was enforced."""
    question, call, tool, hidden = case.question, case.call, case.tool, case.hidden
    allowed, denied = answer.decision == "allow", answer.decision == "deny"
    tracked = allowed and question.attempt and answer.actions != READ_ONLY
    watch_until = WHILE_OPEN if answer.decision == "pending" else now + DUPLICATE_WINDOW if tracked else None
    credential = question.caller.credential
    return {
        "uuid": _new_id(),
        "created_at": now,
        "agent_id": case.agent.id,
        "tool_id": tool.id if tool else None,
        "key_prefix": credential.prefix if credential else "",
        "source": tool.source if tool else call.source or "",
        "tool_name": case.tool_name,
        "asked_as": call.name,
        "call_id": question.call_id,
        "run": call.run or None,
        "traceparent": question.traceparent or None,
        "arguments": excerpt(hidden.arguments) if denied else hidden.arguments,
        "context": excerpt(hidden.context) if denied else hidden.context,
        "on_behalf_of": call.on_behalf_of,
        "justification": case.justification,
        "accept_edits": question.accept_edits,
        "can_prompt": call.can_prompt or None,
        "fingerprint": case.fingerprint,
        "revision": case.snapshot.revision,
        "actions": joined(answer.actions),
        "verdict": verdict.decision,
        "verdict_reason": verdict.reason,
        "decision": answer.decision,
        "reason": answer.reason,
        "notes": () if answer.reason == "permitted" else answer.notes,
        "status": _FIRST_STATUS[answer.decision],
        "allowed_at": now if allowed else None,
        "attempt": question.attempt if tracked else "",
        "watch_until": watch_until,
    }


def change_open_call(call: Call, **columns: Any) -> None:
    # The agent's lock already rules this out; the condition makes sure that a mistake there cannot allow twice.
    if not call.is_open or Call.objects.filter(pk=call.pk, status=call.status).update(**columns) != 1:
        raise Conflict("The call is no longer open.")
    for name, value in columns.items():
        setattr(call, name, value)


@cache
def joined(actions: frozenset[str]) -> str:
    return ",".join(in_order(actions))


def _new_id() -> str:
    """A version 7 UUID. It starts with the time, so new rows land together in the index."""
    milliseconds, random = f"{time.time_ns() // 1_000_000:012x}", os.urandom(9).hex()
    return f"{milliseconds[:8]}-{milliseconds[8:]}-7{random[:3]}-8{random[3:6]}-{random[6:]}"
