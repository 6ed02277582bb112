"""Shared commits. Calls that arrive during one commit make up the next, with no timer.

A call is written here only if policy is still the revision that judged it and the call has no history.
"""

import asyncio
import logging
from dataclasses import dataclass
from functools import cache
from operator import itemgetter
from typing import Any

import psycopg
from django.db import connection
from psycopg import pq

from approvals import changes, clock
from approvals.calls import threads
from approvals.calls.locks import fingerprint_lock
from approvals.formats import codec
from approvals.models import Call, CallAlias
from approvals.policy import snapshot

logger = logging.getLogger(__name__)

MAX_BATCH = 500
COMMIT_TIMEOUT = 25
_JSON_COLUMNS = ("arguments", "context", "notes")
_UNSET_COLUMNS = ("id", "edited_arguments", "outcome")
# What a row has beside a new Call's columns. Without a call_id, `alias` and `digest` are None.
_EXTRAS = {"revision": "bigint", "alias": "uuid", "digest": "uuid", "binding": "boolean"}


@dataclass(slots=True)
class Entry:
    # None just looks at the revision.
    row: dict[str, Any] | None
    # Receives the current revision, or None after an error, and whether the row was written.
    done: "asyncio.Future[tuple[int | None, bool]]"


class Batches:
    def __init__(self) -> None:
        self._waiting: list[Entry] = []
        self._task: asyncio.Task[None] | None = None
        self._writer = _PostgresWriter() if threads.on_postgresql() else _OrmWriter()

    def submit(self, row: dict[str, Any] | None) -> "asyncio.Future[tuple[int | None, bool]]":
        entry = Entry(row, asyncio.get_running_loop().create_future())
        self._waiting.append(entry)
        if self._task is None:
            self._task = asyncio.create_task(self._drain())
        return entry.done

    async def close(self) -> None:
        await self._writer.close()

    async def _drain(self) -> None:
        try:
            while self._waiting:
                batch, self._waiting = self._waiting[:MAX_BATCH], self._waiting[MAX_BATCH:]
                await self._commit(batch)
        finally:
            self._task = None

    async def _commit(self, batch: list[Entry]) -> None:
        rows = _independent([entry.row for entry in batch if entry.row])
        revision: int | None = None
        written: set[str] = set()
        try:
            async with asyncio.timeout(COMMIT_TIMEOUT):
                revision, skipped = await self._writer.write(rows)
            written = {row["uuid"] for row in rows}.difference(skipped)
        except Exception as error:
            # Each call now gets a transaction of its own, so one bad row fails no other.
            logger.warning("A shared commit failed (%s).", type(error).__name__)
            await self._writer.close()
        for entry in batch:
            if not entry.done.done():
                entry.done.set_result((revision, entry.row is not None and entry.row["uuid"] in written))


def _independent(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Leave out a row whose answer depends on another in the batch: it will be decided after this commit."""
    taken: set[str] = set()
    kept = []
    for row in rows:
        alias = row["alias"]
        if alias in taken or row["fingerprint"] in taken:
            continue
        kept.append(row)
        if alias:
            taken.add(alias)
        if row["watch_until"]:
            taken.add(row["fingerprint"])
    return kept


class _OrmWriter:
    """For SQLite, where a transaction excludes every other writer."""

    async def write(self, rows: list[dict[str, Any]]) -> tuple[int, list[str]]:
        return await threads.in_thread(self._write, rows, on=threads.EXPRESS)

    async def close(self) -> None:
        pass

    @staticmethod
    def _write(rows: list[dict[str, Any]]) -> tuple[int, list[str]]:
        if not rows:
            return snapshot.read_revision(), []
        with changes.recording():
            revision = snapshot.read_revision()
            identical = Call.objects.filter(fingerprint__in=[row["fingerprint"] for row in rows])
            watched = set(identical.filter(watch_until__gt=clock.now()).values_list("fingerprint", flat=True))
            keys = [row["alias"] for row in rows if row["alias"]]
            used = {key.hex for key in CallAlias.objects.filter(key__in=keys).values_list("key", flat=True)}
            calls, aliases, skipped = [], [], []
            for row in rows:
                if row["revision"] != revision or row["fingerprint"] in watched or row["alias"] in used:
                    skipped.append(row["uuid"])
                    continue
                calls.append(Call(**{name: row[name] for name in _columns()}))
                if row["alias"]:
                    aliases.append(CallAlias(row["alias"], row["digest"], row["uuid"], row["binding"]))
            Call.objects.bulk_create(calls)
            CallAlias.objects.bulk_create(aliases)
        return revision, skipped


# Aliases go in sorted, since two batches that took them in opposite orders would deadlock.
_PREPARE = """
SET default_transaction_isolation = 'read committed';
SET enable_seqscan = off; SET jit = off; SET plan_cache_mode = force_generic_plan;
PREPARE record_calls(jsonb) AS
WITH batch AS (
    SELECT {fields} FROM jsonb_array_elements($1) AS sent
), state AS (
    SELECT revision FROM approvals_policystate WHERE id = 1
), plain AS (
    SELECT * FROM batch b
    WHERE b.revision = (SELECT revision FROM state)
      AND (SELECT 1 FROM approvals_call c WHERE c.fingerprint = b.fingerprint AND c.watch_until > b.created_at LIMIT 1)
          IS NULL
), named AS (
    INSERT INTO approvals_callalias AS a (key, digest, call_id, binding)
    SELECT alias, digest, uuid, binding FROM plain WHERE alias IS NOT NULL ORDER BY alias
    ON CONFLICT (key) DO UPDATE SET call_id = excluded.call_id, binding = excluded.binding
    WHERE NOT a.binding AND a.digest = excluded.digest
    RETURNING call_id
), stored AS (
    INSERT INTO approvals_call ({columns})
    SELECT {columns} FROM plain WHERE alias IS NULL OR uuid IN (SELECT call_id FROM named)
    RETURNING uuid
)
SELECT (SELECT revision FROM state), ARRAY(SELECT uuid::text FROM batch WHERE uuid NOT IN (SELECT uuid FROM stored))
"""


class _PostgresWriter:
    """One round trip a batch. The statements share a transaction, and the last sees all that the locks waited for."""

    def __init__(self) -> None:
        self._connection: psycopg.AsyncConnection[Any] | None = None
        self._fields = _columns() | _EXTRAS
        self._values = itemgetter(*self._fields)

    async def write(self, rows: list[dict[str, Any]]) -> tuple[int, list[str]]:
        if self._connection is None:
            self._connection = await threads.connect()
            fields = (f"(sent->>{n})::{kind} AS {name}" for n, (name, kind) in enumerate(self._fields.items()))
            await self._connection.execute(_PREPARE.format(fields=", ".join(fields), columns=", ".join(_columns())))
        tracked = sorted({fingerprint_lock(row["fingerprint"]) for row in rows if row["watch_until"]})
        locks = [
            f"pg_advisory_xact_lock_shared({changes.POLICY_LOCK})",
            *(f"pg_advisory_xact_lock({n})" for n in tracked),
        ]
        for row in rows:
            for name in _JSON_COLUMNS:
                row[name] = codec.encode(row[name]).decode()
        # Quoted by libpq. psycopg's own placeholders would cost more than the rest of a small batch.
        literal = pq.Escaping(self._connection.pgconn).escape_literal(codec.encode([*map(self._values, rows)]))
        statement = b"SELECT %s; EXECUTE record_calls(%s)" % (", ".join(locks).encode(), literal)
        cursor = await self._connection.execute(statement, prepare=False)
        cursor.nextset()
        (result,) = await cursor.fetchall()
        return result[0], result[1]

    async def close(self) -> None:
        if self._connection:
            closing, self._connection = self._connection, None
            await closing.close()


@cache
def _columns() -> dict[str, str | None]:
    fields = Call._meta.concrete_fields
    return {field.attname: field.db_type(connection) for field in fields if field.name not in _UNSET_COLUMNS}
