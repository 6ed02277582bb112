from argparse import ArgumentParser
from datetime import timedelta
from typing import Any

from approvals import clock
from approvals.access import scoped
from approvals.engine.fields import duration, plain_name
from approvals.errors import Refused
from approvals.formats.text import quote
from approvals.management import base
from approvals.policy import tokens


class Command(base.Command):
    help = "Tokens for the admin API."

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(required=True, dest="action")
        create = self.action(actions, "create", self.create, "Print a new token. It cannot be shown again.")
        create.add_argument("name", metavar="NAME", help="How the trail names it.")
        create.add_argument("--team", type=plain_name, help="It reaches only what this team owns.")
        create.add_argument("--read-only", action="store_true", help="It can read and plan, and changes nothing.")
        create.add_argument("--expires-in", type=duration, metavar="DURATION", help="Such as 90d. By default, never.")
        self.action(actions, "list", self.show, "List tokens.")
        revoke = self.action(actions, "revoke", self.revoke, "Stop a token from working, at once.")
        revoke.add_argument("name", metavar="NAME")

    def create(self, name: str, team: str | None, read_only: bool, expires_in: timedelta | None, **_: Any) -> None:
        expires_at = None if expires_in is None else clock.now() + expires_in
        self.say(tokens.create(self.actor, name, team=team or "", read_only=read_only, expires_at=expires_at))

    def show(self, **_: Any) -> None:
        rows = []
        for row in scoped.tokens(self.actor).order_by("name", "pk"):
            times = base.moment(row.last_used_at), base.moment(row.expires_at)
            rows.append((row.name, row.team or "-", "read" if row.read_only else "change", row.state, *times))
        self.table(["NAME", "TEAM", "MAY", "STATE", "LAST USED", "EXPIRES"], rows)

    def revoke(self, name: str, **_: Any) -> None:
        if not (found := list(scoped.tokens(self.actor).filter(name=name))):
            raise Refused(f"There is no token named {quote(name)}.")
        for token in found:
            tokens.revoke(self.actor, token)
        self.say(f"Revoked {name}.")
