from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from approvals.formats import codec, yamltext

TRICKY = [
    "<<",
    "=",
    "no",
    "~",
    "1e3",
    "0o7",
    "09",
    ".5",
    "+.inf",
    "2027-01-01",
    "1:30",
    "a\x85b",
    "a\u2028 b",
    "\ufeffa",
]
TEXT = st.sampled_from(TRICKY) | st.text() | st.text("a \n\r\t\x85\u2028\0#:-'\"")
NUMBERS = st.integers() | st.sampled_from(["1E+3", "1.50", "1E-30", "100.000000000000001", "-0.0"]).map(Decimal)
VALUES = st.recursive(
    st.none() | st.booleans() | NUMBERS | TEXT,
    lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner),
    max_leaves=8,
)


def read(text):
    return yamltext.loads(text.encode(), 64)[0]


@settings(max_examples=300)
@given(VALUES)
def test_what_is_written_reads_back_exactly(value):
    assert codec.dumps(read(yamltext.dumps([value]))) == codec.dumps([value])


@pytest.mark.parametrize("text", TRICKY)
def test_text_that_looks_like_something_else_stays_text(text):
    assert read(yamltext.dumps({text: {text: text}})) == {text: {text: text}}


def test_plain_words_are_read_as_yaml_1_2():
    assert read("[no, on, 2027-01-01, 1:30, 010, 0x10, 0.1]") == [
        "no",
        "on",
        "2027-01-01",
        "1:30",
        10,
        16,
        Decimal("0.1"),
    ]


def test_own_keys_beat_merged_ones_and_the_first_merged_beats_the_next():
    merged = read("- &a {x: 1, y: 1}\n- &b {x: 2, y: 2, z: 2}\n- {y: 3, <<: [*a, *b]}")[2]
    assert merged == {"x": 1, "y": 3, "z": 2}


def test_an_alias_counts_as_deep_as_what_it_stands_for():
    deep = f"- {'[' * 60}{']' * 60}\n- &shallow [1]\n- &deep {'[' * 40}{']' * 40}\n"
    assert read(f"{deep}- {'[' * 40}*shallow{']' * 40}")
    with pytest.raises(yamltext.BadYaml, match="line 4: nested more than 64"):
        read(f"{deep}- {'[' * 40}*deep{']' * 40}")
