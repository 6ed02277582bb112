"""Finds tools that a model could take for one another.

Names that differ in their verb (`get_issue`, `create_issue`) or follow a catalogue's pattern (`list_users`,
`list_groups`) are not findings. Several tools that are all alike are reported as a chain, not as every pair.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from rapidfuzz import fuzz, process

from approvals.catalogue.vocabulary import VERBS, split_words

Kind = Literal["same_name", "name", "description"]

_SYNONYMS = {
    **dict.fromkeys(("fetch", "read", "retrieve"), "get"),
    **dict.fromkeys(("find", "lookup"), "search"),
    **dict.fromkeys(("add", "insert"), "create"),
    **dict.fromkeys(("edit", "modify", "patch"), "update"),
    **dict.fromkeys(("destroy", "erase", "remove"), "delete"),
    "exec": "run",
    "execute": "run",
    "post": "send",
}
_SIMILAR_DESCRIPTIONS = 95
_SIMILAR_SIBLINGS = 90
# Enough of a description to tell tools apart, and a bound on the time that comparing takes.
_DESCRIPTION_LENGTH = 300


@dataclass(frozen=True)
class Candidate:
    id: int
    source: str
    name: str
    description: str
    actions: frozenset[str]


@dataclass(frozen=True)
class Lookalike:
    """`score` is how alike the two names or descriptions are, from 0 to 1."""

    first: Candidate
    second: Candidate
    kind: Kind
    actions_differ: bool
    score: float


Pair = tuple[Candidate, Candidate]


def find_lookalikes(tools: Sequence[Candidate]) -> list[Lookalike]:
    """Worst first: those whose actions differ, then one name twice, then the most alike."""
    ordered = sorted(tools, key=lambda tool: (sorted(tool.actions), tool.name, tool.source, tool.id))
    # A server that is connected twice repeats each of its own findings otherwise.
    distinct = list({_spelling(tool): tool for tool in reversed(ordered)}.values())[::-1]
    searches: list[tuple[Kind, Iterator[Pair]]] = [
        ("same_name", _chains(ordered, _spelling)),
        ("name", _chains(distinct, _meaning)),
        ("name", (pair for pair in _chains(distinct, _all_but_last_word) if _are_close_siblings(*pair))),
        ("description", _described_alike(distinct)),
    ]
    found: dict[frozenset[int], Lookalike] = {}
    for kind, pairs in searches:
        for first, second in pairs:
            text = _description if kind == "description" else _spelling
            score = round(fuzz.ratio(text(first), text(second)) / 100, 3)
            finding = Lookalike(first, second, kind, first.actions != second.actions, score)
            found.setdefault(frozenset({first.id, second.id}), finding)
    return sorted(found.values(), key=lambda one: (not one.actions_differ, one.kind != "same_name", -one.score))


def _chains(tools: list[Candidate], key: Callable[[Candidate], Hashable]) -> Iterator[Pair]:
    families = defaultdict(list)
    for tool in tools:
        if shared := key(tool):
            families[shared].append(tool)
    for family in families.values():
        yield from pairwise(family)


def _spelling(tool: Candidate) -> str:
    return " ".join(split_words(tool.name)) or tool.name


def _meaning(tool: Candidate) -> tuple[str, ...]:
    """The same for `get_issue`, `fetch_issues` and `issue_get`, and with the source's name in front."""
    prefix = split_words(tool.source)
    words = [_SYNONYMS.get(word, word) for word in split_words(tool.name) if word not in prefix]
    # Only the verb moves: `celsius_to_kelvin` is not `kelvin_to_celsius`.
    return tuple(word.removesuffix("s") for word in sorted(words, key=lambda word: word not in VERBS))


def _all_but_last_word(tool: Candidate) -> tuple[str, ...]:
    *shared, last = split_words(tool.name) or [""]
    return tuple(shared) if len(shared) > 1 and last not in VERBS and not VERBS.keys().isdisjoint(shared) else ()


def _are_close_siblings(first: Candidate, second: Candidate) -> bool:
    """One verb and one object, a different last word. That matters if a slip cannot be recalled or is easy to make."""
    if "send" in first.actions | second.actions or VERBS.keys() & _all_but_last_word(first) & _SENDING:
        return True
    return first.actions != second.actions or (
        first.actions != {"read"} and fuzz.ratio(_description(first), _description(second)) >= _SIMILAR_SIBLINGS
    )


_SENDING = {verb for verb, action in VERBS.items() if action == "send"}


def _description(tool: Candidate) -> str:
    return " ".join(tool.description[: 2 * _DESCRIPTION_LENGTH].lower().split())[:_DESCRIPTION_LENGTH]


def _described_alike(tools: list[Candidate]) -> Iterator[Pair]:
    described = [tool for tool in tools if tool.description.strip()]
    texts = [_description(tool) for tool in described]
    for index, tool in enumerate(described):
        match = process.extractOne(
            texts[index], texts[index + 1 :], scorer=fuzz.ratio, score_cutoff=_SIMILAR_DESCRIPTIONS
        )
        if match:
            yield tool, described[index + 1 + match[2]]
