"""One tool call through the gateway: decided, forwarded, recorded, and cut to size."""

import asyncio
import logging

from approvals.calls.cases import Answer
from approvals.calls.deciding import CallerGone
from approvals.calls.desk import Desk
from approvals.calls.outcomes import Outcome
from approvals.calls.threads import in_thread
from approvals.engine import secrets
from approvals.engine.tools import Tool
from approvals.formats.codec import JsonObject
from approvals.gateway import deciding, kept, results, shortening
from approvals.gateway.callers import Caller
from approvals.gateway.forwarding import Forwarder, quietly
from approvals.gateway.recording import record_outcome
from approvals.policy import snapshot
from approvals.upstreams.failures import NoAnswer, NotRun, UpstreamError

logger = logging.getLogger(__name__)


async def call_tool(desk: Desk, forwarder: Forwarder, caller: Caller, name: str, arguments: JsonObject) -> JsonObject:
    """Raises only if nothing was sent."""
    try:
        answer = await deciding.decide(desk, forwarder, caller, name, arguments)
    except NotRun as error:
        return results.error(f"Not run, because its server is unavailable: {error}. Repeat the same call later.")
    if answer.decision != "allow":
        return results.refusal(answer)
    # The outcome is recorded even if this request is cut off.
    return await asyncio.shield(forwarder.in_background(_run(forwarder, caller, answer)))


async def _run(forwarder: Forwarder, caller: Caller, answer: Answer) -> JsonObject:
    policy = snapshot.cached().policy
    agent = policy.agents.get(caller.agent.name, caller.agent)
    tool = policy.catalogue.by_source[answer.source][answer.tool]
    status, result = await _outcome(forwarder, caller, answer, tool)
    # A tool can echo a secret argument, so such a call's result is stored nowhere.
    hidden: JsonObject = {}
    if tool.secret_arguments:
        secrets.hide(answer.arguments, tool.secret_arguments, b"", hidden)
    await quietly(in_thread(record_outcome, agent, answer.id, status, None if hidden else result))
    limit = agent.spec.max_result_characters
    if (text := shortening.overlong_text(result, limit)) is not None:
        is_kept = not hidden and await quietly(in_thread(kept.keep, answer.id, agent.id, tool.id, text))
        result = await in_thread(shortening.shortened, result, text, limit, tool, answer.id if is_kept else None)
    return results.described(result, answer, status)


async def _outcome(forwarder: Forwarder, caller: Caller, answer: Answer, tool: Tool) -> tuple[Outcome, JsonObject]:
    only_reads = answer.actions == ("read",)
    try:
        result = await forwarder.forward(caller, tool, answer.arguments or {}, only_reads=only_reads)
        return "failed" if result["isError"] else "succeeded", result
    except CallerGone:
        return "failed", results.error("Not run, because the request was cancelled.")
    except NotRun as error:
        return "failed", results.error(f"Not run, because its server is unavailable: {error}. Try again later.")
    except NoAnswer as error:
        why = str(error)
    except UpstreamError as error:
        return "failed", results.error(f"{tool.source} answered with an error: {error}")
    except Exception as error:
        logger.error("A call to %s could not be completed (%s).", tool.source, type(error).__name__)
        why = "the gateway failed"
    advice = "Try again later." if only_reads else "It may have run: check before you repeat it."
    return "unknown", results.error(f"The outcome is unknown: the call was sent to {tool.source}, but {why}. {advice}")
