"""Where a JSON Schema keeps its subschemas, and where its references lead. Safe on malformed schemas."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from urllib.parse import unquote, urldefrag, urljoin

from approvals.formats.codec import Json, JsonObject

# Keywords that apply subschemas to the same value, to an array's items, and to an object's unnamed members.
IN_PLACE = ("allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas", "dependencies")
ON_ITEMS = ("items", "prefixItems", "additionalItems", "unevaluatedItems", "contains")
ON_OTHERS = ("additionalProperties", "patternProperties", "unevaluatedProperties")
APPLIED = frozenset({*IN_PLACE, *ON_ITEMS, *ON_OTHERS, "properties", "propertyNames"})
NESTING = APPLIED | {"$defs", "definitions"}
BY_NAME = frozenset({"properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions"})

_ROOT_URI = "https://schema.invalid/"


def under(schema: JsonObject, keywords: Iterable[str]) -> list[JsonObject]:
    """The subschemas directly under these keywords, leaving out `true` and `false`."""
    found: list[Json] = []
    for keyword in keywords:
        value = schema.get(keyword)
        if isinstance(value, list):
            found += value
        elif isinstance(value, dict):
            found += value.values() if keyword in BY_NAME else [value]
    return [child for child in found if isinstance(child, dict)]


def children(schema: JsonObject, among: frozenset[str] = NESTING) -> list[JsonObject]:
    return under(schema, [keyword for keyword in schema if keyword in among])


def walk(schema: JsonObject) -> Iterator[JsonObject]:
    """The schema and everything nested in it. A caller may edit each one before its children are found."""
    yield schema
    for child in children(schema):
        yield from walk(child)


def declared(schema: JsonObject) -> JsonObject:
    properties = schema.get("properties")
    return properties if isinstance(properties, dict) else {}


def strings(value: Json) -> list[str]:
    """The names in a keyword that holds one or a list of them."""
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]


class References:
    """Follows references within one document: by pointer, by anchor, or by an embedded `$id`."""

    def __init__(self, root: JsonObject) -> None:
        self._named = {_ROOT_URI: root}
        self._bases: dict[int, str] = {}
        self._id_keyword = "id" if "draft-04" in str(root.get("$schema")) else "$id"
        self._index(root, _ROOT_URI)

    def targets(self, schema: JsonObject) -> list[JsonObject]:
        return [target for target in self._follow(schema) if isinstance(target, dict)]

    def leads_nowhere(self, schema: JsonObject) -> bool:
        return None in self._follow(schema)

    def reached_from(self, schema: JsonObject) -> list[JsonObject]:
        """Every subschema that can apply to a value or to a part of it."""
        reached, seen = [schema], {id(schema)}
        for part in reached:
            for child in self.targets(part) + children(part, APPLIED):
                if id(child) not in seen:
                    seen.add(id(child))
                    reached.append(child)
        return reached

    def _follow(self, schema: JsonObject) -> list[Json]:
        return [
            self._resolve(self._bases.get(id(schema), _ROOT_URI), schema[keyword])
            for keyword in ("$ref", "$dynamicRef", "$recursiveRef")
            if isinstance(schema.get(keyword), str)
        ]

    def _index(self, schema: JsonObject, base: str) -> None:
        for identifier in strings(schema.get(self._id_keyword)):
            base, anchor = _join(base, identifier)
            self._named[f"{base}#{anchor}" if anchor else base] = schema
        for anchor in strings([schema.get("$anchor"), schema.get("$dynamicAnchor")]):
            self._named[f"{base}#{anchor}"] = schema
        self._bases[id(schema)] = base
        for child in children(schema):
            self._index(child, base)

    def _resolve(self, base: str, reference: str) -> Json:
        uri, fragment = _join(base, reference)
        if fragment and not fragment.startswith("/"):
            return self._named.get(f"{uri}#{fragment}")
        with suppress(LookupError, TypeError, ValueError):
            target: Json = self._named[uri]
            for step in fragment.split("/")[1:]:
                target = target[int(step) if isinstance(target, list) else step.replace("~1", "/").replace("~0", "~")]
            return target
        return None


def _join(base: str, reference: str) -> tuple[str, str]:
    if reference.startswith("#"):
        return base, unquote(reference[1:])
    try:
        uri, fragment = urldefrag(urljoin(base, reference))
    except ValueError:
        return reference, ""
    return uri, unquote(fragment)
