"""A call's arguments as labelled fields: all of them, with nothing that an agent could hide or disguise."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from django.utils.html import escape, format_html
from django.utils.safestring import SafeString

from approvals.engine.secrets import is_marker
from approvals.formats import codec, text
from approvals.formats.codec import Json, JsonObject
from approvals.formats.nodes import EMPTY, Node

# Past these, the rest is still shown in full, but as JSON: a field for each would take minutes to draw.
MAX_FIELDS = 600
MAX_LEVELS = 5
MAX_MARKS = 2000
ONE_LINE = 60
LONG_TEXT = 500
MAX_LEFT_OUT = 12

_LIKE_ANOTHER_TYPE = re.compile(r"[-+]?[0-9.]+([eE][-+]?[0-9]+)?|true|false|null|\[\]|\{\}", re.IGNORECASE)


@dataclass
class Value:
    """`kind` is text, passage, literal, json, object, list, hidden, null, absent, or empty_ text, list or object."""

    kind: str
    html: str = ""
    # For text that could be taken for something else, or whose edges could not be seen.
    quoted: bool = False
    # In characters, where that is worth saying.
    length: int = 0
    fields: list["Field"] = field(default_factory=list)
    items: list["Value"] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    rest: str = ""


@dataclass
class Field:
    label: str
    # Only where the label does not already say it.
    key: str
    value: Value
    tested: bool
    default: bool
    undeclared: bool


def lay_out(
    arguments: Json, schema: Node | None = None, tested: Iterable[str] = (), secrets: frozenset[str] = frozenset()
) -> Value:
    """`tested` holds names as rules write them, and `secrets` is the tool's `secret_arguments`."""
    layout = _Layout(list(tested), secrets, has_schema=schema is not None)
    if isinstance(arguments, dict):
        return layout.of_object(arguments, schema or EMPTY, (), 0)
    # A string that could not be read is hidden whole when its tool has secrets.
    return Value("hidden") if secrets and is_marker(arguments) else layout.of(arguments, EMPTY, (), 0)


def label(key: str, node: Node) -> str:
    if node.title.strip():
        return text.shorten(node.title, 80)
    words = key.replace("_", " ").strip()
    return words[:1].upper() + words[1:] or codec.dumps(key)


def hidden_in(whole: str) -> set[str]:
    return {character for character in set(whole) - {"\n", "\t"} if text.is_hidden(character)}


def escaped(json_text: str) -> str:
    """The same JSON value, with every invisible character written as an escape."""
    table = {ord(c): json.dumps(c)[1:-1] if c != "\x7f" else r"\u007f" for c in hidden_in(json_text)}
    return json_text.translate(table) if table else json_text


def as_json(value: Json) -> SafeString:
    # Quotes need no escaping between tags, and there can be a million of them.
    return SafeString(escaped(codec.dumps(value)).replace("&", "&amp;").replace("<", "&lt;"))


@dataclass
class _Layout:
    tested: list[str]
    secrets: frozenset[str]
    has_schema: bool
    fields_left: int = MAX_FIELDS
    marks_left: int = MAX_MARKS

    def of(self, value: Json, node: Node, path: tuple[str, ...], level: int) -> Value:
        if value is None:
            return Value("null")
        if isinstance(value, str):
            return self.of_text(value)
        if not isinstance(value, list | dict):
            return Value("literal", codec.dumps(value))
        if level > MAX_LEVELS or (value and self.fields_left <= 0):
            return Value("json", as_json(value))
        if isinstance(value, dict):
            return self.of_object(value, node, path, level)
        shown = Value("list" if value else "empty_list")
        for index, item in enumerate(value):
            if self.fields_left <= 0:
                shown.rest = as_json(value[index:])
                break
            self.fields_left -= 1
            shown.items.append(self.of(item, node.items, path, level + 1))
        return shown

    def of_text(self, value: str) -> Value:
        if not value:
            return Value("empty_text")
        length = len(value) if len(value) > LONG_TEXT else 0
        quoted = value != value.strip() or (not length and _LIKE_ANOTHER_TYPE.fullmatch(value) is not None)
        # A passage is drawn in a box, so that its lines cannot pass for further fields.
        kind = "passage" if len(value) > ONE_LINE or "\n" in value else "text"
        if not (hidden := hidden_in(value)):
            return Value(kind, escape(value), quoted, length)
        marks = len(value) - len(value.translate(dict.fromkeys(map(ord, hidden))))
        if marks > self.marks_left:
            return Value("json", as_json(value), length=length)
        self.marks_left -= marks
        table = {ord(c): format_html('<mark class="hidden-character">{}</mark>', text.visible(c)) for c in hidden}
        return Value(kind, SafeString(escape(value).translate(table)), quoted, length)

    def of_object(self, given: JsonObject, node: Node, path: tuple[str, ...], level: int) -> Value:
        declared = node.properties
        ranks = {key: self.rank((*path, key)) for key in declared}
        keys: list[str] = []
        left_out: list[str] = []
        for key in sorted(declared, key=lambda key: (ranks[key], key not in given)):
            worth_a_field = key in given or declared[key].default is not None or ranks[key] < len(self.tested)
            (keys if worth_a_field else left_out).append(key)
        keys += [key for key in given if key not in declared]
        shown = Value("object" if keys else "empty_object")
        if not level:
            shown.left_out = [label(key, declared[key]) for key in left_out[:MAX_LEFT_OUT]]
            shown.left_out += ["…"] * (len(left_out) > MAX_LEFT_OUT)
        # Every key of an object is counted before any value, so one long list cannot push its neighbours out.
        room = max(self.fields_left, 0)
        self.fields_left -= min(room, len(keys))
        shown.fields = [self.field(key, given, node, path, level) for key in keys[:room]]
        if rest := {key: given[key] for key in keys[room:] if key in given}:
            shown.rest = as_json(rest)
        return shown

    def field(self, key: str, given: JsonObject, parent: Node, path: tuple[str, ...], level: int) -> Field:
        node, path = parent.properties.get(key), (*path, key)
        default = key not in given and node is not None and node.default is not None
        if given.get(key) is not None and key.casefold() in self.secrets:
            value = Value("hidden")
        elif key in given:
            value = self.of(given[key], node or parent.others, path, level + 1)
        else:
            value = self.of(node.default, EMPTY, path, level + 1) if node and default else Value("absent")
        name = label(key, node) if node else ""
        says_it = name.casefold().replace(" ", "_") == key.casefold()
        # Deeper down, an object that declares no keys is a free map.
        undeclared = node is None and self.has_schema and (not level or bool(parent.properties))
        exact = "" if says_it and key else self.of_text(key).html if key and key == key.strip() else as_json(key)
        return Field(name, exact, value, ".".join(path) in self.tested, default, undeclared)

    def rank(self, path: tuple[str, ...]) -> int:
        name = ".".join(path)
        found = (index for index, each in enumerate(self.tested) if each == name or each.startswith(f"{name}."))
        return next(found, len(self.tested))
