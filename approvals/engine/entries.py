"""Policy as separate entries, one for each thing, which is what versions and requests for a second person hold."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from approvals.engine.teams import INSTALLATION
from approvals.formats import codec
from approvals.formats.codec import JsonObject

# In the order in which they are written, so that each finds what it names.
KINDS = ("settings", "team", "source", "server", "tool", "group", "role", "agent")


class Entry(NamedTuple):
    # JSON, which is compared without being parsed.
    text: str
    # The team whose admins may see it.
    team: str

    @property
    def value(self) -> JsonObject:
        value: JsonObject = codec.loads(self.text, max_depth=codec.MAX_DEPTH + 8)
        return value


# By kind and name. A tool's name is SOURCE/TOOL.
Entries = Mapping[tuple[str, str], Entry]


@dataclass(frozen=True)
class Step:
    """One thing that changes. None is a thing that does not exist."""

    kind: str
    name: str
    before: JsonObject | None
    after: JsonObject | None


def steps_between(before: Entries, after: Entries) -> list[Step]:
    changed = [key for key in before.keys() | after.keys() if _text(before.get(key)) != _text(after.get(key))]
    changed.sort(key=lambda key: (KINDS.index(key[0]), key[1]))
    steps = (Step(*key, *(side[key].value if key in side else None for side in (before, after))) for key in changed)
    return [step for step in steps if codec.canonical(step.before) != codec.canonical(step.after)]


def teams_concerned(step: Step, before: Entries, after: Entries) -> set[str]:
    """Whoever takes the step must administer them all."""
    if step.kind in ("settings", "team"):
        return {INSTALLATION}
    return {side[step.kind, step.name].team for side in (before, after) if (step.kind, step.name) in side}


def _text(entry: Entry | None) -> str | None:
    return entry.text if entry else None
