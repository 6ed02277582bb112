import select
import socket
from decimal import Decimal

import pytest
from hypothesis import given

from approvals.formats.schemas import MAX_ERRORS, MAX_MESSAGE, ArgumentSchema
from tests.formats.strategies import json_values, schema_like, words

DRAFT_7 = {"$schema": "http://json-schema.org/draft-07/schema#"}


def errors(schema, value, *, mask=False, **top):
    return ArgumentSchema({"properties": {"x": schema}, **top}).errors({"x": value}, mask=mask)


@pytest.mark.parametrize("draft", [{}, DRAFT_7])
@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"maximum": 100}, Decimal("100.0"), Decimal("100.000000000000001")),
        ({"type": "integer"}, Decimal("1.0"), Decimal("1.00000000000000000001")),
        ({"type": "integer"}, 1, "1"),
        ({"enum": [1]}, 1, True),
        ({"multipleOf": Decimal("0.01")}, Decimal("19.99"), Decimal("19.991")),
        ({"type": "string", "format": "email"}, "not an address", 1),
        ({"pattern": r"^\p{L}+$"}, "Zoë", "Z0e"),
        ({"pattern": r"^(?!admin)\w+$"}, "ana", "admin"),
        ({"type": "array", "items": {"$ref": "#/properties/x"}}, [[[]]], [[[1]]]),
    ],
)
def test_values_are_checked_exactly_and_never_coerced(draft, schema, good, bad):
    assert errors(schema, good, **draft) == []
    assert len(errors(schema, bad, **draft)) == 1


@pytest.mark.parametrize(
    ("schema", "value", "message"),
    [
        ({"items": {"maximum": 100}}, [1, 300], "x[1]: 300 is greater than the maximum of 100"),
        ({"maximum": 1}, Decimal("1.000000000000000001"), "x: 1.000000000000000001 is greater than the maximum of 1"),
        ({"required": ["sku"]}, {}, 'x: "sku" is a required property'),
        ({"enum": list("abcde")}, "z", 'x: "z" is not one of ["a","b","c","d","e"]'),
        ({"anyOf": [{"type": "string"}, {"type": "null"}]}, 1, "x: 1 is not of type string or null"),
        ({"anyOf": [{"type": "null"}, {"minimum": 2}]}, 1, "x: 1 is less than the minimum of 2"),
        (
            {"oneOf": [{"properties": {"op": {"const": op}}, "required": [op]} for op in "ab"]},
            {"op": "b", "a": 1},
            'x: "b" is a required property',
        ),
    ],
)
def test_a_message_says_where_and_what_to_correct(schema, value, message):
    assert errors(schema, value) == [message]


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        *((schema, "hunter2") for schema in ({"enum": [1]}, {"const": 1}, {"pattern": "^a"}, {"not": {}}, False)),
        ({"anyOf": [{"maxLength": 1}, {"type": "null"}]}, "hunter2"),
        ({"oneOf": [{}, {}]}, {"a": "hunter2"}),
        ({"uniqueItems": True}, ["hunter2", "hunter2"]),
        ({"prefixItems": [{}], "unevaluatedItems": False}, [1, "hunter2"]),
        ({"prefixItems": [{}], "items": False}, [1, "hunter2"]),
        ({"additionalProperties": False}, {"a": "hunter2"}),
        ({"contains": {"const": 1}}, ["hunter2"]),
    ],
)
def test_masked_messages_quote_no_value(schema, value):
    found = errors(schema, value, mask=True)
    assert found
    assert "hunter2" not in str(found)


def test_masking_also_hides_the_extra_items_of_an_old_style_tuple():
    (message,) = errors({"items": [{}], "additionalItems": False}, [1, "hunter2"], mask=True, **DRAFT_7)
    assert "hunter2" not in message


def test_messages_are_few_short_and_visible():
    found = errors({"additionalProperties": {"type": "integer"}}, {f"{n}\n\u202e" * 99: "x" * 9999 for n in range(9)})
    assert len(found) == MAX_ERRORS
    assert all(len(line) <= MAX_MESSAGE and line.isprintable() and line.endswith('"integer"') for line in found)


@pytest.mark.parametrize("key", ["KISS", "Kiss", "\u212aiss", "ki\u017fs", "k\u0131ss"])
def test_a_key_that_differs_only_by_case_is_invalid_at_any_depth(key):
    inner = {"properties": {"kiss": {}}}
    for schema, value in [
        (inner, {"kiss": 1, key: 2}),
        ({"required": ["kiss"]}, {"kiss": 1, key: 2}),
        ({"items": {"anyOf": [inner, {"type": "null"}]}}, [None, {key: 2}]),
        ({"prefixItems": [inner]}, [{key: 2}]),
        ({"additionalProperties": inner}, {"any": {key: 2}}),
    ]:
        (message,) = errors(schema, value)
        assert message.endswith(f'{key} differs from "kiss" only by letter case')


def test_two_declared_spellings_and_unrelated_keys_are_valid():
    assert errors({"properties": {"q": {}, "Q": {}}}, {"q": 1, "Q": 2, "other": {"X": 1}}) == []


@pytest.mark.parametrize("keyword", ["$ref", "$schema"])
def test_a_remote_schema_is_a_problem_and_is_never_fetched(keyword):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/schema"
        schema = ArgumentSchema({keyword: address})
        assert address in schema.problem
        assert schema.errors({})
        assert select.select([server], [], [], 0)[0] == []


@given(schema_like, json_values(words("a b A")))
def test_no_schema_and_no_arguments_cause_a_crash_or_pass_a_broken_schema(written, value):
    schema = ArgumentSchema(written)
    found = schema.errors({"a": value})
    assert all(line.isprintable() for line in found)
    assert found or not schema.problem
