"""The one clock, so that sample history can be made by the real code at earlier times."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

_EPOCH, _MICROSECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)
_offset = timedelta(0)


def now() -> datetime:
    return datetime.now(UTC) + _offset


def to_microseconds(moment: datetime) -> int:
    """Since 1970, and exact, which a float timestamp is not."""
    return (moment - _EPOCH) // _MICROSECOND


def from_microseconds(count: int) -> datetime:
    return _EPOCH + count * _MICROSECOND


@contextmanager
def shifted(by: timedelta) -> Iterator[None]:
    """Moves the clock for the whole process: never use it in one that is serving."""
    global _offset
    _offset += by
    try:
        yield
    finally:
        _offset -= by
