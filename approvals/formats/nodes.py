"""A schema as rules and pages read it: what it says about one place in the arguments."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from types import MappingProxyType

from approvals.formats import codec
from approvals.formats.codec import Json, JsonObject
from approvals.formats.subschemas import ON_ITEMS, ON_OTHERS, References, declared, strings, under

_CONDITIONAL = ("anyOf", "oneOf", "then", "else", "dependentSchemas", "dependencies")

# Values by their canonical bytes, which tell 1 from true. None stands for any value.
_Values = dict[bytes, Json] | None


def fold_case(key: str) -> str:
    # Java and .NET also read the Turkish dotless and dotted i as the plain one.
    return key.replace("\u0131", "i").replace("\u0130", "i").casefold()


class Node:
    """The subschemas that apply to one value, merged across references and branches."""

    def __init__(self, schema: JsonObject) -> None:
        self._references = References(schema)
        self._known: dict[tuple[frozenset[int], frozenset[int]], Node] = {}
        # The subschemas written for this value: all of them, and those that apply whichever branch is taken.
        self._seeds = self._certain_seeds = [schema]

    @cached_property
    def parts(self) -> list[JsonObject]:
        """Every subschema that may apply, outermost first."""
        return self._expand(self._seeds, ("allOf", *_CONDITIONAL))

    @cached_property
    def properties(self) -> Mapping[str, "Node"]:
        found: dict[str, tuple[list[JsonObject], list[JsonObject]]] = {}
        certain = {id(part) for part in self._certain_parts}
        for part in self.parts:
            for name, child in declared(part).items():
                seeds, certain_seeds = found.setdefault(name, ([], []))
                if isinstance(child, dict):
                    seeds.append(child)
                    if id(part) in certain:
                        certain_seeds.append(child)
        return MappingProxyType({name: self._child(*seeds) for name, seeds in found.items()})

    @cached_property
    def items(self) -> "Node":
        return self._child([child for part in self.parts for child in under(part, ON_ITEMS)], [])

    @cached_property
    def others(self) -> "Node":
        """The values of keys that `properties` does not name."""
        return self._child([child for part in self.parts for child in under(part, ON_OTHERS)], [])

    @cached_property
    def spellings(self) -> Mapping[str, list[str]]:
        """The declared keys, by their folded case."""
        found: dict[str, list[str]] = {}
        for name in dict.fromkeys([*self.properties, *sorted(self.required)]):
            found.setdefault(fold_case(name), []).append(name)
        return found

    @cached_property
    def required(self) -> frozenset[str]:
        """The keys that an object must have, whichever branch it takes."""
        if self._certain_seeds:
            return self._required_by(self._certain_seeds)
        return self._required_by_each(self._seeds)

    @cached_property
    def has_default(self) -> bool:
        if len({codec.canonical(part["default"]) for part in self.parts if "default" in part}) != 1:
            return False
        # A default that only some branches state says nothing about a call that takes another.
        return any("default" in part for part in self._certain_parts) or all(
            self._defaults_in_each_branch(seed) for seed in self._seeds
        )

    @cached_property
    def default(self) -> Json:
        return next(part["default"] for part in self.parts if "default" in part) if self.has_default else None

    @cached_property
    def enum(self) -> tuple[Json, ...] | None:
        """The values that may pass, if the schema lists them all."""
        if not any("enum" in part or "const" in part for part in self.parts):
            return None
        seen: dict[int, _Values] = {}
        values = _intersection(self._values(seed, seen) for seed in self._certain_seeds)
        if values is None:
            certain = {id(seed) for seed in self._certain_seeds}
            values = _union([self._values(seed, seen) for seed in self._seeds if id(seed) not in certain])
        return None if values is None else tuple(values.values())

    @cached_property
    def types(self) -> frozenset[str]:
        return frozenset(name for part in self.parts for name in strings(part.get("type")))

    @cached_property
    def title(self) -> str:
        return self._text("title")

    @cached_property
    def description(self) -> str:
        return self._text("description")

    @cached_property
    def _certain_parts(self) -> list[JsonObject]:
        return self._expand(self._certain_seeds, ("allOf",))

    def _text(self, keyword: str) -> str:
        return next((part[keyword] for part in self.parts if isinstance(part.get(keyword), str)), "")

    def _expand(self, seeds: list[JsonObject], keywords: tuple[str, ...]) -> list[JsonObject]:
        parts, seen = list(seeds), {id(seed) for seed in seeds}
        for part in parts:
            for child in self._references.targets(part) + under(part, keywords):
                if id(child) not in seen:
                    seen.add(id(child))
                    parts.append(child)
        return parts

    def _child(self, seeds: list[JsonObject], certain_seeds: list[JsonObject]) -> "Node":
        if not seeds:
            return EMPTY
        # Shared by their subschemas, so walking a recursive schema ever deeper makes no more nodes.
        key = frozenset(map(id, seeds)), frozenset(map(id, certain_seeds))
        if key not in self._known:
            node = Node.__new__(Node)
            node._references, node._known = self._references, self._known
            node._seeds, node._certain_seeds = seeds, certain_seeds
            self._known[key] = node
        return self._known[key]

    def _required_by(self, seeds: list[JsonObject], *, branches: bool = True) -> frozenset[str]:
        names: set[str] = set()
        for part in self._expand(seeds, ("allOf",)):
            names.update(strings(part.get("required")))
            for keyword in ("anyOf", "oneOf") if branches else ():
                names |= self._required_by_each(under(part, [keyword]))
        return frozenset(names)

    def _required_by_each(self, branches: list[JsonObject]) -> frozenset[str]:
        each = [self._required_by([branch], branches=False) for branch in branches if branch.get("type") != "null"]
        return frozenset.intersection(*each) if each else frozenset()

    def _defaults_in_each_branch(self, seed: JsonObject) -> bool:
        def states(schema: JsonObject) -> bool:
            return any("default" in part for part in self._expand([schema], ("allOf",)))

        branches = [branch for branch in under(seed, ("anyOf", "oneOf")) if branch.get("type") != "null"]
        return states(seed) or (bool(branches) and all(map(states, branches)))

    def _values(self, schema: JsonObject, seen: dict[int, _Values], depth: int = 0) -> _Values:
        if id(schema) not in seen and depth < codec.MAX_DEPTH:
            seen[id(schema)] = None  # What a reference loop finds.
            always = self._references.targets(schema) + under(schema, ["allOf"])
            limits = [_own_values(schema), *(self._values(child, seen, depth + 1) for child in always)]
            for keyword in ("anyOf", "oneOf"):
                limits.append(_union([self._values(child, seen, depth + 1) for child in under(schema, [keyword])]))
            seen[id(schema)] = _intersection(limits)
        return seen.get(id(schema))


def _own_values(schema: JsonObject) -> _Values:
    values = [schema["const"]] if "const" in schema else [None] if schema.get("type") == "null" else schema.get("enum")
    return {codec.canonical(value): value for value in values} if isinstance(values, list) else None


def _intersection(limits: Iterable[_Values]) -> _Values:
    stated = [limit for limit in limits if limit is not None]
    return {key: value for key, value in stated[0].items() if all(key in s for s in stated)} if stated else None


def _union(branches: list[_Values]) -> _Values:
    if not branches or None in branches:
        return None
    return {key: value for branch in branches for key, value in (branch or {}).items()}


EMPTY = Node({})
