"""Copies a whole installation's data from SQLite into PostgreSQL."""

import sqlite3
from contextlib import closing
from pathlib import Path

from django.apps import apps
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from approvals import changes
from approvals.access.actors import Actor, Right
from approvals.errors import Refused
from approvals.models import Call, Event

# Django makes these again in any database, and nothing of ours refers to them.
_REMADE = ("auth", "contenttypes")


def transfer(actor: Actor, path: Path) -> int:
    """Rows keep their ids and their stored text, so keys, links, encrypted secrets and seals all still hold."""
    actor.require(Right.OPERATE)
    if connection.vendor != "postgresql":
        raise Refused("Set TOOLCONTROL_DATABASE_URL to the PostgreSQL database that is to receive the data.")
    try:
        with (
            closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as source,
            changes.exclusively(),
        ):
            source.execute("BEGIN")
            _require_compatible(source)
            models = apps.get_models(include_auto_created=True)
            tables = (model._meta.db_table for model in models if model._meta.app_label not in _REMADE)
            count = sum(copy_table(source, table) for table in tables)
            # Only now, since the rows bring their own versions. It raises the revision.
            with changes.policy_change():
                return count
    except sqlite3.Error as error:
        raise Refused(f"{path} is not a Toolcontrol database that can be read: {error}.") from None


def _require_compatible(source: sqlite3.Connection) -> None:
    if set(source.execute("SELECT app, name FROM django_migrations")) != set(
        MigrationRecorder(connection).applied_migrations()
    ):
        raise Refused("The file is from another version. Run any command on it with this version, which migrates it.")
    if Event.objects.exists() or Call.objects.exists():
        raise Refused("The PostgreSQL database is already in use. Transfer into a new one, right after `migrate`.")


def copy_table(source: sqlite3.Connection, table: str) -> int:
    """Replaces the rows of PostgreSQL's table."""
    with connection.cursor() as cursor, connection.wrap_database_errors:
        cursor.execute(f'SELECT * FROM "{table}" LIMIT 0')
        columns, count = {f'"{column.name}"': column.type_display for column in cursor.description}, 0
        # SQLite keeps a duration as microseconds. PostgreSQL reads every other value as SQLite wrote it.
        read = (f"{name} || ' microseconds'" if kind == "interval" else name for name, kind in columns.items())
        rows = source.execute(f'SELECT {", ".join(read)} FROM "{table}"')
        cursor.execute(f'DELETE FROM "{table}"')
        with cursor.copy(f'COPY "{table}" ({", ".join(columns)}) FROM STDIN') as copy:
            for row in rows:
                copy.write_row(row)
                count += 1
        # From the counter and not the rows: after pruning, an id that was sealed must not be given out again.
        for (last,) in source.execute("SELECT seq FROM sqlite_sequence WHERE name = ? AND seq > 0", [table]):
            cursor.execute("SELECT setval(pg_get_serial_sequence(%s, 'id'), %s)", [table, last])
    return count
