"""Approver groups: who may decide a call, and when enough of them have."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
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
    # Each deputy from outside the group, and the member who is away and whose place they have.
    stand_ins: Mapping[str, str] = field(default_factory=dict)

    @property
    def deciders(self) -> frozenset[str]:
        """One person for each place, so that a member and their deputy never count as two."""
        return self.members.difference(self.stand_ins.values()).union(self.stand_ins)

    def deciders_for(self, on_behalf_of: str) -> frozenset[str]:
        """Without the person whom the call is for, and without the deputy whom that person chose."""
        named = _named_in(on_behalf_of, self.members.union(self.stand_ins))
        return self.deciders - named - {deputy for deputy, member in self.stand_ins.items() if member in named}


@dataclass(frozen=True, slots=True)
class Panel:
    """One group as it stands for one call."""

    name: str
    people: frozenset[str]
    quorum: int
    require_login: bool
    # How long after the call was held this group is asked.
    asked_after: timedelta
    # The group whose approval it can give: its own, or that of the group which escalates to it.
    answers_for: str

    def counted(self, votes: Mapping[str, bool]) -> list[str]:
        """`votes` maps each person who approved to whether they were signed in."""
        return [who for who, signed_in in votes.items() if who in self.people and (signed_in or not self.require_login)]

    def agrees(self, votes: Mapping[str, bool]) -> bool:
        return len(self.counted(votes)) >= self.quorum


def panels(groups: Mapping[str, Group], needed: Iterable[str], on_behalf_of: str) -> list[Panel]:
    """The groups that must each approve, then those that they escalate to, in the order in which they are asked."""
    found = [panel for name in needed for panel in _chain(groups, name, on_behalf_of)]
    return sorted(found, key=lambda panel: panel.asked_after)


def asked_so_far(chain: Sequence[Panel], escalations: int) -> Sequence[Panel]:
    at_once = sum(panel.name == panel.answers_for for panel in chain)
    return chain[: at_once + escalations]


def agreed(asked: Iterable[Panel], votes: Mapping[str, bool]) -> dict[str, list[str]]:
    """Each group whose approval has been given, and by whom. Someone who is in two groups counts in both."""
    given: dict[str, list[str]] = {}
    for panel in asked:
        if panel.agrees(votes):
            given.setdefault(panel.answers_for, panel.counted(votes))
    return given


def _chain(groups: Mapping[str, Group], first: str, on_behalf_of: str) -> list[Panel]:
    """A group, then each that it escalates to. A later one inherits the earlier safeguards."""
    found: list[Panel] = []
    group, after, self_approval, require_login = groups.get(first), timedelta(0), True, False
    while group and all(panel.name != group.name for panel in found):
        self_approval &= group.spec.self_approval
        require_login |= group.spec.require_login
        people = group.deciders if self_approval else group.deciders_for(on_behalf_of)
        found.append(Panel(group.name, people, group.spec.quorum, require_login, after, first))
        if group.spec.escalate is None:
            break
        after += duration(group.spec.escalate.after)
        group = groups.get(group.spec.escalate.to)
    return found


def _named_in(on_behalf_of: str, members: Collection[str]) -> set[str]:
    """Runtimes spell a person many ways: `Ana <ana@x>`, `mailto:ana@x`, ` ANA@x `."""
    words = re.split(r'[\s<>,;:"()\[\]]+', on_behalf_of.lower())
    return {form for word in words for form in (word.rstrip("."), word.strip(".'`"))}.intersection(members)
