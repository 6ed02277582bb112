"""The one JSON codec: what it reads is what gets hashed, stored, shown and returned."""

import hashlib
import json
from decimal import Decimal, InvalidOperation
from typing import Any, NoReturn

import msgspec

# None, bool, int, Decimal, str, and lists and dicts of those. Never a float, which would round.
Json = Any
JsonObject = dict[str, Any]

MAX_DEPTH = 64
MAX_DIGITS = 400


class BadJson(ValueError):
    """Text that cannot be read without guessing or losing something."""


def loads(data: bytes | str, *, max_depth: int = MAX_DEPTH) -> Json:
    """Read JSON exactly. Refuses NaN, lone surrogates, repeated keys and deep nesting."""
    try:
        value = json.loads(data, cls=_decoder)  # type: ignore[arg-type]
        written = encode(value)
    except json.JSONDecodeError as error:
        raise BadJson(f"not valid JSON: {error.msg} at line {error.lineno}, column {error.colno}") from None
    except UnicodeDecodeError:
        raise BadJson("the text is not valid UTF-8") from None
    except UnicodeEncodeError:
        raise BadJson("a string holds a lone surrogate, which is half of a character") from None
    except RecursionError:
        raise _too_deep(max_depth) from None
    if written.count(b"[") + written.count(b"{") > max_depth:
        _check_depth(value, max_depth)
    return value


def dumps(value: Json) -> str:
    """Compact text, keys in their own order. NUL is escaped, so any database can store it."""
    return encode(value).decode()


def pretty(value: Json) -> str:
    return msgspec.json.format(dumps(value), indent=2)


def canonical(value: Json) -> bytes:
    """The same bytes for the same value, whatever its key order and spacing were."""
    return _encode_sorted(value)


def digest(value: Json) -> str:
    return hashlib.blake2b(_encode_sorted(value), digest_size=20).hexdigest()


def _object(pairs: list[tuple[str, Json]]) -> JsonObject:
    value = dict(pairs)
    # Parsers disagree on which of two equal keys wins, so the tool could run with the one that was not checked.
    if len(value) < len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise BadJson(f"the key {json.dumps(key[:80])} is repeated")
            seen.add(key)
    return value


def _integer(text: str) -> int:
    if len(text) > MAX_DIGITS:
        raise _too_large()
    return int(text)


def _decimal(text: str) -> Decimal:
    try:
        number = Decimal(text)
    except InvalidOperation:
        raise _too_large() from None
    if len(text) > MAX_DIGITS or abs(number.adjusted()) > MAX_DIGITS:
        raise _too_large()
    return number


def _constant(text: str) -> NoReturn:
    raise BadJson(f"{text} is not a JSON number")


def _check_depth(value: Json, max_depth: int) -> None:
    level = [value]
    for _ in range(max_depth + 1):
        containers = [item for item in level if isinstance(item, dict | list)]
        if not containers:
            return
        level = [child for item in containers for child in (item.values() if isinstance(item, dict) else item)]
    raise _too_deep(max_depth)


def _too_deep(max_depth: int) -> BadJson:
    return BadJson(f"nested more than {max_depth} levels deep")


def _too_large() -> BadJson:
    return BadJson(f"a number has more than {MAX_DIGITS} digits")


def _decoder() -> json.JSONDecoder:
    # json.loads would build a new decoder for each call.
    return _DECODER


_DECODER = json.JSONDecoder(
    object_pairs_hook=_object, parse_int=_integer, parse_float=_decimal, parse_constant=_constant
)
encode = msgspec.json.Encoder(decimal_format="number").encode
_encode_sorted = msgspec.json.Encoder(decimal_format="number", order="sorted").encode
