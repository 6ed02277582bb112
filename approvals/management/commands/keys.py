from argparse import ArgumentParser
from typing import Any

from approvals import clock
from approvals.access import scoped
from approvals.engine.fields import duration
from approvals.management import base
from approvals.models import Key
from approvals.policy import keys


class Command(base.Command):
    help = "Agents' keys."

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(required=True, dest="action")
        create = self.action(actions, "create", self.create, "Print a new key. It cannot be shown again.")
        create.add_argument("agent", metavar="AGENT")
        create.add_argument("--expires-in", type=duration, metavar="DURATION", help="Such as 90d. By default, never.")
        self.action(actions, "list", self.show, "List keys by their prefix.")
        revoke = self.action(actions, "revoke", self.revoke, "Stop a key from working, at once.")
        revoke.add_argument("prefix", metavar="PREFIX")

    def create(self, agent: str, expires_in: Any, **_: Any) -> None:
        self.say(keys.create_key(self.actor, agent, None if expires_in is None else clock.now() + expires_in))

    def show(self, **_: Any) -> None:
        rows = [
            (
                key.prefix,
                key.agent.name,
                _state(key),
                *map(base.moment, (key.created_at, key.last_used_at, key.expires_at)),
            )
            for key in scoped.keys(self.actor).select_related("agent").order_by("agent__name", "pk")
        ]
        self.table(["PREFIX", "AGENT", "STATE", "CREATED", "LAST USED", "EXPIRES"], rows)

    def revoke(self, prefix: str, **_: Any) -> None:
        key = keys.revoke_key(self.actor, prefix)
        self.say(f"Revoked {key.prefix}, a key of {key.agent.name}.")


def _state(key: Key) -> str:
    return "archived" if key.state == "live" and key.agent.archived else key.state
