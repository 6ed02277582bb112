"""The little that a runtime must know of providers' tool calls. The server does the strict reading."""

import hashlib
import re
from dataclasses import dataclass
from typing import Any

from toolcontrol_client import exact
from toolcontrol_client.exact import Json, JsonObject


@dataclass(frozen=True)
class ProviderCall:
    raw: JsonObject

    @classmethod
    def of(cls, call: Any) -> "ProviderCall":
        """From a dict, or from an object of a provider's SDK."""
        # Gemini's parts carry an opaque signature in bytes beside the call.
        dumped = call.model_dump(exclude_none=True) if hasattr(call, "model_dump") else dict(call)
        return cls(exact.plain({key: value for key, value in dumped.items() if not isinstance(value, bytes)}))

    @property
    def name(self) -> str:
        parts = (self._body.get(key) for key in ("namespace", "toolset_name", "name"))
        return ".".join(str(part) for part in parts if part)

    @property
    def arguments(self) -> JsonObject | None:
        body = self._body
        if str(self.raw.get("type")).startswith("custom"):
            return {"input": body.get("input")}
        written: Json = next((body[key] for key in ("arguments", "input", "args") if body.get(key) is not None), {})
        try:
            arguments = exact.loads(written.strip() or "{}") if isinstance(written, str) else written
        except ValueError:
            return None
        return arguments if isinstance(arguments, dict) else None

    def result(self, content: Json, *, failed: bool = False, note: str = "") -> JsonObject:
        raw, kind = self.raw, self.raw.get("type")
        text = "\n\n".join(filter(None, [as_text(content), note]))
        if kind == "tool_use":
            return {"type": "tool_result", "tool_use_id": raw.get("id"), "content": text, "is_error": failed}
        if kind in ("function_call", "custom_tool_call"):
            return {"type": f"{kind}_output", "call_id": raw.get("call_id"), "output": text}
        if raw.get("function") or raw.get("custom"):
            return {"role": "tool", "tool_call_id": raw.get("id"), "content": text}
        identity = {key: self._body[key] for key in ("id", "name") if self._body.get(key)}
        return {"functionResponse": {**identity, "response": {"error" if failed else "output": text}}}

    @property
    def _body(self) -> JsonObject:
        nested = (self.raw.get(key) for key in ("function", "custom", "functionCall", "function_call"))
        return next((body for body in nested if isinstance(body, dict)), self.raw)


def as_text(content: object) -> str:
    try:
        return content if isinstance(content, str) else exact.dumps(content)
    except ValueError:
        return str(content)


def listed_name(source: str, name: str) -> str:
    """The name under which the server lists a tool."""
    full = f"{source}__{name}"
    if re.fullmatch(r"[A-Za-z0-9_-]{1,64}", full) and not re.search(r"_[0-9a-f]{12}\Z", full):
        return full
    digest = hashlib.blake2b(exact.dumps([source, name]).encode(), digest_size=20).hexdigest()
    return f"{re.sub(r'[^A-Za-z0-9_-]', '_', full)[:51]}_{digest[:12]}"
