"""Compares the upstream's journal with the gateway's records, and with what hosts and approvers saw.

The upstream is never told a call's id, so its entries are matched by tool and arguments. Those are unique to one call
and its repeats, and a repeat can rightly get an allow of its own.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from math import inf
from pathlib import Path
from typing import Any, NamedTuple

import psycopg

from benchmarks.drill import cast
from benchmarks.drill.findings import Finding
from benchmarks.drill.ledger import Ledger, Reply

# The gateway names its calls so.
_CALLS = """
SELECT c.uuid::text AS id, tool_name, arguments, decision, status, outcome,
       extract(epoch FROM allowed_at)::float AS allowed_at, e.detail
FROM approvals_call c LEFT JOIN approvals_event e ON e.call_id = c.id AND e.kind = 'call.outcome'
WHERE c.call_id LIKE 'mcp-%' ORDER BY e.id
"""
_RESULT = ("content", "structuredContent", "isError")


class Entry(NamedTuple):
    """One call that the upstream ran."""

    receipt: int
    at: float
    tool: str
    arguments: dict[str, Any]


class Record(NamedTuple):
    """One call that the gateway stored."""

    id: str
    tool: str
    arguments: dict[str, Any]
    decision: str
    status: str
    outcome: str
    allowed_at: float | None
    # Of its outcome's event.
    detail: dict[str, Any]


def read_journal(path: Path) -> list[Entry]:
    with path.open() as lines:
        return [Entry(**json.loads(line)) for line in lines]


def read_records(database: psycopg.Connection[Any]) -> list[Record]:
    rows = database.execute(_CALLS)
    return [Record(row[0], row[1], json.loads(row[2]), *row[3:-1], json.loads(row[-1] or "{}")) for row in rows]


class Forwarded:
    def __init__(
        self,
        ledger: Ledger,
        journal: list[Entry],
        records: list[Record],
        approved_at: dict[str, float],
        released: set[str],
    ) -> None:
        """`approved_at` has the calls that were approved and not rejected. `released` came to need no approval."""
        self._ledger, self._journal, self._approved_at, self._released = ledger, journal, approved_at, released
        self._records = {record.id: record for record in records}
        self._allows = [record for record in self._records.values() if record.status == "allowed"]
        self._results = [reply for reply in ledger.replies if reply.receipt]
        self._entries = {entry.receipt: entry for entry in journal}

    def findings(self) -> list[Finding]:
        ledger, answers = self._ledger, [reply.answer for reply in self._ledger.replies]
        ran = {
            "reads": sum(entry.tool == cast.READ for entry in self._journal),
            "plain writes": sum(entry.tool == cast.WRITE and not _is_large(entry) for entry in self._journal),
            "approved writes": sum(map(_is_large, self._journal)),
        }
        waiters = Counter(answer.id for answer in answers if answer.reason in ("approved", "already_allowed"))
        once = {
            "allows": len(self._allows),
            "of them claimed by rivals too": sum(count > 1 for count in waiters.values()),
            "requests sent again": ledger.gateway_retries,
        }
        kept_out = {
            "forbidden": sum(answer.tool == cast.FORBIDDEN for answer in answers),
            "rejected": len({answer.id for answer in answers if answer.reason == "rejected"}),
            "left undecided": len({answer.id for answer in answers} & ledger.cancelled),
            "calls that did reach it": len(self._journal),
        }
        nodes = Counter(reply.node for reply in self._results)
        results = {"results from one node": nodes[0], "from the other": nodes[1]}
        return [
            Finding("Everything that the upstream ran had an allow", ran, [*self._unallowed()]),
            Finding("No allow ran twice at the upstream", once, [*self._run_twice()]),
            Finding("Nothing forbidden, rejected or undecided reached the upstream", kept_out, [*self._undue()]),
            Finding("Every result through the gateway is on record", results, [*self._unrecorded()]),
        ]

    def _unallowed(self) -> Iterator[str]:
        first: dict[str, float] = {}
        for record in self._allows:
            first[_named(record)] = min(record.allowed_at or inf, first.get(_named(record), inf))
        for entry in self._journal:
            if first.get(_named(entry), inf) > entry.at:
                yield f"{_named(entry)} ran with no allow before it."

    def _run_twice(self) -> Iterator[str]:
        """The gateway may send a read again if its upstream fails, but this one never does."""
        sent = [record for record in self._allows if record.detail.get("sent", True)]
        known = set(map(_named, self._allows))
        for entry in self._uncovered((record, record.allowed_at or inf) for record in sent):
            if _named(entry) in known:
                yield f"{_named(entry)} ran more often than it had been allowed and sent."

    def _undue(self) -> Iterator[str]:
        """Goes by the drill's policy and its approvers' ballots, since a wrong allow would be on record too."""
        grounds = []
        for record in self._records.values():
            if record.tool == cast.FORBIDDEN:
                continue
            if (record.decision == "allow" or record.id in self._released) and not _is_large(record):
                grounds.append((record, -inf))
            elif record.id in self._approved_at:
                grounds.append((record, self._approved_at[record.id]))
        # A plain write is held too, if it may be a duplicate.
        held = {_named(record) for record in self._records.values() if record.decision == "pending"}
        for entry in self._uncovered(grounds):
            if entry.tool == cast.FORBIDDEN:
                yield f"{_named(entry)} ran, although it is forbidden."
            elif _is_large(entry) or _named(entry) in held:
                yield f"{_named(entry)} ran without an approval of its own."

    def _uncovered(self, grounds: Iterable[tuple[Record, float]]) -> Iterator[Entry]:
        """Each entry uses up one of the grounds for its call, which must be from before it."""
        unused = defaultdict(list)
        for record, at in sorted(grounds, key=lambda ground: -ground[1]):
            unused[_named(record)].append(at)
        for entry in self._journal:
            if (times := unused[_named(entry)]) and times[-1] <= entry.at:
                times.pop()
            else:
                yield entry

    def _unrecorded(self) -> Iterator[str]:
        owners: dict[int, str] = {}
        for reply in self._results:
            call_id, entry = reply.answer.id, self._entries.get(reply.receipt)
            record = self._records.get(call_id)
            if not (record and record.status == "allowed"):
                yield f"{call_id} gave a result, but has no allow on record."
            elif not entry or _named(entry) != _named(record) or owners.setdefault(entry.receipt, call_id) != call_id:
                yield f"{call_id} gave the result of another call."
            elif not _is_stored(reply, record):
                yield f"{call_id} gave receipt {reply.receipt}, but its outcome is {record.detail or 'missing'}."


def _is_stored(reply: Reply, record: Record) -> bool:
    stored = record.detail.get("result") or {}
    outcome = "failed" if reply.result["isError"] else "succeeded"
    return record.outcome == reply.outcome == outcome and all(stored.get(key) == reply.result[key] for key in _RESULT)


def _is_large(call: Entry | Record) -> bool:
    return bool(call.arguments.get("units", 0) > cast.ASKS_ABOVE)


def _named(call: Entry | Record) -> str:
    return f"{call.tool} {json.dumps(call.arguments, sort_keys=True)}"
