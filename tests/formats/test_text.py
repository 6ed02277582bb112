import pytest
from hypothesis import given
from hypothesis import strategies as st

from approvals.formats import text


@pytest.mark.parametrize("code", [0x0, 0xA, 0x1B, 0x85, 0x200B, 0x2028, 0x202E, 0x3164, 0xFE0F, 0xE0041])
def test_a_hidden_character_is_spelled_out(code):
    assert text.visible(f"a{chr(code)}b") == f"a<U+{code:04X}>b"


def test_ordinary_text_in_any_script_is_left_alone():
    assert text.visible("Zoë <b> 東京 שלום 🎉") == "Zoë <b> 東京 שלום 🎉"


def test_chosen_characters_can_be_kept():
    assert text.visible("a\n\r", keep="\n") == "a\n<U+000D>"


@given(st.text())
def test_a_quoted_value_is_one_printable_line(value):
    assert text.quote(value).isprintable()


def test_only_long_text_is_cut_and_says_so():
    assert [text.shorten(word, 4) for word in ("abcd", "abcde")] == ["abcd", "abc…"]
    assert text.quote("x" * 500, 6) == '"xxxx…'
    assert text.quote({"a": [None]}) == '{"a":[null]}'
