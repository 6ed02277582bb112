from argparse import ArgumentParser
from typing import Any

from approvals.audit import records
from approvals.management import base
from approvals.models import Call, Event


class Command(base.Command):
    help = "The record of decisions and changes."

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(required=True, dest="action")
        self.action(actions, "export", self.export, "Print everything as JSON Lines, oldest first.")

    def export(self, **_: Any) -> None:
        # Calls that arrive meanwhile are not printed, so their events must not be either.
        last_event = Event.objects.order_by("pk").values_list("pk", flat=True).last() or 0
        for record in records.trail(Call.objects.all(), Event.objects.filter(pk__lte=last_event)):
            self.stdout.write(records.json_line(record))
