"""The trail as lines: each call with what became of it, and each event, oldest first."""

import heapq
import json
from collections.abc import Iterator, Sequence
from typing import Any

from django.db.models import F, QuerySet
from django.db.models.functions import Coalesce, Greatest

from approvals.audit.endings import Ending, endings_of
from approvals.audit.reading import in_batches
from approvals.engine.notes import message_for_model
from approvals.formats import codec
from approvals.formats.codec import JsonObject
from approvals.formats.text import is_hidden, visible
from approvals.models import Agent, Call, Event

CHUNK = 500


def call_records(calls: Sequence[Call]) -> list[JsonObject]:
    """In the same order. A batch takes a few queries, whatever its size."""
    agents = dict(Agent.objects.filter(pk__in={call.agent_id for call in calls}).values_list("pk", "name"))
    endings = endings_of(calls)
    return [_call_record(call, agents.get(call.agent_id, ""), endings[call.pk]) for call in calls]


def _call_record(call: Call, agent: str, ending: Ending) -> JsonObject:
    return {
        "kind": "call",
        "at": call.created_at,
        "id": call.uuid,
        "status": ending.status,
        "status_reason": ending.reason,
        "ran": ending.ran,
        "outcome": call.outcome or None,
        "decided_by": ending.people,
        "decided_at": ending.decided_at,
        "comment": ending.comment or None,
        "granted_with": ending.granted_with,
        "decision": call.decision,
        "reason": call.reason,
        "verdict": call.verdict,
        "verdict_reason": call.verdict_reason,
        "would": ending.would,
        "revision": call.revision,
        "agent": agent,
        "key": call.key_prefix,
        "source": call.source or None,
        "tool": call.tool_name,
        "actions": call.action_list,
        "all_actions": list(ending.actions),
        "arguments": call.arguments,
        "edited_arguments": call.edited_arguments,
        "context": call.context,
        "on_behalf_of": call.on_behalf_of or None,
        "justification": call.justification or None,
        "call_id": call.call_id or None,
        "run": call.run,
        "traceparent": call.traceparent,
        "can_prompt": bool(call.can_prompt),
        "message": _message(call, ending),
    }


def _message(call: Call, ending: Ending) -> str:
    """What the model was told, unless that has ceased to be true: then why the call was held, and how that ended."""
    if call.decision == "pending" and ending.status != "pending":
        return " ".join(map(str, (*call.why, *ending.notes)))
    return message_for_model(call.decision, call.reason, call.why)


def event_record(event: Event, call_id: object) -> JsonObject:
    about = ({"id": call_id} if call_id else {}) | ({"subject": event.subject} if event.subject else {})
    about |= {"team": event.team} if event.team else {}
    return {"kind": event.kind, "at": event.created_at, "actor": event.actor, **about, **event.detail}


def trail(calls: QuerySet[Call], events: QuerySet[Event]) -> Iterator[JsonObject]:
    """Merged by time, except that no event comes before its call, whatever the nodes' clocks said."""
    timed: QuerySet[Any] = events.annotate(
        call_uuid=F("call__uuid"), at=Greatest("created_at", Coalesce("call__created_at", "created_at"))
    ).order_by("at", "pk")
    call_batches, event_batches = in_batches(calls.order_by("created_at", "pk"), CHUNK), in_batches(timed, CHUNK)
    merged = heapq.merge(
        ((record["at"], record) for batch in call_batches for record in call_records(batch)),
        ((event.at, event_record(event, event.call_uuid)) for batch in event_batches for event in batch),
        key=lambda pair: pair[0],
    )
    return (record for _, record in merged)


def json_line(record: JsonObject) -> str:
    """Escapes what a terminal would obey or a reader would take for the end of a line. It parses to the same value."""
    line = codec.dumps(record)
    return line if visible(line) == line else "".join(json.dumps(c)[1:-1] if is_hidden(c) else c for c in line)
