"""The runtime API's routes. Each parses, calls and renders."""

import re
from dataclasses import replace
from typing import TypeVar

from django.utils.crypto import salted_hmac
from pydantic import ValidationError

from approvals.api.http import HttpError, Request
from approvals.api.runtime.shapes import MAX_WAIT, DecisionRequest, Incoming, OutcomeReport
from approvals.calls import outcomes
from approvals.calls.caller import Caller
from approvals.calls.cases import Answer, Question
from approvals.calls.outcomes import Report
from approvals.engine import visibility
from approvals.engine.verdicts import ToolCall
from approvals.errors import Conflict, Invalid
from approvals.formats import codec, tracing
from approvals.formats.calls import BadCall, ProviderCall, read_call, tool_result
from approvals.formats.codec import JsonObject
from approvals.formats.listing import FORMATS, Listed, over_limit, render_tools
from approvals.formats.text import shorten
from approvals.policy import snapshot
from approvals.serving.assessing import JUDGED_ON_THE_LOOP
from approvals.serving.decider import Decider
from approvals.serving.threads import HEAVY, WORKERS

Shape = TypeVar("Shape", bound=Incoming)
# Larger bodies are read and judged on threads of their own, so that they hold up no other call.
LIGHT_BODY = 32 * 1024
MOST_FIELDS = 100


async def decide(decider: Decider, request: Request, caller: Caller) -> JsonObject:
    body = await request.body()
    if heavy := len(body) > LIGHT_BODY:
        question, provider_call, wait = await decider.run_fairly(caller, _read_question, body, caller, on=HEAVY)
    else:
        question, provider_call, wait = _read_question(body, caller)
    question.traceparent = tracing.traceparent(request.header(b"traceparent"))
    try:
        answer = await decider.decide(question, wait, request.departure, heavy=heavy)
    except Conflict:
        if provider_call is None or question.call_id != provider_call.call_id:
            raise
        # The model has used this id before, for another call.
        answer = await decider.decide(_within("", question), wait, request.departure, heavy=heavy)
    return _render(answer, question, provider_call)


async def list_tools(decider: Decider, request: Request, caller: Caller) -> JsonObject:
    format = request.query("format", "mcp")
    if format not in FORMATS:
        raise HttpError(400, f"format must be one of {', '.join(FORMATS)}.")
    current = await decider.current()
    agent = caller.agent_in(current)
    body = await decider.run_fairly(caller, lambda: _render_listing(format, visibility.listing(current.policy, agent)))
    return body | {"mode": "observe"} if agent.observing else body


async def observe(decider: Decider, request: Request, caller: Caller, call_id: str) -> JsonObject:
    wait = request.query("wait", "0") or "0"
    if not re.fullmatch(r"[0-9]{1,9}(\.[0-9]*)?([eE]-?[0-9]{1,3})?", wait) or float(wait) > MAX_WAIT:
        raise HttpError(400, f"wait must be a number of seconds from 0 to {MAX_WAIT}.")
    return await decider.observe(caller, call_id, float(wait), request.departure)


async def report(decider: Decider, request: Request, caller: Caller, call_id: str) -> JsonObject:
    body = await request.body()

    def read() -> Report:
        reported = _parse(body, OutcomeReport)
        return Report(caller, call_id, reported.status, reported.result, readable=reported.excerpt)

    if len(body) <= JUDGED_ON_THE_LOOP:
        return await decider.report(read())
    heavy = len(body) > LIGHT_BODY
    return await decider.report(await decider.run_fairly(caller, read, on=HEAVY if heavy else WORKERS), heavy=heavy)


async def cancel(decider: Decider, request: Request, caller: Caller, call_id: str) -> JsonObject:
    return await decider.run_fairly(caller, outcomes.cancel, caller, call_id)


def _parse(body: bytes, shape: type[Shape]) -> Shape:
    try:
        document = codec.loads(body)
    except codec.BadJson as error:
        raise HttpError(400, f"The body cannot be read: {error}.") from None
    if not isinstance(document, dict):
        raise HttpError(400, "The body must be a JSON object.")
    return _validate(document, shape)


def _validate(document: JsonObject, shape: type[Shape]) -> Shape:
    # Each unknown field becomes an error, and a body has room for half a million.
    if len(document) > MOST_FIELDS:
        raise HttpError(400, f"The body has {len(document)} fields. It can have {', '.join(shape.model_fields)}.")
    try:
        return shape.model_validate(document)
    except ValidationError as error:
        raise HttpError(400, shorten(str(Invalid.from_pydantic(error)).replace("\n", "; "), 1000) + ".") from None


def _read_question(body: bytes, caller: Caller) -> tuple[Question, ProviderCall | None, float]:
    asked = _parse(body, DecisionRequest)
    name, arguments, call_id, verbatim = asked.tool, asked.arguments, asked.call_id, None
    if asked.call is not None:
        if (name, arguments, call_id) != (None, None, None):
            raise HttpError(400, "Send call instead of tool, arguments and call_id, not with them.")
        try:
            verbatim = read_call(asked.call)
        except BadCall as error:
            raise HttpError(400, f"call: {error}.") from None
        name, arguments, call_id = verbatim.name, verbatim.arguments, verbatim.call_id or None
        _validate({"tool": name, "call_id": call_id}, DecisionRequest)
    if name is None:
        raise HttpError(400, "tool: is required, unless call is given.")
    problem, unparsed = (verbatim.problem, verbatim.unparsed) if verbatim else ("", None)
    call = ToolCall(name, arguments or {}, asked.source, asked.context or {}, asked.on_behalf_of or "", problem)
    call.can_prompt = bool(asked.can_prompt)
    call.run = asked.run or ""
    extras = asked.attempt or "", asked.justification or "", bool(asked.accept_edits), unparsed
    question = Question(caller, call, call_id or "", *extras)
    return _within(asked.turn, question) if asked.turn else question, verbatim, asked.wait or 0


def _within(turn: str, question: Question) -> Question:
    """The question under an id that only the very same call in the same turn has."""
    call = question.call
    whole = codec.canonical([turn, question.call_id, call.source, call.name, call.arguments, question.unparsed])
    # Keyed, since the id is stored and the arguments can hold a secret.
    mark = salted_hmac("call ids", whole, algorithm="sha256").hexdigest()[:24]
    return replace(question, call_id=f"{question.call_id[:200]}#{mark}")


def _render_listing(format: str, tools: list[Listed]) -> JsonObject:
    body: JsonObject = {"tools": render_tools(format, tools)}
    if built_in := [tool.name for tool in tools if tool.definition.built_in]:
        body["built_in"] = built_in
    if most := over_limit(format, (tool.definition for tool in tools)):
        body["warnings"] = [f"This agent sees {len(tools)} tools, and the provider refuses a request with over {most}."]
    return body


def _render_arguments(answer: Answer, asked: JsonObject) -> JsonObject:
    arguments = answer.arguments or {}
    # Deciding has just brought this up to date, and a tool is never deleted.
    tool = snapshot.cached().policy.catalogue.get(answer.source, answer.tool)
    # An observing agent can be allowed a tool that is not known.
    if tool is None:
        return {"arguments": arguments}
    definition = tool.definition
    if definition.built_in:
        return {"arguments": definition.built_in.as_run(arguments, asked)}
    renamed = {alias: own for alias, own in definition.aliases.items() if alias in asked and own not in asked}
    body: JsonObject = {"arguments": arguments}
    if renamed:
        body["renamed"] = renamed
    if answer.reworded:
        body["reworded"] = answer.reworded
    return body


def _lookup_paths(answer: Answer, caller: Caller) -> list[str]:
    policy = snapshot.cached().policy
    agent, tool = policy.agents.get(caller.agent), policy.catalogue.get(answer.source, answer.tool)
    return agent.paths_read(tool) if agent and tool else []


def _render(answer: Answer, question: Question, verbatim: ProviderCall | None) -> JsonObject:
    body: JsonObject = {
        "id": answer.id,
        "decision": answer.decision,
        "reason": answer.reason,
        "source": answer.source or None,
        "tool": answer.tool,
        "actions": answer.actions,
        "message": answer.message,
    }
    agent = snapshot.cached().policy.agents.get(question.caller.agent)
    if agent and agent.observing:
        body["mode"] = "observe"
    if answer.would:
        body["would"] = answer.would
    if answer.decision == "allow":
        if question.call.run and (paths := _lookup_paths(answer, question.caller)):
            body["lookup_paths"] = paths
        return body | _render_arguments(answer, question.call.arguments)
    if answer.expires_at:
        body["expires_at"] = answer.expires_at
    if answer.outcome:
        body["outcome"] = answer.outcome
    if verbatim:
        stored = answer.outcome if answer.outcome and answer.outcome["result"] is not None else None
        content, failed = (stored["result"], stored["status"] != "succeeded") if stored else (answer.message, True)
        body["tool_result"] = tool_result(verbatim, content, is_error=failed)
    return body
