from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser


class Command(BaseCommand):
    """Django's own would change a password and leave no event."""

    help = "Not used here: see `people`."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("email", nargs="?")

    def handle(self, *args: Any, **options: Any) -> None:
        raise CommandError("Run `people recover EMAIL`, which prints a link that sets a new password.")
