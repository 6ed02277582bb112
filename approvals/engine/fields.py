"""The kinds of value that policy settings are made of."""

import re
from datetime import timedelta
from decimal import Decimal
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer

from approvals.formats.text import quote

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
LONGEST_DURATION = timedelta(days=3660)
Item = TypeVar("Item")


def duration(text: str) -> timedelta:
    if not re.fullmatch(r"[0-9]{1,9}[smhd]", text):
        raise ValueError(f"{quote(text)} is not a duration such as 30s, 15m, 24h or 7d")
    length = timedelta(seconds=int(text[:-1]) * _SECONDS[text[-1]])
    if length > LONGEST_DURATION:
        raise ValueError(f"{text} is longer than {LONGEST_DURATION.days}d")
    return length


def email_address(text: str) -> str:
    if len(text) > 254 or not re.fullmatch(r"[\w!#$%&'*+/=?^`{|}~.-]+@[\w-]+(\.[\w-]+)*", text, re.ASCII):
        raise ValueError(f"{quote(text)} is not an email address")
    return text.lower()


def source_name(text: str) -> str:
    if not re.fullmatch(r"[a-z][a-z0-9-]{0,31}", text):
        raise ValueError(
            f"{quote(text)} is not a source name: use up to 32 lower-case letters, digits and dashes, a letter first"
        )
    return text


def plain_name(text: str) -> str:
    if not re.fullmatch(r"\w([\w .-]{0,62}\w)?", text):
        raise ValueError(f"{quote(text)} is not a name: use up to 64 letters and digits, with - _ . or spaces between")
    return text


def _duration_text(value: Any) -> str:
    duration(str(value))
    return str(value)


def _not_zero(text: str) -> str:
    if not duration(text):
        raise ValueError("must be longer than zero")
    return text


def _number(value: Any) -> Any:
    if isinstance(value, bool) or not isinstance(value, int | Decimal):
        raise ValueError(f"{quote(value)} is not a number")
    return value


def _scalar(value: Any) -> Any:
    if not isinstance(value, str | int | Decimal):
        raise ValueError(f"{quote(value)} is not text, a number, true or false")
    return value


def without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("must not hold a NUL character")
    return text


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _without_repeats(items: list[Item]) -> list[Item]:
    return list(dict.fromkeys(items))


Text = Annotated[str, Field(max_length=2000), AfterValidator(without_nul)]
Word = Annotated[Text, Field(min_length=1)]
Name = Annotated[str, AfterValidator(plain_name)]
SourceName = Annotated[str, AfterValidator(source_name)]
Email = Annotated[str, AfterValidator(email_address)]
DurationOrZero = Annotated[str, BeforeValidator(_duration_text)]
Duration = Annotated[DurationOrZero, AfterValidator(_not_zero)]
Number = Annotated[Any, AfterValidator(_number)]
Scalars = Annotated[list[Annotated[Any, AfterValidator(_scalar)]], BeforeValidator(_as_list)]
# A list in which a lone item needs no brackets.
Several = Annotated[list[Item], BeforeValidator(_as_list), AfterValidator(_without_repeats)]
OneOrMore = Annotated[
    list[Word],
    Field(min_length=1),
    BeforeValidator(_as_list),
    AfterValidator(_without_repeats),
    PlainSerializer(lambda items: items[0] if len(items) == 1 else items),
]
