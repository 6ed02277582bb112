"""This process's copy of the upstreams, read again whenever the policy revision moves."""

from collections.abc import Mapping

from approvals.calls.threads import in_thread
from approvals.policy.snapshot import Snapshot
from approvals.upstreams import store
from approvals.upstreams.spec import UpstreamSpec

Routes = Mapping[str, UpstreamSpec]

_known: tuple[int | None, Routes] = (None, {})


def load(current: Snapshot) -> Routes:
    """No older than the snapshot."""
    global _known
    revision, routes = _known
    if revision != current.revision:
        routes = store.all_stored()
        _known = current.revision, routes
    return routes


async def under(current: Snapshot) -> Routes:
    revision, routes = _known
    return routes if revision == current.revision else await in_thread(load, current)
