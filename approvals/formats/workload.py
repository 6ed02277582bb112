"""Bounds the validator's work beforehand, because it cannot be interrupted once it has started."""

import re
from collections.abc import Iterator
from itertools import chain, product, repeat

from approvals.formats.codec import Json, JsonObject
from approvals.formats.subschemas import (
    APPLIED,
    IN_PLACE,
    ON_ITEMS,
    ON_OTHERS,
    References,
    children,
    declared,
    strings,
    under,
)

# A step is one subschema applied to one value.
MAX_STEPS = 2_000_000
_MAX_COUNTED = 200_000
_MAX_EXPLAINED = 5000

# Look-arounds and back-references take the pattern engine off its linear-time path...
_BACKTRACKS = re.compile(r"\(\?<?[=!]|\\[1-9k]")
# ...except for plain look-aheads at the anchored start, which run once.
_LEADING_LOOKAHEADS = re.compile(r"\^(?:\(\?[=!][^()]*\))+(?=[^|]*\Z)")


class Unbounded(ValueError):
    """Validation would not finish in good time."""


class Workload:
    """Raises Unbounded for a schema whose references loop, multiply or cannot be followed."""

    def __init__(self, schema: JsonObject) -> None:
        self._schema = schema
        references = References(schema)
        self._in_place: dict[int, list[JsonObject]] = {}
        self._slow_patterns: dict[int, tuple[int, int]] = {}
        reached, applied = references.reached_from(schema), {}
        for part in reached:
            if references.leads_nowhere(part):
                raise Unbounded("a reference leads outside it")
            targets = references.targets(part)
            applied[id(part)] = targets + children(part, APPLIED)
            self._in_place[id(part)] = targets + children(part, frozenset(IN_PLACE))
            key_patterns = part["patternProperties"] if isinstance(part.get("patternProperties"), dict) else {}
            if any(slow := (_backtracks(part.get("pattern")), sum(map(_backtracks, key_patterns)))):
                self._slow_patterns[id(part)] = slow
        self._in_place_sizes: dict[int, int] = {}
        if any(_unfolded(part, self._in_place, self._in_place_sizes) > _MAX_COUNTED for part in reached):
            raise Unbounded("its references loop, or multiply past any reasonable size")
        # Most schemas are small trees, whose work is linear in the arguments.
        self._is_linear = not self._slow_patterns and _unfolded(schema, applied, {}) <= max(1000, 4 * len(applied))

    def can_check(self, arguments: JsonObject) -> bool:
        return self._is_linear or self._fits(arguments, MAX_STEPS, self._slow_patterns)

    def can_explain(self, arguments: JsonObject) -> bool:
        """The validator builds every error before it gives the first, and each costs far more than a check."""
        return self._fits(arguments, _MAX_EXPLAINED, {})

    def _fits(self, arguments: JsonObject, limit: int, slow_patterns: dict[int, tuple[int, int]]) -> bool:
        counted: dict[tuple[int, int], int] = {}

        def count(schema: JsonObject, value: Json) -> int:
            if not slow_patterns and not isinstance(value, dict | list):
                return self._in_place_sizes[id(schema)]
            if (key := (id(schema), id(value))) in counted:
                return counted[key]
            on_text, on_keys = slow_patterns.get(id(schema), (0, 0))
            steps = _weight(schema)
            if isinstance(value, str):
                steps += on_text * _matching(value)
            elif isinstance(value, dict):
                steps += len(strings(schema.get("required"))) + (on_keys and on_keys * sum(map(_matching, value)))
            for child, part in chain(zip(self._in_place[id(schema)], repeat(value)), _applied_within(schema, value)):
                steps += count(child, part) if isinstance(child, dict) else 1
                if steps > limit or len(counted) > _MAX_COUNTED:
                    return limit + 1
            counted[key] = steps
            return steps

        return count(self._schema, arguments) <= limit


def _applied_within(schema: JsonObject, value: Json) -> Iterator[tuple[Json, Json]]:
    """Each subschema that may apply to a part of the value, with that part."""
    if isinstance(value, list):
        yield from product(under(schema, ON_ITEMS), value)
        if any(schema.get(keyword) is False for keyword in ON_ITEMS):
            yield from product([False], value)
    elif isinstance(value, dict):
        named = declared(schema)
        yield from ((child, value[name]) for name, child in named.items() if name in value)
        yield from product(under(schema, ["propertyNames"]), value)
        for keyword in ON_OTHERS:
            for child in under(schema, [keyword]):
                yield from ((child, value[key]) for key in value if keyword == "patternProperties" or key not in named)


def _unfolded(schema: JsonObject, edges: dict[int, list[JsonObject]], sizes: dict[int, int]) -> int:
    """How many subschemas there would be with every reference written out."""
    if id(schema) not in sizes:
        sizes[id(schema)] = MAX_STEPS  # What a loop finds.
        below = sum(_unfolded(child, edges, sizes) for child in edges[id(schema)])
        sizes[id(schema)] = min(MAX_STEPS, _weight(schema) + below)
    return sizes[id(schema)]


def _weight(schema: JsonObject) -> int:
    # A value may be compared with each of an enum's options, and each error holds a copy of them all.
    options = schema.get("enum")
    return 1 + len(options) // 50 if isinstance(options, list) else 1


def _backtracks(pattern: Json) -> bool:
    if not isinstance(pattern, str):
        return False
    start = _LEADING_LOOKAHEADS.match(pattern)
    return _BACKTRACKS.search(pattern, start.end() if start else 0) is not None or r"\1" in pattern


def _matching(text: str) -> int:
    # A match may use up the engine's backtracking cap, and may scan the rest of the text from every position.
    return 2000 + len(text) ** 2 // 10
