import pytest

from approvals.formats import differences

A, B, C = {"n": 1}, {"n": 2}, {"n": 3}


@pytest.mark.parametrize(
    ("before", "after", "said"),
    [
        ({"a": 1, "b": [A]}, {"b": [A], "a": 1}, ""),
        ({"a": 1}, {"a": True}, "a was changed from 1 to true"),
        ({"a": None}, {"b": None}, "a was removed; b was set to null"),
        ({"a": [A, B, C]}, {"a": [A, C, C]}, "a[1].n was changed from 2 to 3"),
        ({"a": [A, C]}, {"a": [A, B, C]}, 'a[1] was set to {"n":2}'),
        ({"a": [A, B, C]}, {"a": [B, C]}, "a[0] was removed"),
        ({"a": [1]}, {"a": [1, 2]}, "a was changed from [1] to [1,2]"),
        ({}, {"a\x1b": "\u202e"}, 'a<U+001B> was set to "<U+202E>"'),
    ],
)
def test_differences_are_said_in_a_line(before, after, said):
    assert differences.describe(before, after) == said
