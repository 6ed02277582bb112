"""Copies a whole installation's data: a SQLite database to a file, or into PostgreSQL."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

from django.apps import apps
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import DurationField, Model

from approvals import changes
from approvals.errors import Refused
from approvals.models import Call, Event

# Django makes these again in any database, and nothing of ours refers to them.
_REMADE = ("auth", "contenttypes")


def back_up(path: Path) -> None:
    """One consistent moment, taken while the server runs."""
    if connection.vendor != "sqlite":
        raise Refused("This command backs up SQLite. For PostgreSQL, use pg_dump.")
    try:
        os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
    except OSError as error:
        raise Refused(f"Cannot create {path}: {error.strerror}.") from None
    connection.ensure_connection()
    try:
        with closing(sqlite3.connect(path)) as copy:
            connection.connection.backup(copy)
    except sqlite3.Error as error:
        path.unlink()
        raise Refused(f"Cannot write {path}: {error}.") from None


def transfer(path: Path) -> int:
    """Rows keep their ids and their stored text, so keys, links, encrypted secrets and seals all still hold."""
    if connection.vendor != "postgresql":
        raise Refused("Set TOOLCONTROL_DATABASE_URL to the PostgreSQL database that is to receive the data.")
    try:
        with (
            closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as source,
            changes.policy_change(),
        ):
            source.execute("BEGIN")
            _require_compatible(source)
            models = apps.get_models(include_auto_created=True)
            return sum(_copy(source, model) for model in models if model._meta.app_label not in _REMADE)
    except sqlite3.Error as error:
        raise Refused(f"{path} is not a Toolcontrol database that can be read: {error}.") from None


def _require_compatible(source: sqlite3.Connection) -> None:
    if set(source.execute("SELECT app, name FROM django_migrations")) != set(
        MigrationRecorder(connection).applied_migrations()
    ):
        raise Refused("The file is from another version. Run any command on it with this version, which migrates it.")
    if Event.objects.exists() or Call.objects.exists():
        raise Refused("The PostgreSQL database is already in use. Transfer into a new one, right after `migrate`.")


def _copy(source: sqlite3.Connection, model: type[Model]) -> int:
    table, fields = model._meta.db_table, model._meta.concrete_fields
    columns, count = ", ".join(f'"{field.column}"' for field in fields), 0
    # SQLite keeps a duration as microseconds. PostgreSQL reads every other value as SQLite wrote it.
    read = ", ".join(f'''"{f.column}"{" || ' microseconds'" if isinstance(f, DurationField) else ""}''' for f in fields)
    with connection.cursor() as cursor, connection.wrap_database_errors:
        cursor.execute(f'DELETE FROM "{table}"')
        with cursor.copy(f'COPY "{table}" ({columns}) FROM STDIN') as copy:
            for row in source.execute(f'SELECT {read} FROM "{table}"'):
                copy.write_row(row)
                count += 1
        # From the counter and not the rows: after pruning, an id that was sealed must not be given out again.
        for (last,) in source.execute("SELECT seq FROM sqlite_sequence WHERE name = ? AND seq > 0", [table]):
            cursor.execute("SELECT setval(pg_get_serial_sequence(%s, %s), %s)", [table, model._meta.pk.column, last])
    return count
