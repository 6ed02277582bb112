from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from approvals.engine import secrets
from approvals.formats import codec
from approvals.formats.nodes import Node
from approvals.views.argument_form import ArgumentForm

SCHEMA = Node(
    {
        "properties": {
            "body": {"type": "string", "description": "<b>Words</b>"},
            "note": {"type": ["string", "null"]},
            "amount": {"type": "number"},
            "rush": {"type": "boolean"},
            "depot": {"enum": ["north", "south"], "default": "north"},
            "level": {"enum": [1, "1", None]},
            "cc": {"type": "array", "items": {"type": "string"}},
            "login": {"type": "object"},
            "password": {"type": "string"},
        },
        "required": ["body"],
    }
)
MARKER = secrets.marker("hunter22", b"key")
SCALARS = st.none() | st.booleans() | st.integers() | st.text() | st.text("a \r\n\t\0")
SCALARS |= st.decimals(allow_nan=False, allow_infinity=False)
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=5)


def submitted(initial, **changes):
    """The form as a browser would post it back."""
    hidden = frozenset(["password"])
    fields = [field for field in ArgumentForm(SCHEMA, initial, secrets=hidden) if not field.field.disabled]
    data = {field.html_name: field.value() for field in fields} | {f"argument-{k}": v for k, v in changes.items()}
    return ArgumentForm(SCHEMA, initial, {k: v.replace("\n", "\r\n") for k, v in data.items()}, secrets=hidden)


def result(initial, **changes):
    form = submitted(initial, **changes)
    assert form.is_valid(), form.errors
    return form.arguments()


@given(st.dictionaries(st.sampled_from(list(SCHEMA.properties)) | st.text(), VALUES))
def test_an_untouched_form_gives_back_exactly_what_it_was_given(initial):
    assert codec.dumps(result(initial)) == codec.dumps(initial)


@pytest.mark.parametrize(
    ("key", "before", "typed", "after"),
    [
        ("amount", 20, " 100.000000000000001 ", Decimal("100.000000000000001")),
        ("amount", None, "1234567890123456789", 1234567890123456789),
        ("body", "a\nb", "a\nc", "a\nc"),
        ("body", "a\r\nb", "a\nc", "a\r\nc"),
        ("body", "a\0b", '"a\\u0000c"', "a\0c"),
        ("body", "a\r\nb\nc", '"a\\r\\nb\\nd"', "a\r\nb\nd"),
        ("body", "a", "7", "7"),
        ("body", "a", "", ""),
        ("rush", True, "false", False),
        ("depot", "north", "south", "south"),
        ("level", 1, '"1"', "1"),
        ("cc", ["a@x"], "a@x\n\n b@x \n", ["a@x", "b@x"]),
        ("login", {"a": 1}, '{"a": 1.50}', {"a": Decimal("1.50")}),
    ],
)
def test_a_changed_field_gives_an_exact_value(key, before, typed, after):
    assert codec.dumps(result({key: before, "x y": None}, **{key: typed})) == codec.dumps({key: after, "x y": None})


def test_clearing_an_optional_or_undeclared_field_leaves_it_out():
    assert result({"body": "a", "note": "b", "stray": 1}, note="", stray="") == {"body": "a"}


@pytest.mark.parametrize(
    ("key", "typed"),
    [("amount", "1,000"), ("amount", "NaN"), ("amount", "1e999"), ("depot", "west"), ("login", '{"a": 1, "a": 2}')],
)
def test_what_cannot_be_read_is_an_error_on_its_field(key, typed):
    assert list(submitted({}, **{key: typed}).errors) == [key]


def test_secrets_cannot_be_edited_added_or_moved():
    initial = {"password": MARKER, "login": {"password": MARKER, "user": "a"}}
    assert result(initial, password="guess") == initial
    assert result(initial, login=f'{{"password": "{MARKER}", "user": "b"}}')["login"]["user"] == "b"
    for change in ({"login": '{"password": "guess"}'}, {"login": ""}, {"body": MARKER}):
        assert list(submitted(initial, **change).errors) == list(change)


def test_a_value_too_long_to_post_is_kept():
    initial = {"body": "x" * 4_000_000, "amount": 1}
    assert len(str(ArgumentForm(SCHEMA, initial))) < 10_000
    assert result(initial, amount="2") == initial | {"amount": 2}


def test_a_publishers_and_an_agents_words_stay_text():
    page = str(ArgumentForm(SCHEMA, {"<b>\u202e": "</textarea><b>\u202e"}))
    assert "<b>" not in page
    assert "\u202e" not in page
