"""Turns the schemas that publishers really write into JSON Schema that says what they meant."""

import re

from approvals.formats import codec
from approvals.formats.codec import Json, JsonObject
from approvals.formats.subschemas import BY_NAME, NESTING, declared, strings

_TYPES = {
    "dict": "object",
    "list": "array",
    "tuple": "array",
    "str": "string",
    "float": "number",
    "int": "integer",
    "bool": "boolean",
    "none": "null",
}
_COUNTS = ("minItems", "maxItems", "minLength", "maxLength", "minProperties", "maxProperties")
_GEMINI_SPELLINGS = {
    re.sub("[A-Z]", r"_\g<0>", keyword).lower(): keyword
    for keyword in (*_COUNTS, "anyOf", "additionalProperties", "propertyOrdering")
} | {"defs": "$defs"}
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,18})(\.[0-9]{1,18})?")
_PATTERN_TOKEN = re.compile(r"\\[pPux]\{[^{}]*\}|\\.|\[(?:\\.|[^\]\\])*\]|\{[0-9,]+\}|[{}]", re.DOTALL)
_CLASS_TOKEN = re.compile(r"(-?)(\\[dswDSW])(-?)|\\.", re.DOTALL)
_PATTERN_SPELLINGS = {"[^]": r"[\s\S]", r"\Z": "$", "{": r"\{", "}": r"\}"}


def normalise(schema: JsonObject) -> JsonObject:
    """A repaired copy. What has no clear repair is left for the validator to refuse."""
    found = re.search(r"draft-0(\d)|2019-09", str(schema.get("$schema")))
    result: JsonObject = _normalise(schema, draft=int(found[1] or 2019) if found else 2020)
    # Arguments are always an object, and providers insist on being told so.
    if "type" not in result or "object" in strings(result["type"]):
        result["type"] = "object"
    return result


def _normalise(written: Json, draft: int) -> Json:
    if isinstance(written, list):
        return [_normalise(item, draft) for item in written]
    if not isinstance(written, dict):
        return written
    # Gemini's SDK dumps every unset keyword as null, `default` among them.
    dumped = written.get("nullable", False) is None or written.get("example", False) is None
    schema: JsonObject = {}
    for spelling, value in written.items():
        keyword = _GEMINI_SPELLINGS.get(spelling) or spelling
        if keyword in BY_NAME and isinstance(value, dict):
            schema[keyword] = {name: _normalise(child, draft) for name, child in value.items()}
        elif value is not None or keyword == "const" or (keyword == "default" and not dumped):
            schema[keyword] = _normalise(value, draft) if keyword in NESTING else value
    if isinstance(schema.get("ref"), str) and schema["ref"].startswith("#/defs/"):
        schema["$ref"] = schema.pop("ref").replace("defs", "$defs", 1)
    _read_quoted_numbers(schema)
    _rename_types(schema)
    _spell_out_nullable(schema)
    _gather_required(schema, written)
    if isinstance(schema.get("pattern"), str):
        schema["pattern"] = _PATTERN_TOKEN.sub(_respell, schema["pattern"])
    if draft > 4:
        _move_exclusive_bounds(schema)
    if draft == 2020 and isinstance(schema.get("items"), list) and "prefixItems" not in schema:
        schema["prefixItems"] = schema.pop("items")
        if "additionalItems" in schema:
            schema["items"] = schema.pop("additionalItems")
    return schema


def _read_quoted_numbers(schema: JsonObject) -> None:
    """Gemini writes counts, and the members of a numeric enum, as strings."""
    for keyword in _COUNTS:
        if keyword in schema:
            schema[keyword] = _unquoted(schema[keyword])
    if schema.get("type") in ("INTEGER", "NUMBER") and isinstance(schema.get("enum"), list):
        schema["enum"] = [_unquoted(value) for value in schema["enum"]]


def _unquoted(value: Json) -> Json:
    return codec.loads(value) if isinstance(value, str) and _NUMBER.fullmatch(value) else value


def _rename_types(schema: JsonObject) -> None:
    written = schema.get("type")
    names = [_TYPES.get(name.lower(), name.lower()) for name in strings(written)]
    if "any" in names or "type_unspecified" in names:
        del schema["type"]
    elif isinstance(written, str):
        schema["type"] = names[0]
    elif names and len(names) == len(written or ()):
        schema["type"] = list(dict.fromkeys(names))


def _spell_out_nullable(schema: JsonObject) -> None:
    if schema.pop("nullable", None) is not True:
        return
    if (types := strings(schema.get("type"))) and "null" not in types:
        schema["type"] = [*types, "null"]
    if isinstance(schema.get("enum"), list) and None not in schema["enum"]:
        schema["enum"] = [*schema["enum"], None]
    if isinstance(schema.get("anyOf"), list):
        schema["anyOf"].append({"type": "null"})
    elif "$ref" in schema and "anyOf" not in schema:
        schema["anyOf"] = [{"$ref": schema.pop("$ref")}, {"type": "null"}]


def _gather_required(schema: JsonObject, written: JsonObject) -> None:
    """Takes `required: true` on a property, as draft 3 had it, and drops repeats."""
    if isinstance(schema.get("required"), bool):
        del schema["required"]
    flagged = [
        name for name, child in declared(written).items() if isinstance(child, dict) and child.get("required") is True
    ]
    names = schema.get("required", [])
    if (names or flagged) and names == strings(names):
        schema["required"] = list(dict.fromkeys(names + flagged))


def _respell(token: re.Match[str]) -> str:
    """JavaScript and Python take patterns that the standard does not, such as `[\\w-.]` and a bare brace."""
    if token[0] in _PATTERN_SPELLINGS or not token[0].startswith("["):
        return _PATTERN_SPELLINGS.get(token[0], token[0])
    return _CLASS_TOKEN.sub(_escape_hyphens, token[0])


def _escape_hyphens(member: re.Match[str]) -> str:
    # A hyphen that ends the class is already plain, and publishers' patterns change no more than they must.
    if not member[2] or (not member[1] and member.end() == len(member.string) - 1):
        return member[0]
    return member[0].replace("-", r"\-")


def _move_exclusive_bounds(schema: JsonObject) -> None:
    for flag, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(schema.get(flag), bool) and schema.pop(flag) and bound in schema:
            schema[flag] = schema.pop(bound)
