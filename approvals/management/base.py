"""What the commands share: a database that is ready, an actor, and errors without tracebacks."""

import getpass
import io
import os
import re
import sys
from argparse import ArgumentParser
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import Any

from django.conf import settings
from django.core.files import locks
from django.core.management import BaseCommand, CommandError, call_command
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor

from approvals.access.actors import Actor
from approvals.errors import Refused
from approvals.formats.text import shorten, visible


class Command(BaseCommand):
    """A command that needs the database. Its subcommands are methods, added with `action`."""

    requires_system_checks: list[str] = []

    def action(self, actions: Any, name: str, run: Callable[..., None], help: str) -> ArgumentParser:
        parser: ArgumentParser = actions.add_parser(name, help=help, description=help)
        parser.set_defaults(run=run)
        return parser

    def run(self, **options: Any) -> None:
        options["run"](**options)

    def handle(self, *args: Any, **options: Any) -> None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            # An export must read back the same whatever the locale was.
            sys.stdout.reconfigure(encoding="utf-8")
        try:
            _check_text(options.values())
            if options.get("needs_tables", True):
                prepare_database()
            self.run(**options)
        except Refused as error:
            raise CommandError(visible(str(error), keep="\n")) from None
        except DatabaseError as error:
            raise CommandError(f"The database failed: {error}") from None
        except BrokenPipeError:
            # The reader, such as `head`, has all that it wanted.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())

    @property
    def actor(self) -> Actor:
        try:
            return Actor.command_line(visible(getpass.getuser()))
        except (KeyError, OSError):
            return Actor.command_line("")

    def say(self, line: str) -> None:
        self.stdout.write(visible(line))

    def tell(self, line: str) -> None:
        """Progress and warnings."""
        self.stderr.write(visible(line), style_func=str)

    def table(self, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        lines = [list(header), *([visible(str(cell)) for cell in row] for row in rows)]
        widths = [max(len(line[column]) for line in lines) for column in range(len(header))]
        for line in lines:
            self.stdout.write("  ".join(map(str.ljust, line, widths)).rstrip())


def moment(at: datetime | None) -> str:
    return f"{at:%Y-%m-%dT%H:%MZ}" if at else "never"


def prepare_database() -> None:
    if connection.vendor != "sqlite":
        # The pool would wait out its time-out and then hide the cause.
        with connection.wrap_database_errors:
            connection.Database.connect(**connection.get_connection_params()).close()  # type: ignore[attr-defined]
        if _is_behind():
            raise CommandError("The database's tables are missing or out of date. Run `migrate` first.")
        return
    with (settings.DATA_DIR / "migrate.lock").open("w") as lock:
        locks.lock(lock, locks.LOCK_EX)
        if _is_behind():
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


def _check_text(arguments: Iterable[object]) -> None:
    """Python passes on bytes that are not UTF-8 as lone surrogates. A path may hold them, but no database can."""
    for argument in arguments:
        if isinstance(argument, list):
            _check_text(argument)
        elif isinstance(argument, str) and re.search("[\0\ud800-\udfff]", argument):
            raise Refused(f"The argument {shorten(argument, 80)} is not UTF-8 text.")


def _is_behind() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))
