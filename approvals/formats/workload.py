"""Bounds the validator's work beforehand, because it cannot be interrupted once it has started."""

import re

from approvals.formats.codec import Json, JsonObject
from approvals.formats.subschemas import APPLIED, IN_PLACE, ON_ITEMS, ON_OTHERS, References, children, declared, under

# A step is one subschema applied to one value.
MAX_STEPS = 2_000_000
_MAX_COUNTED = 200_000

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

    def steps(self, arguments: JsonObject) -> int:
        """The most work that these arguments can take, or 0 where it is linear in their size."""
        if self._is_linear:
            return 0
        steps = self._count(self._schema, arguments, {})
        if steps > MAX_STEPS:
            raise Unbounded
        return steps

    def _count(self, schema: JsonObject, value: Json, counted: dict[tuple[int, int], int]) -> int:
        if not self._slow_patterns and not isinstance(value, dict | list):
            return self._in_place_sizes[id(schema)]
        key = id(schema), id(value)
        if key in counted:
            return counted[key]
        if len(counted) > _MAX_COUNTED:
            raise Unbounded
        on_text, on_keys = self._slow_patterns.get(id(schema), (0, 0))
        steps = 1
        pairs = [(child, value) for child in self._in_place[id(schema)]]
        if isinstance(value, str):
            steps += on_text * _matching(value)
        elif isinstance(value, list):
            pairs += [(child, item) for child in under(schema, ON_ITEMS) for item in value]
        elif isinstance(value, dict):
            steps += on_keys and on_keys * sum(map(_matching, value))
            pairs += [(child, value[name]) for name, child in declared(schema).items() if name in value]
            pairs += [(child, name) for child in under(schema, ["propertyNames"]) for name in value]
            for keyword in ON_OTHERS:
                named = declared(schema) if keyword != "patternProperties" else {}
                pairs += [(child, value[n]) for child in under(schema, [keyword]) for n in value if n not in named]
        for child, part in pairs:
            steps += self._count(child, part, counted) if isinstance(child, dict) else 1
            if steps > MAX_STEPS:
                raise Unbounded
        counted[key] = steps
        return steps


def _unfolded(schema: JsonObject, edges: dict[int, list[JsonObject]], sizes: dict[int, int]) -> int:
    """How many subschemas there would be with every reference written out."""
    if id(schema) not in sizes:
        sizes[id(schema)] = MAX_STEPS  # What a loop finds.
        sizes[id(schema)] = min(MAX_STEPS, 1 + sum(_unfolded(child, edges, sizes) for child in edges[id(schema)]))
    return sizes[id(schema)]


def _backtracks(pattern: Json) -> bool:
    if not isinstance(pattern, str):
        return False
    start = _LEADING_LOOKAHEADS.match(pattern)
    return _BACKTRACKS.search(pattern, start.end() if start else 0) is not None or r"\1" in pattern


def _matching(text: str) -> int:
    # A match may use up the engine's backtracking cap, and may scan the rest of the text from every position.
    return 2000 + len(text) ** 2 // 100
