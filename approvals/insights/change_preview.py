"""What a change would do, and making it only while that is still what it does."""

from collections.abc import Callable
from functools import cached_property

from approvals.errors import Conflict
from approvals.formats import codec
from approvals.insights.replaying import affected_agents
from approvals.policy import snapshot
from approvals.policy.attempts import Attempt
from approvals.policy.effects import Effects, reaches


class Preview:
    def __init__(self, make: Callable[..., Attempt]) -> None:
        """`make` takes `dry_run`, `comment` and `check`, as `applying.apply` does."""
        self._make = make
        self._revision = snapshot.read_revision()
        self.tried = make(dry_run=True)

    @cached_property
    def effects(self) -> Effects:
        before, after = self.tried.before, self.tried.after
        reached = reaches(before, after, affected_agents(before, after))
        return Effects((), [], [reach for reach in reached if reach.shifts])

    @cached_property
    def version(self) -> str:
        """A digest of all that the preview says."""
        events = [[event.kind, event.subject, event.detail] for event in self.tried.events]
        return codec.digest([events, self.tried.warnings, self.effects.version])

    def apply(self, seen: str, comment: str = "") -> Attempt:
        """`seen` is the version of the preview that was confirmed. Raises Conflict if it would now do otherwise."""
        if seen != self.version:
            raise Conflict("Policy has changed since the preview, so nothing was applied.")
        return self._make(dry_run=False, comment=comment, check=self._require_same_policy)

    def _require_same_policy(self) -> None:
        if snapshot.read_revision() != self._revision:
            raise Conflict("Policy has changed since the preview, so nothing was applied.")
