"""What a seal keeps of each record: enough to notice a change, and to name the record once it has gone."""

import hashlib
import struct
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast

from approvals import clock
from approvals.formats import codec
from approvals.models import Agent, Call, Event

# Rows fetched at once, each of which can be 4 MiB.
CHUNK = 16
_PACKED = struct.Struct(">?qq16s16s")
_NO_UUID = bytes(16)


def _text(column: str) -> Cast:
    """As stored: parsing would be slow, and would stumble on a column that has been tampered with."""
    return Cast(column, TextField())


# The format of new seals. Format 1 covers the columns below, whose order must never change.
FORMAT = 3
_CALL_COLUMNS: tuple[str | Cast, ...] = (
    *("tool_id", "key_prefix", "source", "tool_name", "asked_as", "call_id", "on_behalf_of", "justification"),
    *("accept_edits", "fingerprint", "actions", "decision", "reason"),
    *map(_text, ("arguments", "context", "notes")),
)
_EVENT_COLUMNS = ("actor", "kind", "subject", "call_id", _text("detail"))
# What each later format adds. These are null in older rows, and are hashed by name only where they are not.
# So an old seal verifies for ever, and shows it if such a column is filled in afterwards.
_ADDED_TO_CALLS = {2: ("revision", "verdict", "verdict_reason", "run", "can_prompt"), 3: ("traceparent",)}
_ADDED_TO_EVENTS = {3: ("team",)}


class Leaf(NamedTuple):
    is_event: bool
    id: int
    microseconds: int
    uuid: bytes
    digest: bytes

    @property
    def place(self) -> tuple[bool, int]:
        return self.is_event, self.id

    @property
    def at(self) -> datetime:
        return clock.from_microseconds(self.microseconds)


def of_calls(calls: QuerySet[Call]) -> Iterator[Leaf]:
    agents = dict(Agent.objects.values_list("pk", "name"))
    added = [name for names in _ADDED_TO_CALLS.values() for name in names]
    rows = calls.order_by("pk").values_list("pk", "created_at", _text("uuid"), "agent_id", *_CALL_COLUMNS, *added)
    for pk, at, spelled, agent_id, *rest in rows.iterator(CHUNK):
        uuid = spelled.replace("-", "")
        columns = [uuid, agent_id, agents.get(agent_id), *_hashed(rest, added)]
        yield _leaf(False, pk, at, _uuid_bytes(uuid), columns)


def of_events(events: QuerySet[Event]) -> Iterator[Leaf]:
    added = [name for names in _ADDED_TO_EVENTS.values() for name in names]
    rows = events.order_by("pk").values_list("pk", "created_at", *_EVENT_COLUMNS, *added)
    for pk, at, *rest in rows.iterator(CHUNK):
        yield _leaf(True, pk, at, _NO_UUID, _hashed(rest, added))


def _hashed(values: list[Any], added: list[str]) -> list[Any]:
    """`values` ends with those of the `added` columns."""
    count = len(values) - len(added)
    first, later = values[:count], zip(added, values[count:], strict=True)
    filled = {name: value for name, value in later if value is not None}
    return [*first, filled] if filled else first


def pack(leaves: Iterable[Leaf]) -> bytes:
    return b"".join(_PACKED.pack(*leaf) for leaf in leaves)


def unpack(packed: bytes | memoryview) -> list[Leaf]:
    return list(map(Leaf._make, _PACKED.iter_unpack(packed)))


def _leaf(is_event: bool, pk: int, at: datetime | None, uuid: bytes, columns: list[Any]) -> Leaf:
    microseconds = clock.to_microseconds(at) if at else 0
    digest = hashlib.blake2b(codec.encode([pk, microseconds, *columns]), digest_size=16).digest()
    return Leaf(is_event, pk, microseconds, uuid, digest)


def _uuid_bytes(text: str) -> bytes:
    try:
        return bytes.fromhex(text).ljust(16)[:16]
    except ValueError:
        # SQLite lets any text into the column.
        return _NO_UUID
