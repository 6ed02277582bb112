import pytest

from approvals.formats.schemas import ArgumentSchema


def errors(schema, value):
    return ArgumentSchema({"properties": {"x": schema}}).errors({"x": value})


def nested(depth, value):
    return {"a": nested(depth - 1, value)} if depth else value


def chain(length, link):
    links = {f"d{n}": link({"$ref": f"#/$defs/d{n + 1}"}) for n in range(length)}
    return {"$ref": "#/$defs/d0", "$defs": {**links, f"d{length}": {}}}


@pytest.mark.parametrize(
    "schema",
    [
        {"$ref": "#"},
        {"properties": {"a": {"anyOf": [{"$ref": "#/properties/a"}]}}},
        chain(40, lambda following: {"allOf": [following, dict(following)]}),
        chain(5000, lambda following: following),
    ],
)
def test_references_that_loop_or_explode_break_the_schema(schema):
    assert "references" in ArgumentSchema(schema).problem
    assert ArgumentSchema(schema).errors({})


def test_arguments_that_would_take_exponential_time_are_refused():
    schema = {"anyOf": [{"type": "object", "properties": {"a": {"$ref": "#/properties/x"}}} for _ in range(2)]}
    assert errors(schema, nested(5, {})) == []
    assert "too deeply nested" in errors(schema, nested(60, 1))[0]


def test_a_schema_for_any_json_takes_deep_and_wide_values():
    again = {"$ref": "#/properties/x"}
    schema = {"anyOf": [{"type": "array", "items": again}, {"type": "object", "additionalProperties": again}, {}]}
    assert errors(schema, nested(62, list(range(50_000)))) == []


@pytest.mark.parametrize("wrap", [lambda schema: schema, lambda schema: {"not": schema}])
def test_reaching_the_backtracking_cap_is_an_error(wrap):
    assert "too complex" in errors(wrap({"pattern": r"^(?=a)(a|aa)+\1$"}), "a" * 60 + "b")[0]


@pytest.mark.parametrize("pattern", ["(?=.*x)y", "^(?:(?!.*x).)*$", "^(?=a)b|.*y"])
def test_text_that_would_take_quadratic_time_is_refused(pattern):
    assert "too long" in errors({"pattern": pattern}, "a" * 1_000_000)[0]
    assert "too long" in errors({"patternProperties": {pattern: {}}}, {"a" * 1_000_000: 1})[0]


@pytest.mark.parametrize("pattern", ["^a+$", r"^(?!\s*$).+"])
def test_long_text_passes_a_pattern_that_runs_in_linear_time(pattern):
    assert errors({"pattern": pattern}, "a" * 1_000_000) == []


def test_a_huge_invalid_call_is_refused_without_listing_its_errors():
    assert "too large" in errors({"items": {"type": "string"}}, [1] * 500_000)[0]
    assert "too large" in errors({"items": {"anyOf": [{"required": list("abcdefgh")}] * 10}}, [{}] * 10_000)[0]


def test_a_mistake_beside_a_large_free_form_value_is_still_explained():
    assert errors({"required": ["a"]}, {"b": [1] * 500_000}) == ['x: "a" is a required property']
