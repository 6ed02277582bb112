import json
import os
from argparse import ArgumentParser
from dataclasses import asdict
from pathlib import Path
from typing import Any

from django.db.models import Count, Q

from approvals.access import scoped
from approvals.catalogue import relaying, syncing
from approvals.errors import Refused
from approvals.formats import codec
from approvals.management import base, signing_in
from approvals.models import Tool
from approvals.policy import sources as removal
from approvals.policy.files import read_bytes
from approvals.upstreams import configs, store
from approvals.upstreams.oauth import sign_ins
from approvals.upstreams.spec import UpstreamSpec

WAITING = (Tool.State.UNREVIEWED, Tool.State.CHANGED)


class Command(base.Command):
    help = "Sources, and the MCP servers behind them."

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(required=True, dest="action")
        bring = self.action(actions, "import", self.bring, "Connect the servers in an MCP client's config file.")
        bring.add_argument("path", metavar="FILE", type=Path)
        add = self.action(actions, "add", self.add, "Connect one MCP server, or replace a source's server.")
        add.add_argument("source", metavar="SOURCE")
        add.add_argument("target", metavar="URL | -- COMMAND", nargs="+")
        add.add_argument("--header", metavar="'NAME: VALUE'", action="append", default=[], dest="headers")
        add.add_argument("--env", metavar="NAME=VALUE", action="append", default=[])
        add.add_argument("--timeout", help="How long a call may take. Default 60s.")
        add.add_argument("--auth", choices=["oauth", "oauth-per-person"], help="Default: oauth, if the server asks.")
        add.add_argument("--client-id", help="For a server that has you register Toolcontrol first.")
        add.add_argument("--client-secret", metavar="'${env:NAME}'")
        add.add_argument("--scope", action="append", default=[], dest="scopes")
        sign_in = self.action(actions, "sign-in", self.sign_in, "Sign in to a server with OAuth, and list its tools.")
        sign_out = self.action(actions, "sign-out", self.sign_out, "End a source's sign-in, or one person's.")
        sign_out.add_argument("--person", metavar="EMAIL", default="")
        for either in (sign_in, sign_out):
            either.add_argument("source", metavar="SOURCE")
        relay = self.action(actions, "relay", self.relay, "Say which of a server's resources and prompts are relayed.")
        relay.add_argument("source", metavar="SOURCE")
        for either in (add, relay):
            either.add_argument("--resources", action="store_true", help="Let agents that may read it read these.")
            either.add_argument("--prompts", action="store_true", help="Let agents that may read it get these.")
        sync = self.action(actions, "sync", self.sync, "List the tools of the named sources now, or of all.")
        sync.add_argument("sources", metavar="SOURCE", nargs="*")
        show = self.action(actions, "list", self.show, "List sources with the status of their servers.")
        show.add_argument("--json", action="store_true", dest="as_json")
        drop = self.action(actions, "disconnect", self.disconnect, "Forget a source's server, and keep its catalogue.")
        drop.add_argument("source", metavar="SOURCE")
        remove = self.action(actions, "remove", self.remove, "Remove a source that no permission or call refers to.")
        remove.add_argument("source", metavar="SOURCE")

    def bring(self, path: Path, **_: Any) -> None:
        data = read_bytes(path)
        try:
            config = configs.read_config(data, Path(os.path.abspath(path)).parent, path.suffix)
        except Refused as error:
            raise Refused(f"{path}: {error}") from None
        for warning in dict.fromkeys(config.warnings):
            self.tell(f"Warning: {warning}")
        if not config.specs:
            raise Refused(f"{path}: none of its servers can be connected.")
        for synced in syncing.connect(self.actor, config.specs, even_if_down=True):
            self._report(synced)

    def add(self, source: str, target: list[str], headers: list[str], env: list[str], **options: Any) -> None:
        word, *rest = target
        stated = {"url" if "://" in word else "command": word, "args": rest, "timeout": options["timeout"]}
        stated |= {"headers": _pairs(headers, ":", "--header"), "env": _pairs(env, "=", "--env")}
        stated |= {
            key: options[key] for key in ("resources", "prompts", "auth", "client_id", "client_secret", "scopes")
        }
        spec = UpstreamSpec.read(stated | {"auth": "oauth"} if stated["client_id"] and not stated["auth"] else stated)
        self._report(*syncing.connect(self.actor, {source: spec.in_folder(Path.cwd())}))

    def sign_in(self, source: str, **_: Any) -> None:
        signing_in.sign_in(self, source)
        self._report(syncing.sync(self.actor, source))

    def sign_out(self, source: str, person: str, **_: Any) -> None:
        if not store.get(source).sign_ins.filter(person=person.lower()).exists():
            raise Refused(f"{source} has no such sign-in.")
        sign_ins.sign_out(self.actor, source, person.lower())
        self.say(f"{source}: signed out.")

    def relay(self, source: str, resources: bool, prompts: bool, **_: Any) -> None:
        relaying.set_relayed(self.actor, source, resources=resources, prompts=prompts)
        self.say(
            f"{source}: resources are {'on' if resources else 'off'}, and prompts are {'on' if prompts else 'off'}."
        )

    def sync(self, sources: list[str], **_: Any) -> None:
        names = [store.get(source).source.name for source in dict.fromkeys(sources)] or list(store.statuses(self.actor))
        results = syncing.sync_all(self.actor, names)
        for synced in results:
            self._report(synced)
        if not results:
            self.say("No source has an MCP server.")
        if down := [synced.source for synced in results if synced.error]:
            raise Refused(f"Could not list {', '.join(down)}.")

    def show(self, as_json: bool, **_: Any) -> None:
        statuses = store.statuses(self.actor)
        sources = (
            scoped.sources(self.actor)
            .order_by("name")
            .annotate(
                offered=Count("tools", Q(tools__removed=False)), waiting=Count("tools", Q(tools__state__in=WAITING))
            )
        )
        rows = [(source.name, source.offered, source.waiting, statuses.get(source.name)) for source in sources]
        if as_json:
            listed = [{"source": n, "tools": t, "to_review": w, "upstream": s and asdict(s)} for n, t, w, s in rows]
            self.stdout.write(json.dumps(json.loads(codec.dumps(listed)), indent=2))
            return
        header = "SOURCE", "TOOLS", "TO REVIEW", "STATUS", "LAST LISTED", "SERVER", "ERROR"
        self.table(header, [(*counts, *_cells(status)) for *counts, status in rows])

    def disconnect(self, source: str, **_: Any) -> None:
        store.disconnect(self.actor, source)
        self.say(f"{source}: disconnected. Its catalogue stays.")

    def remove(self, source: str, **_: Any) -> None:
        removal.remove(self.actor, source)
        self.say(f"{source}: removed.")

    def _report(self, synced: syncing.Synced) -> None:
        source = synced.source
        if synced.needs_sign_in:
            self.tell(f"{source} needs a sign-in. Run `sources sign-in {source}`, or open its page.")
            return
        if synced.error:
            self.tell(f"Warning: {source} is down: {synced.error}")
            return
        tools = scoped.tools(self.actor).filter(source__name=source, removed=False)
        changed = ", ".join(f"{len(names)} {verb}" for verb, names in synced.names.items())
        self.say(f"{source}: {tools.count()} tools, {changed or 'no changes'}.")
        for name, problem in tools.filter(state=Tool.State.BROKEN).values_list("name", "problem"):
            self.tell(f"Warning: {name} is broken: {problem}")
        if waiting := tools.filter(state__in=WAITING).count():
            self.tell(f"{waiting} closed until reviewed. See `tools list {source}`, then `tools review {source}`.")


def _pairs(given: list[str], separator: str, option: str) -> dict[str, str]:
    if not all(separator in pair for pair in given):
        raise Refused(f"{option} takes a name, then {separator} and a value.")
    return {name.strip(): value.strip() for name, value in (pair.split(separator, 1) for pair in given)}


def _cells(status: store.Status | None) -> tuple[str, ...]:
    if status is None:
        return "no server", "", "", ""
    listed = f"{status.listed_at:%Y-%m-%d %H:%M} UTC" if status.listed_at else "never"
    return status.state, listed, status.address, status.error
