"""Approver groups: who may decide a call, and when enough of them have."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import timedelta

from approvals.engine.fields import duration
from approvals.engine.specs import GroupSpec

# The group of an agent that names none: the active admins.
ADMINS = ""


@dataclass(frozen=True, slots=True)
class Group:
    name: str
    spec: GroupSpec
    # Those of its members who are active.
    members: frozenset[str]


@dataclass(frozen=True, slots=True)
class Panel:
    """One group as it stands for one call."""

    name: str
    people: frozenset[str]
    quorum: int
    require_login: bool
    # How long after the call was held this group is asked.
    asked_after: timedelta

    def counted(self, votes: Mapping[str, bool]) -> list[str]:
        """`votes` maps each person who approved to whether they were signed in."""
        return [who for who, signed_in in votes.items() if who in self.people and (signed_in or not self.require_login)]

    def agrees(self, votes: Mapping[str, bool]) -> bool:
        return len(self.counted(votes)) >= self.quorum


def panels(groups: Mapping[str, Group], first: str, on_behalf_of: str) -> list[Panel]:
    """The group that is asked, then each that the call escalates to. A later one inherits the earlier safeguards."""
    found: list[Panel] = []
    group, after, self_approval, require_login = groups.get(first), timedelta(0), True, False
    while group and all(panel.name != group.name for panel in found):
        self_approval &= group.spec.self_approval
        require_login |= group.spec.require_login
        people = group.members if self_approval else group.members - _named_in(on_behalf_of, group.members)
        found.append(Panel(group.name, people, group.spec.quorum, require_login, after))
        if group.spec.escalate is None:
            break
        after += duration(group.spec.escalate.after)
        group = groups.get(group.spec.escalate.to)
    return found


def _named_in(on_behalf_of: str, members: Collection[str]) -> set[str]:
    """Runtimes spell a person many ways: `Ana <ana@x>`, `mailto:ana@x`, ` ANA@x `."""
    words = re.split(r'[\s<>,;:"()\[\]]+', on_behalf_of.lower())
    return {form for word in words for form in (word.rstrip("."), word.strip(".'`"))}.intersection(members)
