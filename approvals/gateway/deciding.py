"""Puts a gateway call to the decider, in such a way that no approval is used on a call that cannot be forwarded."""

import secrets
import time

from approvals.calls.cases import Answer, Question
from approvals.calls.repeats import CallerGone
from approvals.engine.fields import duration
from approvals.engine.tools import Tool
from approvals.engine.verdicts import ToolCall
from approvals.formats import relayed, tracing
from approvals.formats.codec import JsonObject
from approvals.gateway import connected
from approvals.gateway.forwarding import Forwarder
from approvals.gateway.mcp_requests import McpRequest
from approvals.gateway.numbers import rounding_problem
from approvals.policy import snapshot
from approvals.policy.snapshot import Snapshot
from approvals.serving.decider import Decider
from approvals.serving.threads import in_thread
from approvals.upstreams.failures import NotRun
from approvals.upstreams.spec import UpstreamSpec


async def decide(
    decider: Decider, forwarder: Forwarder, request: McpRequest, name: str, arguments: JsonObject, within: str | None
) -> Answer:
    """Raises what the decider raises, BadRun, and NotRun if the call is approved but its server is down."""
    # The commit checks that the snapshot is current, which spares most calls a reading of their own.
    current = snapshot.cached()
    question, source = await _question(current, request, name, arguments, within)
    if not request.heavy and (answer := await decider.decide_at_once(current, question)):
        return answer
    current = await decider.current()
    question, source = await _question(current, request, name, arguments, within)
    agent = request.caller.agent_in(current)
    deadline = time.monotonic() + duration(agent.spec.gateway_wait).total_seconds()
    reached: UpstreamSpec | None = None

    def can_run() -> bool:
        spec = connected.load(snapshot.cached()).get(source)
        return spec is not None and spec == reached and not request.has_cancelled()

    # An approved call is first turned back, then its server is asked whether it is there, and then it is allowed.
    for _ in range(4):
        try:
            wait = deadline - time.monotonic()
            return await decider.decide(question, wait, request.http.departure, heavy=request.heavy, can_run=can_run)
        except CallerGone:
            if request.http.departure().done() or await in_thread(request.has_cancelled):
                raise
        reached = (await forwarder.reach(request, source)).spec
    raise NotRun("it keeps being replaced")


async def _question(
    current: Snapshot, request: McpRequest, name: str, arguments: JsonObject, within: str | None
) -> tuple[Question, str]:
    """And the source that it would be sent to."""
    tools = current.policy.matching(request.caller.agent_in(current), name, within)
    source = tools[0].source if len(tools) == 1 else ""
    call = ToolCall(name, arguments, within, problem=rounding_problem(arguments))
    if source and not _is_served(tools[0], (await connected.under(current)).get(source), within):
        # Asked for under no source, it is recorded as the unknown tool that it is here, and touches no approval.
        call = ToolCall(tools[0].listed_name, arguments, source="")
    call.run, call.forwarded = request.run, True
    # The id keeps this request tied to its call when it is decided again. With an attempt, a call that this process
    # dies in the middle of counts as one that may have run.
    question = Question(request.caller, call, f"mcp-{secrets.token_hex(12)}", secrets.token_hex(8))
    question.traceparent = tracing.traceparent(request.meta.get("traceparent") or request.http.header(b"traceparent"))
    return question, source


def _is_served(tool: Tool, server: UpstreamSpec | None, within: str | None) -> bool:
    if server is None:
        return False
    return tool.name in server.relayed if within else tool.name not in relayed.DEFINITIONS
