"""Records how a forwarded call ended. Unlike a runtime's report it needs no key, which may be revoked by then."""

from approvals import changes, clock
from approvals.calls.cases import DUPLICATE_WINDOW
from approvals.calls.outcomes import Outcome
from approvals.engine.policy import Agent
from approvals.formats import codec
from approvals.formats.codec import Json, JsonObject
from approvals.models import Call

# The audit trail is kept for long and read by many, so it gets only short results.
MAX_RECORDED_BYTES = 2048


def record_outcome(agent: Agent, call_id: str, status: Outcome, result: JsonObject | None) -> None:
    watch = {"watch_until": clock.now() + DUPLICATE_WINDOW} if status == "unknown" else {}
    with changes.recording():
        calls = Call.objects.filter(uuid=call_id)
        if calls.filter(outcome="").update(outcome=status, **watch):
            call = Call(pk=calls.values_list("pk", flat=True).get())
            changes.record(f"agent:{agent.name}", "call.outcome", call=call, status=status, result=_brief(result))


def _brief(result: JsonObject | None) -> Json:
    written = codec.encode(result)
    try:
        return codec.loads(written) if len(written) <= MAX_RECORDED_BYTES else None
    except codec.BadJson:
        return None
