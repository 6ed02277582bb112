"""Who owns a source, and the most that other teams may permit on it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from approvals.engine.actions import ALL
from approvals.formats.codec import JsonObject

# In place of a team's name: the installation's admins.
INSTALLATION = ""


@dataclass(frozen=True, slots=True)
class Ownership:
    team: str = INSTALLATION
    shared_with: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def ceiling(self, team: str) -> frozenset[str]:
        """The installation's admins could share it with themselves, so nothing caps what is theirs."""
        return ALL if team in (INSTALLATION, self.team) else frozenset(self.shared_with.get(team, ()))

    def stated(self) -> JsonObject:
        """As the keys of a policy file."""
        return {key: value for key, value in (("team", self.team), ("shared_with", self.shared_with)) if value}


def ceiling(owners: Mapping[str, Ownership], team: str, source: str) -> frozenset[str]:
    """A source that does not exist has no owner to cap it."""
    return owners[source].ceiling(team) if team and source in owners else ALL
