"""What a change does, and the panel that shows what it would have done to past calls."""

import json
from collections.abc import AsyncIterator
from datetime import timedelta

from asgiref.sync import sync_to_async
from django.core.paginator import Paginator
from django.http import HttpResponse, StreamingHttpResponse
from django.template.loader import render_to_string

from approvals import clock
from approvals.engine.entries import Step
from approvals.engine.policy import Policy
from approvals.insights.change_preview import Preview
from approvals.insights.replaying import Replay
from approvals.policy import describing
from approvals.policy.attempts import MAX_COMMENT

DAYS = 30
CHANGES_SHOWN = 100
SLICE_SECONDS = 0.25
_LINES = "application/jsonl"


def paged(steps: list[Step], number: str | None) -> dict[str, object]:
    """Agents come first, since a catalogue's tools would bury them."""
    page = Paginator(sorted(steps, key=lambda step: step.kind == "tool"), CHANGES_SHOWN).get_page(number)
    return {"page": page, "events": list(map(describing.as_event, page))}


def described(preview: Preview) -> dict[str, object]:
    tried = preview.tried
    return {
        "events": tried.events[:CHANGES_SHOWN],
        "more": len(tried.events[CHANGES_SHOWN:]),
        "warnings": tried.warnings,
        "effects": preview.effects,
        "must_wait": tried.change.must_wait,
        "max_comment": MAX_COMMENT,
    }


def replay_response(before: Policy, after: Policy) -> StreamingHttpResponse:
    """A stream of the states of the preview panel."""
    replay = Replay(before, after, clock.now() - timedelta(DAYS))

    @sync_to_async
    def next_state() -> bytes:
        replay.advance(SLICE_SECONDS)
        impact = replay.impact
        examples = {(e.agent, e.source, e.tool, e.before.decision, e.after.decision): e for e in impact.examples}
        moved = [(s, examples.get((s.agent, s.source, s.tool, s.before, s.after))) for s in impact.shifts]
        more = impact.changed - sum(shift.count for shift, _ in moved)
        return _state(impact=impact, done=replay.done, days=DAYS, shifts=moved, more=more, asks=abs(impact.asks))

    async def states() -> AsyncIterator[bytes]:
        yield await next_state()
        while not replay.done:
            yield await next_state()

    # nginx would hold the progress back until the end.
    return StreamingHttpResponse(states(), content_type=_LINES, headers={"X-Accel-Buffering": "no"})


def refusal_response(text: str) -> HttpResponse:
    return HttpResponse(_state(refusal=text), content_type=_LINES)


def _state(**context: object) -> bytes:
    return json.dumps(render_to_string("agents/replay.html", context)).encode() + b"\n"
