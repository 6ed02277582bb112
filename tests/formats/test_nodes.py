import pytest
from hypothesis import given

from approvals.formats.nodes import EMPTY, Node
from tests.formats.strategies import schema_like


def argument(schema, **top):
    return Node({"properties": {"x": schema}, **top}).properties["x"]


@pytest.mark.parametrize("reference", ["#/$defs/a~1b%20c", "#mode", "mode.json", "#/$defs/list/anyOf/0"])
def test_a_reference_is_followed_however_it_is_written(reference):
    mode = {"type": "string", "enum": ["a"], "default": "a", "title": "Mode", "description": "inner"}
    definitions = {"a/b c": {**mode, "$anchor": "mode"}, "id": {**mode, "$id": "mode.json"}, "list": {"anyOf": [mode]}}
    node = argument({"$ref": reference, "description": "outer"}, **{"$defs": definitions})
    assert (node.types, node.enum, node.default) == ({"string"}, ("a",), "a")
    assert (node.title, node.description) == ("Mode", "outer")


def test_branches_add_properties_but_require_only_what_all_of_them_do():
    root = Node(
        {
            "allOf": [{"properties": {"a": True}, "required": ["a"]}],
            "oneOf": [
                {"properties": {"op": {"const": "get"}}, "required": ["op", "id"]},
                {"properties": {"op": {"const": "list"}}, "required": ["op"]},
            ],
            "then": {"properties": {"b": {}}, "required": ["b"]},
        }
    )
    assert set(root.properties) == {"a", "op", "b"}
    assert root.required == {"a", "op"}
    assert root.properties["op"].enum == ("get", "list")
    assert root.items is EMPTY


@pytest.mark.parametrize(
    ("schema", "values"),
    [
        ({"anyOf": [{"enum": ["a"]}, {"type": "null"}]}, ("a", None)),
        ({"anyOf": [{"enum": ["a"]}, {"type": "string"}]}, None),
        ({"enum": ["a", "b"], "allOf": [{"enum": ["b", "c"]}]}, ("b",)),
        ({"enum": [1, True]}, (1, True)),
        ({"type": "string"}, None),
    ],
)
def test_an_enum_is_every_value_that_may_pass(schema, values):
    assert argument(schema).enum == values


@pytest.mark.parametrize(
    ("first", "second", "has_default"),
    [
        ({"default": False}, {"default": False}, True),
        ({"default": False}, {"default": True}, False),
        ({"default": False}, {"default": 0}, False),
        ({"default": False}, {"type": "boolean"}, False),
    ],
)
def test_a_default_counts_only_if_every_branch_gives_it(first, second, has_default):
    assert argument({"anyOf": [first, second]}).has_default is has_default
    root = Node({"oneOf": [{"properties": {"x": first}}, {"properties": {"x": second}}]})
    assert root.properties["x"].has_default is has_default


def test_a_default_at_the_top_holds_in_branches_that_state_none():
    assert argument({"default": "get"}, oneOf=[{"properties": {"x": {"const": "get"}}}]).default == "get"


def test_walking_a_recursive_schema_reuses_its_nodes():
    left = Node({"properties": {"left": {"$ref": "#"}, "right": {"$ref": "#"}}}).properties["left"]
    assert left.properties["right"].properties["left"] is left


@given(schema_like)
def test_a_malformed_schema_still_reads_as_a_node(schema):
    root = Node(schema)
    for node in (root, root.items, root.others, *root.properties.values()):
        assert all(isinstance(name, str) for name in (*node.required, *node.types, node.title, *node.spellings))
        assert node.has_default or node.default is None
        assert isinstance(node.enum, tuple | None)
