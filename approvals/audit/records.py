"""The trail as lines: each call as it was first answered, and each event, oldest first."""

import heapq
import json
from collections.abc import Iterator

from django.db.models import F, QuerySet
from django.db.models.functions import Coalesce, Greatest

from approvals.engine.notes import message_for_model
from approvals.formats import codec
from approvals.formats.codec import JsonObject
from approvals.formats.text import is_hidden, visible
from approvals.models import Call, Event

CHUNK = 500


def call_record(call: Call, agent: str) -> JsonObject:
    return {
        "kind": "call",
        "at": call.created_at,
        "id": call.uuid,
        "decision": call.decision,
        "reason": call.reason,
        "agent": agent,
        "key": call.key_prefix,
        "source": call.source or None,
        "tool": call.tool_name,
        "actions": call.action_list,
        "arguments": call.arguments,
        "context": call.context,
        "on_behalf_of": call.on_behalf_of or None,
        "justification": call.justification or None,
        "call_id": call.call_id or None,
        "message": message_for_model(call.decision, call.reason, call.why),
    }


def event_record(event: Event, call_id: object) -> JsonObject:
    about = ({"id": call_id} if call_id else {}) | ({"subject": event.subject} if event.subject else {})
    return {"kind": event.kind, "at": event.created_at, "actor": event.actor, **about, **event.detail}


def trail(calls: QuerySet[Call], events: QuerySet[Event]) -> Iterator[JsonObject]:
    """In flat memory. Merged by time, except that no event comes before its call, whatever the nodes' clocks said."""
    named = calls.annotate(agent_name=F("agent__name")).order_by("created_at", "pk")
    timed = events.annotate(
        call_uuid=F("call__uuid"), at=Greatest("created_at", Coalesce("call__created_at", "created_at"))
    ).order_by("at", "pk")
    merged = heapq.merge(
        ((call.created_at, call_record(call, call.agent_name)) for call in named.iterator(CHUNK)),
        ((event.at, event_record(event, event.call_uuid)) for event in timed.iterator(CHUNK)),
        key=lambda pair: pair[0],
    )
    return (record for _, record in merged)


def json_line(record: JsonObject) -> str:
    """Escapes what a terminal would obey or a reader would take for the end of a line. It parses to the same value."""
    line = codec.dumps(record)
    return line if visible(line) == line else "".join(json.dumps(c)[1:-1] if is_hidden(c) else c for c in line)
