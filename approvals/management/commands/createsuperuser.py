from typing import Any

from django.core.management import BaseCommand, CommandError


class Command(BaseCommand):
    help = "Not used here: see `people`."

    def handle(self, *args: Any, **options: Any) -> None:
        raise CommandError("Open the link that `serve` prints, or run `people invite EMAIL --level admin`.")
