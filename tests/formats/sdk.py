"""Checks a value against the providers' own request types."""

import json
from collections.abc import Iterator
from functools import cache

from pydantic import TypeAdapter

from approvals.formats import codec

_adapter = cache(TypeAdapter)


def assert_fits(kind, value):
    """Validation drops the keys that a type does not know, so equality also catches a misspelt one."""
    wire = json.loads(codec.dumps(value))
    assert _plain(_adapter(kind).validate_python(wire)) == wire


def _plain(value):
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", by_alias=True, exclude_unset=True)
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list | Iterator) else value
