"""Reads a tool call as a provider's model wrote it, and writes the result that the same model expects."""

from dataclasses import dataclass
from typing import Literal

from approvals.formats import codec, text
from approvals.formats.codec import Json, JsonObject

Shape = Literal["openai", "openai-custom", "openai-responses", "openai-responses-custom", "anthropic", "gemini"]

_EXPECTED = (
    'expected one tool call: OpenAI Chat {"id", "function"}, OpenAI Responses {"type": "function_call"}, '
    'Anthropic {"type": "tool_use"} or Gemini {"functionCall"}'
)
_GEMINI_KEYS = {"name", "args", "id", "willContinue", "will_continue", "partialArgs", "partial_args"}


class BadCall(ValueError):
    """Something that no provider sends as a tool call: the runtime's mistake, not the model's."""


@dataclass(frozen=True)
class ProviderCall:
    shape: Shape
    name: str
    call_id: str | None
    # None when the model wrote something unreadable: `unparsed` is that text, and `problem` tells the model why.
    arguments: JsonObject | None
    unparsed: str | None = None
    problem: str = ""


def read_call(raw: Json) -> ProviderCall:
    call = _stated(raw)
    kind = call.get("type")
    # With two calls in one object, the runtime might run the one that was not checked.
    bodies = [key for key in ("function", "custom", "functionCall", "function_call", "name") if key in call]
    match kind, bodies:
        case "function" | None, ["function"]:
            body = _stated(call["function"])
            return _parsed("openai", _name(body), _string(call, "id"), body)
        case "custom", ["custom"]:
            body = _stated(call["custom"])
            return ProviderCall("openai-custom", _name(body), _string(call, "id"), _free_text(body))
        case "function_call", ["name"]:
            return _parsed("openai-responses", _name(call), _string(call, "call_id"), call)
        case "custom_tool_call", ["name"]:
            return ProviderCall("openai-responses-custom", _name(call), _string(call, "call_id"), _free_text(call))
        case "tool_use", ["name"]:
            return ProviderCall("anthropic", _name(call), _string(call, "id"), _object(call.get("input"), "input"))
        case None, ["functionCall" | "function_call" as key]:
            return _gemini(_stated(call[key]))
        case None, ["name"]:
            return _gemini(call)
    raise BadCall(_EXPECTED)


def tool_result(call: ProviderCall, content: Json, *, is_error: bool) -> JsonObject:
    if call.shape == "gemini":
        response = {"name": call.name, "response": {"error" if is_error else "output": content}}
        return {"functionResponse": {"id": call.call_id, **response} if call.call_id else response}
    output = content if isinstance(content, str) else codec.dumps(content)
    if call.shape == "anthropic":
        return {"type": "tool_result", "tool_use_id": call.call_id, "content": output, "is_error": is_error}
    if call.shape in ("openai", "openai-custom"):
        return {"role": "tool", "tool_call_id": call.call_id, "content": output}
    kind = "function_call_output" if call.shape == "openai-responses" else "custom_tool_call_output"
    return {"type": kind, "call_id": call.call_id, "output": output}


def _gemini(body: JsonObject) -> ProviderCall:
    # `args` may be left out, so arguments under any other key would go unchecked.
    if unknown := body.keys() - _GEMINI_KEYS:
        raise BadCall(f"unexpected key {text.quote(min(unknown))}; {_EXPECTED}")
    if any(body.get(key) for key in _GEMINI_KEYS - {"name", "args", "id"}):
        raise BadCall("this is a fragment of a streamed call; send the call once it is complete")
    call_id = _string(body, "id") if body.get("id", "") != "" else None
    return ProviderCall("gemini", _name(body), call_id, _object(body.get("args", {}), "args"))


def _parsed(shape: Shape, name: str, call_id: str, body: JsonObject) -> ProviderCall:
    written = body.get("arguments")
    # Some servers that imitate OpenAI send the object itself.
    if isinstance(written, dict):
        return ProviderCall(shape, name, call_id, written)
    if not isinstance(written, str):
        raise BadCall('"arguments" must be a string of JSON')
    try:
        arguments = codec.loads(written) if written.strip() else {}
    except codec.BadJson as error:
        return ProviderCall(shape, name, call_id, None, written, f"the arguments cannot be read: {error}")
    if not isinstance(arguments, dict):
        return ProviderCall(shape, name, call_id, None, written, "the arguments must be one JSON object")
    return ProviderCall(shape, name, call_id, arguments)


def _stated(value: Json) -> JsonObject:
    """An object without the nulls that the SDKs dump for unset fields."""
    if not isinstance(value, dict):
        raise BadCall(_EXPECTED)
    return {key: item for key, item in value.items() if item is not None}


def _name(body: JsonObject) -> str:
    # A member of a group is not the ordinary tool that shares its name.
    groups = [key for key in ("namespace", "toolset_name") if body.get(key)]
    return ".".join(_string(body, key) for key in (*groups, "name"))


def _string(body: JsonObject, key: str) -> str:
    value = body.get(key)
    if not isinstance(value, str) or not value:
        raise BadCall(f'"{key}" must be a string that is not empty')
    return value


def _object(value: Json, key: str) -> JsonObject:
    if not isinstance(value, dict):
        raise BadCall(f'"{key}" must be an object')
    return value


def _free_text(body: JsonObject) -> JsonObject:
    if not isinstance(body.get("input"), str):
        raise BadCall('"input" must be a string')
    return {"input": body["input"]}
