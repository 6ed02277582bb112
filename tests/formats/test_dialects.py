import copy

import pytest
from google.genai import types as gemini

from approvals.formats.dialects import normalise
from approvals.formats.schemas import ArgumentSchema


def accepts(schema, value, **top):
    checked = ArgumentSchema(normalise({"properties": {"x": schema}, **top}))
    assert checked.problem == ""
    return not checked.errors({"x": value})


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"type": "STRING", "nullable": True, "enum": ["a"]}, None, "b"),
        ({"type": "STRING", "nullable": False}, "a", None),
        ({"any_of": [{"type": "INTEGER"}], "nullable": True}, None, "a"),
        ({"type": "ARRAY", "maxItems": "1"}, [1], [1, 2]),
        ({"type": "INTEGER", "format": "enum", "enum": ["101"]}, 101, 102),
        ({"type": "dict"}, {}, []),
        ({"type": ["float", "number", "None"]}, 1, "1"),
        ({"type": "any", "maximum": 1}, "a", 2),
        ({"minimum": 0, "exclusiveMinimum": True}, 1, 0),
        ({"maximum": 0, "exclusiveMaximum": False}, 0, 1),
        ({"items": [{"type": "string"}], "additionalItems": False}, ["a"], ["a", "b"]),
        ({"properties": {"a": {"required": True}, "b": {"required": False}}}, {"a": 1}, {"b": 1}),
        ({"required": ["a", "a"], "description": None}, {"a": 1}, {}),
        ({"const": None}, None, 1),
        ({"pattern": r"^[\w-.]+$"}, "a-b.c", "a,b"),
        ({"pattern": r"^[+-\d]+$"}, "+-1", ","),
        ({"pattern": r"^{id}\d{2}[^]\Z"}, "{id}12\n", "id12\n"),
    ],
)
def test_a_dialect_is_checked_as_its_publisher_meant(schema, good, bad):
    assert accepts(schema, good)
    assert not accepts(schema, bad)


@pytest.mark.parametrize("draft", ["04", "07"])
def test_boolean_bounds_and_tuples_work_under_a_declared_draft(draft):
    schema = {"items": [{"minimum": 0, "exclusiveMinimum": True}]}
    declared = {"$schema": f"http://json-schema.org/draft-{draft}/schema#"}
    assert [accepts(schema, [value], **declared) for value in (0, 1)] == [False, True]


def test_a_standard_schema_is_unchanged_even_where_names_and_data_look_like_keywords():
    properties = {
        "type": {"enum": ["STRING", "dict"], "default": None},
        "nullable": {"default": {"type": "OBJECT"}},
        "any_of": {"pattern": r"^[\w-]{1,3}\p{L}[{}a-z\\w-z]\{$"},
    }
    assert normalise({"type": "object", "properties": properties}) == {"type": "object", "properties": properties}


@pytest.mark.parametrize("by_alias", [True, False])
def test_a_schema_dumped_by_the_gemini_sdk_is_read_without_its_nulls(by_alias):
    pet = gemini.Schema(type="ARRAY", min_items=1, items=gemini.Schema(type="STRING"))
    schema = gemini.Schema(type="OBJECT", properties={"pets": gemini.Schema(ref="#/defs/Pets")}, defs={"Pets": pet})
    written = schema.model_dump(mode="json", by_alias=by_alias)
    before = copy.deepcopy(written)
    assert normalise(written) == {
        "type": "object",
        "properties": {"pets": {"$ref": "#/$defs/Pets"}},
        "$defs": {"Pets": {"type": "array", "minItems": 1, "items": {"type": "string"}}},
    }
    assert written == before
