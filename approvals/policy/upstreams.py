"""The `mcp` key of a policy file. Servers are listed before the policy lock is taken, since that can take a minute."""

from dataclasses import dataclass
from pathlib import Path

from approvals.access.actors import Actor, Right
from approvals.catalogue import importing, syncing
from approvals.errors import Invalid
from approvals.models import Source
from approvals.upstreams import store
from approvals.upstreams.spec import UpstreamSpec


@dataclass(frozen=True)
class Stated:
    source: str
    spec: UpstreamSpec
    # Where a relative command is looked for: the policy file's folder. An upload has none.
    folder: Path | None

    def completed(self, actor: Actor) -> UpstreamSpec:
        try:
            spec = store.completed(actor, self.source, self.spec)
        except Invalid as error:
            raise self._placed(error) from None
        return spec if self.folder is None or spec == store.stored(self.source) else spec.in_folder(self.folder)

    def require_reachable(self, actor: Actor) -> None:
        spec = self.completed(actor)
        try:
            store.require_reachable(actor, self.source, spec)
        except Invalid as error:
            raise self._placed(error) from None

    def _placed(self, error: Invalid) -> Invalid:
        return type(error)([(("sources", self.source, "mcp", *at), text) for at, text in error.problems])


@dataclass
class Listed:
    listing: syncing.Listing
    incoming: list[importing.Incoming]


def list_servers(specs: dict[str, UpstreamSpec]) -> dict[str, Listed]:
    listings = syncing.fetch_all(specs)
    return {name: Listed(listing, importing.prepare(name, listing.definitions)) for name, listing in listings.items()}


def save(actor: Actor, source: Source, stated: Stated, listed: Listed | None) -> None:
    actor.require_somewhere(Right.ADMINISTER)
    spec = stated.completed(actor)
    if spec != (listed.listing.spec if listed else store.stored(source.name)):
        raise Invalid([(("sources", source.name, "mcp"), "was changed meanwhile; apply the file again")])
    store.save(actor, source, spec)
