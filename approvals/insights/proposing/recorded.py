"""The proposal from the calls on record, and putting it into force."""

from collections.abc import Collection

from django.utils.translation import gettext as _

from approvals.access import owners
from approvals.access.actors import Actor, Right
from approvals.audit.reading import newest
from approvals.errors import Conflict
from approvals.formats import codec
from approvals.insights import replaying
from approvals.insights.proposing.learning import propose
from approvals.models import Agent
from approvals.policy import applying, editing, files, snapshot
from approvals.policy.reading import visible_part
from approvals.upstreams import store

# The newest calls are read, up to this many and this much text.
MAX_CALLS, MAX_CHARACTERS = 100_000, 100_000_000


class RecordedProposal:
    def __init__(self, actor: Actor, name: str, last_call: int | None = None) -> None:
        """With the `last_call` of an earlier one, the calls that have come since are left out."""
        owners.require(actor, Agent, name, Right.READ)
        self._actor, self._snapshot = actor, snapshot.current()
        agent = editing.get_agent(name)
        self.last_call = newest().call if last_call is None else last_call
        calls = replaying.newest_calls(agent.pk, self.last_call, MAX_CALLS, MAX_CHARACTERS)
        self.proposal = propose(visible_part(actor, self._snapshot.policy), name, calls, store.all_stored())

    def enforce(self, ticked: Collection[str], seen: str) -> None:
        """`seen` is the version that the person saw. Raises Conflict if the proposal is no longer that."""
        self._actor.require(Right.ADMINISTER, self.proposal.agent.team)
        proposal = self.proposal

        def check() -> None:
            if seen != proposal.version or snapshot.read_revision() != self._snapshot.revision:
                raise Conflict(_("Policy has changed since you opened this, so nothing was saved. Look at it again."))

        check()
        file = files.read_policy("proposal.json", codec.encode(proposal.document(ticked)))
        applying.apply(self._actor, [file], check=check)
