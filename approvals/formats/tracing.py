"""W3C Trace Context."""

import re

_TRACEPARENT = re.compile(r"(?!ff)[0-9a-f]{2}-(?!0{32})[0-9a-f]{32}-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}(?=-|\Z)")


def traceparent(given: object) -> str:
    """Its four fields, or nothing. The standard has a bad one ignored, so tracing never fails a call."""
    found = _TRACEPARENT.match(given) if isinstance(given, str) else None
    return found[0] if found else ""
