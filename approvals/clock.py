"""The one clock, so that sample history can be made by the real code at earlier times."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

_offset = timedelta(0)


def now() -> datetime:
    return datetime.now(UTC) + _offset


@contextmanager
def shifted(by: timedelta) -> Iterator[None]:
    """Moves the clock for the whole process: never use it in one that is serving."""
    global _offset
    _offset += by
    try:
        yield
    finally:
        _offset -= by
