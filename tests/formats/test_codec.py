from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from approvals.formats import codec
from tests.formats.strategies import json_values


@pytest.mark.parametrize("written", ["100.000000000000001", "1234567890123456789012345", "1.10", '"a\\u0000b"', '"é"'])
def test_a_value_is_written_back_exactly(written):
    assert codec.dumps(codec.loads(written)) == written


def test_numbers_are_never_floats():
    assert [type(number) for number in codec.loads("[1, 1.0, 1e2]")] == [int, Decimal, Decimal]


@given(json_values(st.text(max_size=3)))
def test_what_is_written_reads_back_the_same(value):
    assert codec.loads(codec.dumps(value)) == codec.loads(codec.pretty(value)) == value


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_like_a_clean_one(encoding):
    assert codec.loads('{\r\n"é": 1\r\n}\r\n'.encode(encoding)) == {"é": 1}


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ('{"a": 1,\n}', "line 2"),
        ("", "not valid JSON"),
        ("[NaN]", "NaN"),
        ("-Infinity", "Infinity"),
        ('"\\ud83c"', "surrogate"),
        ('{"\\ud83c": 1}', "surrogate"),
        (b'"\xff"', "UTF-8"),
        ('{"a": 1, "\\u0061": 2}', '"a" is repeated'),
        ("1e401", "digits"),
        ("1e-99999999999999999999", "digits"),
        pytest.param("9" * 401, "digits", id="long"),
        pytest.param("[" * 65 + "]" * 65, "64 levels", id="deep"),
        pytest.param("[" * 100_000, "64 levels", id="very deep"),
    ],
)
def test_bad_text_is_refused_with_its_cause(written, cause):
    with pytest.raises(codec.BadJson, match=cause):
        codec.loads(written)


def test_the_depth_limit_counts_nesting_and_not_brackets():
    for written in ("[" * 64 + "]" * 64, "[" + "[]," * 100 + "[]]", '"' + "[" * 100 + '"'):
        assert codec.dumps(codec.loads(written)) == written


def test_a_digest_ignores_key_order_and_nothing_else():
    assert codec.digest({"a": 1, "b": {"c": 2, "d": 3}}) == codec.digest({"b": {"d": 3, "c": 2}, "a": 1})
    assert len({codec.digest(value) for value in (1, True, "1", [1, 2], [2, 1], None)}) == 6
