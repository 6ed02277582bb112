"""Where two JSON values differ."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest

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
    elif isinstance(before, list) and isinstance(after, list) and _comparable(before, after):
        for index, pair in enumerate(zip_longest(*_without_common_end(before, after), fillvalue=ABSENT)):
            yield from differences(*pair, f"{path}[{index}]")
    elif before is ABSENT or after is ABSENT or codec.canonical(before) != codec.canonical(after):
        yield Difference(path, before, after)


def describe(before: Json, after: Json, length: int = 1000) -> str:
    """One line of English, for a model or a terminal."""
    return shorten("; ".join(phrases(before, after)), length)


def phrases(before: Json, after: Json, length: int = 80) -> list[str]:
    """One for each difference, with values cut to `length`."""
    return [_phrase(change, length) for change in differences(before, after)]


def _comparable(before: list[Json], after: list[Json]) -> bool:
    """A list of plain values that grew or shrank reads best whole; a list of objects, item by item."""
    return len(before) == len(after) or all(isinstance(item, dict) for item in before + after)


def _without_common_end(before: list[Json], after: list[Json]) -> tuple[list[Json], list[Json]]:
    """So that an item that was put in or taken out does not make all those after it look changed."""
    before, after = list(before), list(after)
    while before and after and codec.canonical(before[-1]) == codec.canonical(after[-1]):
        del before[-1], after[-1]
    return before, after


def _phrase(change: Difference, length: int) -> str:
    path = visible(change.path)
    if change.removed:
        return f"{path} was removed"
    was = "" if change.added else f" from {quote(change.before, length)}"
    return f"{path} was {'set' if change.added else 'changed'}{was} to {quote(change.after, length)}"
