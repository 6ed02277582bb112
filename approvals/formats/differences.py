"""Where two JSON values differ."""

from collections.abc import Iterator
from dataclasses import dataclass

from approvals.formats import codec
from approvals.formats.codec import Json
from approvals.formats.text import quote, shorten, visible

ABSENT = object()


@dataclass(frozen=True)
class Difference:
    path: str
    before: Json
    after: Json

    @property
    def added(self) -> bool:
        return self.before is ABSENT

    @property
    def removed(self) -> bool:
        return self.after is ABSENT


def differences(before: Json, after: Json, path: str = "") -> Iterator[Difference]:
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            yield from differences(before.get(key, ABSENT), after.get(key, ABSENT), f"{path}.{key}" if path else key)
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        for index, pair in enumerate(zip(before, after, strict=True)):
            yield from differences(*pair, f"{path}[{index}]")
    elif before is ABSENT or after is ABSENT or codec.canonical(before) != codec.canonical(after):
        yield Difference(path, before, after)


def describe(before: Json, after: Json, length: int = 1000) -> str:
    """One line of English, for a model or a terminal."""
    return shorten("; ".join(map(_phrase, differences(before, after))), length)


def _phrase(change: Difference) -> str:
    path = visible(change.path)
    if change.removed:
        return f"{path} was removed"
    was = "" if change.added else f" from {quote(change.before)}"
    return f"{path} was {'set' if change.added else 'changed'}{was} to {quote(change.after)}"
