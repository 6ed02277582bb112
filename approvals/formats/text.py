"""Other people's text, made safe to show: nothing in it is hidden, reordered or obeyed by a terminal."""

import re

from approvals.formats import codec

# Characters that Python calls printable although they draw nothing: fillers, joiners and variation selectors.
_BLANK = re.compile("[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]")


def is_hidden(character: str) -> bool:
    return not character.isprintable() or _BLANK.match(character) is not None


def visible(text: str, *, keep: str = "") -> str:
    """Spell out control, invisible and direction-changing characters, except those in `keep`."""
    if text.isprintable() and not _BLANK.search(text):
        return text
    return "".join(f"<U+{ord(c):04X}>" if c not in keep and is_hidden(c) else c for c in text)


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def quote(value: codec.Json, length: int = 80) -> str:
    """A value as it stands in a sentence: JSON, on one line, cut to `length`."""
    return visible(shorten(codec.dumps(value[:length] if isinstance(value, str) else value), length))
