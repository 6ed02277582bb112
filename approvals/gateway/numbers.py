"""The SDK writes fractions as binary floats. A call is forwarded only if that leaves each number's value as judged."""

import json
from decimal import Decimal

from approvals.formats import codec
from approvals.formats.codec import Json
from approvals.formats.text import quote


def with_floats(value: Json) -> Json:
    return json.loads(codec.encode(value))


def rounding_problem(arguments: codec.JsonObject) -> str:
    """Names the argument and not its value, which may be a secret."""
    for name, value in arguments.items():
        if _is_rounded(value):
            return f"{quote(name)} holds a number that would be rounded on its way; use at most 15 significant digits"
    return ""


def _is_rounded(value: Json) -> bool:
    if isinstance(value, list | dict):
        return any(map(_is_rounded, value.values() if isinstance(value, dict) else value))
    return isinstance(value, Decimal) and Decimal(repr(float(value))) != value
