"""Is a value one simple POSIX shell command that starts with listed words?"""

import re
from collections.abc import Callable, Sequence
from itertools import islice

MAX_COMMAND = 131_072  # Linux passes no longer string to `sh -c`

# Interactive shells replace any other ! with text from their history.
_BARE = r"""[^ \t;&|<>()`$'"\\!]|!(?=[ \t=]|\Z)"""
_DOUBLE_QUOTED = r'"(?:[^"`$\\!]|\\.|[$!](?=[ \t"]))*"'
# fish reads \' as a quote that does not close the string.
_SINGLE_QUOTED = r"'[^']*(?<!\\)'"
_WORD = re.compile(rf"(?!#)(?:{_BARE}|\\.|{_SINGLE_QUOTED}|{_DOUBLE_QUOTED})+")
_COMMAND = re.compile(rf"[ \t]*{_WORD.pattern}(?:[ \t]+{_WORD.pattern})*[ \t]*")
# In bash a range such as {Z..a} yields a backslash and a backquote, which undo the quoting after them.
_UNSAFE = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]|\{[A-Za-z]\.\.[A-Za-z]")
_QUOTING = re.compile(rf"\\.|{_SINGLE_QUOTED}|{_DOUBLE_QUOTED}")
_ESCAPED = re.compile(r'\\([$`"\\])')
_EXPANDS = re.compile(r"[*?\[{]|\A~")
_KEYWORDS = frozenset(["!", "case", "coproc", "for", "function", "if", "select", "time", "until", "while"])


def commands(entries: Sequence[str]) -> Callable[[str], bool]:
    listed = frozenset(map(_entry, entries))
    lengths = {len(entry) for entry in listed}
    longest = max(lengths, default=0)

    def passes(value: str) -> bool:
        words = _first_words(value, longest)
        return any(words[:length] in listed for length in lengths)

    return passes


def _entry(entry: str) -> tuple[str, ...]:
    words = _first_words(entry, None)
    if not words or "=" in words[0] or words[0] in _KEYWORDS:
        raise ValueError(f"{entry!r} is not a simple command: list a program and its first words, like git status.")
    if any(_EXPANDS.search(word) for word in words):
        raise ValueError(f"{entry!r} has a wildcard or ~: write the first words in full; any arguments may follow.")
    return words


def _first_words(text: str, count: int | None) -> tuple[str, ...]:
    """The words as the program receives them; none unless the whole text is one simple command."""
    if len(text) > MAX_COMMAND or _UNSAFE.search(text) or not _COMMAND.fullmatch(text):
        return ()
    return tuple(_QUOTING.sub(_unquote, word[0]) for word in islice(_WORD.finditer(text), count))


def _unquote(quoted: re.Match[str]) -> str:
    text = quoted[0]
    if text[0] == "\\":
        return text[1]
    return text[1:-1] if text[0] == "'" else _ESCAPED.sub(r"\1", text[1:-1])
