"""Reads tool definitions in the MCP, OpenAI, Anthropic and Gemini shapes, as people save them."""

import copy
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from approvals.formats import codec, text
from approvals.formats.codec import Json, JsonObject
from approvals.formats.dialects import normalise
from approvals.formats.providers import is_gemini_tool, provider_tool
from approvals.formats.schemas import ArgumentSchema
from approvals.formats.subschemas import strings, walk

MAX_NAME = 200
MAX_TOOLS = 10_000
HINT_DEFAULTS = {"readOnlyHint": False, "destructiveHint": True, "idempotentHint": False, "openWorldHint": True}

# The SDKs dump their models in snake case unless asked for the wire names.
_SNAKE_HINTS = ("read_only_hint", "destructive_hint", "idempotent_hint", "open_world_hint")
_SCHEMA_KEYS = ("inputSchema", "input_schema", "parametersJsonSchema", "parameters_json_schema", "parameters")
_OUTPUT_KEYS = ("outputSchema", "output_schema", "responseJsonSchema", "response_json_schema", "response")
_DECLARATIONS = ("functionDeclarations", "function_declarations")
_PLAIN_KEYS = {"name", "title", "description", "annotations"}


class BadDefinitions(ValueError):
    """A document that cannot be read as a set of named tools."""


@dataclass(frozen=True)
class Definition:
    name: str
    title: str
    description: str
    schema: JsonObject
    hints: Mapping[str, bool]
    provider_run: bool
    raw: JsonObject

    @cached_property
    def problem(self) -> str:
        """Why this tool alone is broken, or "" if it is not."""
        if self.provider_run:
            return ""
        if not isinstance(self.body.get("description") or "", str):
            return "the description is not text"
        if not isinstance(written := _first(self.body, _SCHEMA_KEYS), dict | None):
            return f"the schema is {text.quote(written)}, not an object"
        if self.schema["type"] != "object":
            return f"the schema takes {text.quote(self.schema['type'])}, but arguments are an object"
        return ArgumentSchema(self.schema).problem

    @cached_property
    def meaning(self) -> str:
        """A digest of everything that a review vouches for."""
        hints = {**HINT_DEFAULTS, **self.hints}
        schemas = [_unordered(self.schema), _unordered(self.output_schema or {})]
        settings = self.raw if self.provider_run else self.body.get("format") if self.free_text else None
        return codec.digest([self.name, self.title, self.description, schemas, hints, settings])

    @cached_property
    def output_schema(self) -> JsonObject | None:
        written = _first(self.body, _OUTPUT_KEYS)
        return normalise(written) if isinstance(written, dict) else None

    @property
    def body(self) -> JsonObject:
        """The object in `raw` that holds the name and the schema."""
        return _unwrap(self.raw)[0]

    @property
    def free_text(self) -> bool:
        """Whether this is an OpenAI custom tool, which a model calls with text instead of arguments."""
        return _unwrap(self.raw)[1]


def read_definitions(document: Json) -> list[Definition]:
    found: dict[str, tuple[str, Definition]] = {}
    for place, raw in _tools_in(document, ""):
        if len(found) > MAX_TOOLS:
            break
        try:
            definition = read_definition(raw)
        except BadDefinitions as error:
            raise BadDefinitions(f"{place}: {error}" if place else str(error)) from None
        first_place, first = found.setdefault(definition.name, (place, definition))
        if first is not definition and first.meaning != definition.meaning:
            raise BadDefinitions(f"{place}: {text.quote(first.name)} is already defined differently at {first_place}")
    if len(found) > MAX_TOOLS:
        raise BadDefinitions(f"more than {MAX_TOOLS} tools")
    return [definition for _, definition in found.values()]


def read_definition(raw: JsonObject) -> Definition:
    if provided := provider_tool(raw):
        return Definition(_checked(provided.name), "", "", {"type": "object"}, {}, True, raw)
    body, free_text = _unwrap(raw)
    name = _checked(body.get("name"))
    if raw.get("type") == "namespace":
        name = _checked(f"{_checked(raw.get('name'))}.{name}")
    annotations = body["annotations"] if isinstance(body.get("annotations"), dict) else {}
    hints = {
        hint: stated
        for hint, snake in zip(HINT_DEFAULTS, _SNAKE_HINTS, strict=True)
        if isinstance(stated := _first(annotations, (hint, snake)), bool)
    }
    title = _text(body.get("title")) or _text(annotations.get("title"))
    return Definition(name, title, _text(body.get("description")), _schema(body, free_text), hints, False, raw)


def _tools_in(document: Json, place: str) -> Iterator[tuple[str, JsonObject]]:
    """Each tool in a document, with where it stands."""
    if isinstance(document, dict) and not _is_entry(document):
        if (error := document.get("error")) is not None:
            message = error.get("message", error) if isinstance(error, dict) else error
            raise BadDefinitions(f"this is an error response, not a list of tools: {text.quote(message, 200)}")
        lists = [key for key in ("tools", "functions") if document.get(key) is not None]
        wrappers = [key for key in ("result", "config") if isinstance(document.get(key), dict | list)]
        if not lists and not wrappers:
            raise _no_tools(place)
        for key in lists or wrappers[:1]:
            yield from _tools_in(document[key], f"{place}.{key}".removeprefix("."))
    elif isinstance(document, dict):
        yield from _split(document, place)
    elif isinstance(document, list):
        for where, entry in _entries(document, place):
            yield from _split(entry, where)
    else:
        raise _no_tools(place)


def _is_entry(value: JsonObject) -> bool:
    """Whether an object is itself a tool or a group of them, and not a file that happens to have a name."""
    return (
        value.get("type") in ("function", "custom", "namespace")
        or provider_tool(value) is not None
        or any(key in _DECLARATIONS or is_gemini_tool(key) for key in value)
        or ("tools" not in value and any(key in value for key in _SCHEMA_KEYS))
        or ("name" in value and value.keys() <= _PLAIN_KEYS)
    )


def _split(entry: JsonObject, place: str) -> Iterator[tuple[str, JsonObject]]:
    """An OpenAI namespace or a Gemini `Tool` holds several tools."""
    if entry.get("type") == "namespace":
        for where, member in _entries(entry.get("tools"), f"{place}.tools"):
            yield where, {**entry, "tools": [member]}
    elif "name" not in entry and any(key in _DECLARATIONS or is_gemini_tool(key) for key in entry):
        for key, value in entry.items():
            if value is not None and key in _DECLARATIONS:
                yield from _entries(value, f"{place}.{key}")
            elif value is not None:
                yield f"{place}.{key}".removeprefix("."), {key: value}
    else:
        yield place, entry


def _entries(value: Json, place: str) -> Iterator[tuple[str, JsonObject]]:
    place = place.removeprefix(".")
    if not isinstance(value, list):
        raise BadDefinitions(f"{place}: expected a list of tools, not {text.quote(value)}")
    for index, entry in enumerate(value):
        if not isinstance(entry, dict):
            raise BadDefinitions(f"{place}[{index}]: expected a tool definition, not {text.quote(entry)}")
        yield f"{place}[{index}]", entry


def _no_tools(place: str) -> BadDefinitions:
    return BadDefinitions(
        f"no tools found{f' in {place}' if place else ''}: expected a list of tool definitions, one definition, "
        'an object with "tools", or a tools/list response'
    )


def _unwrap(raw: JsonObject) -> tuple[JsonObject, bool]:
    match raw:
        case {"type": "namespace", "tools": [dict(member)]}:
            return _unwrap(member)
        case {"function": dict(body)}:
            return body, False
        case {"type": "custom", "custom": dict(body)}:
            return body, True
    # Anthropic also says "custom", of an ordinary tool with a schema.
    return raw, raw.get("type") == "custom" and _first(raw, _SCHEMA_KEYS) is None


def _checked(name: Json) -> str:
    if not isinstance(name, str) or not name.strip():
        raise BadDefinitions("the tool has no name")
    if len(name) > MAX_NAME:
        raise BadDefinitions(f"the name {text.quote(name)} is longer than {MAX_NAME} characters")
    if text.visible(name) != name:
        raise BadDefinitions(f"the name {text.quote(name)} holds a control or invisible character")
    return name


def _schema(body: JsonObject, free_text: bool) -> JsonObject:
    if free_text:
        properties = {"input": {"type": "string"}}
        return {"type": "object", "properties": properties, "required": ["input"], "additionalProperties": False}
    written = _first(body, _SCHEMA_KEYS)
    # What is not a schema at all accepts nothing.
    return normalise(written or {}) if isinstance(written, dict | None) else {"type": "object", "not": {}}


def _unordered(schema: JsonObject) -> JsonObject:
    schema = copy.deepcopy(schema)
    for part in walk(schema):
        if "required" in part and part["required"] == strings(part["required"]):
            part["required"] = sorted(part["required"])
    return schema


def _first(value: JsonObject, keys: tuple[str, ...]) -> Json:
    return next((value[key] for key in keys if value.get(key) is not None), None)


def _text(value: Json) -> str:
    return value if isinstance(value, str) else ""
