from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from approvals.management import base
from approvals.operations import copying, rekeying


class Command(base.Command):
    help = "Back up, move and re-encrypt what is stored."

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(required=True, dest="action")
        backup = self.action(
            actions, "backup", self.backup, "Copy the SQLite database to a new file, while it is in use."
        )
        backup.add_argument("path", metavar="FILE", type=Path)
        transfer = self.action(
            actions, "transfer", self.transfer, "Copy a SQLite database into an empty PostgreSQL one."
        )
        transfer.add_argument("path", metavar="FILE", type=Path)
        self.action(actions, "rekey", self.rekey, "Encrypt and sign everything with the current secret key.")

    def backup(self, path: Path, **_: Any) -> None:
        copying.back_up(path)
        self.say(f"The database is in {path}.")
        self.tell("Keep the secret key too, somewhere else: stored secrets and the sealed trail need it.")

    def transfer(self, path: Path, **_: Any) -> None:
        self.say(f"Rows copied: {copying.transfer(path):,}.")

    def rekey(self, **_: Any) -> None:
        secrets, seals = rekeying.rekey(self.actor)
        self.say(f"Secrets encrypted again: {secrets:,}. Seals signed again: {seals:,}. The old keys can go.")
