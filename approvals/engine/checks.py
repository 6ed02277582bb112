"""The tests that a rule can put to one value. Each answers with None, or with why the value fails."""

import re
import unicodedata
from collections.abc import Callable
from decimal import Decimal, InvalidOperation

import re2

from approvals.engine.actions import same_value
from approvals.engine.values import addresses, paths, shell, urls
from approvals.formats.codec import MAX_DIGITS, Json, JsonObject
from approvals.formats.text import is_hidden, quote, shorten, visible

# The code of a sentence in notes.py, and the bound that it mentions.
Failure = tuple[str, str]
# Takes the value, the call's context, and whether the call only reads.
Check = Callable[[Json, JsonObject, bool], Failure | None]

# Unicode normalisation takes quadratic time on a run of combining marks.
LONGEST_FOLDED = 4096
_PLAIN_DECIMAL = re.compile(r"-?[0-9]+(\.[0-9]+)?")


def as_number(value: Json) -> int | Decimal | None:
    if isinstance(value, str):
        return Decimal(value) if len(value) <= MAX_DIGITS and _PLAIN_DECIMAL.fullmatch(value) else None
    return value if isinstance(value, int | Decimal) and not isinstance(value, bool) else None


def compile_checks(rule: JsonObject) -> list[Check]:
    checks = []
    for test, build in TESTS.items():
        if test in rule:
            try:
                checks.append(build(rule[test], rule.get("base")))
            except ValueError as error:
                raise ValueError(f"{test}: {error}") from None
    return checks


def _listed(items: list[Json]) -> str:
    return shorten(", ".join(visible(item) if isinstance(item, str) else quote(item) for item in items), 200) or "-"


def _bound(code: str, breaks: Callable[[int | Decimal], bool], bound: Json) -> Check:
    def check(value: Json, context: JsonObject, reads: bool) -> Failure | None:
        number = as_number(value)
        if number is None:
            return "not_number", ""
        return (code, str(bound)) if breaks(number) else None

    return check


def _one_of(items: list[Json], base: str | None) -> Check:
    failure = "not_one_of", _listed(items)
    # Python takes true for 1.
    listed = {(isinstance(item, bool), item) for item in items}

    def check(value: Json, context: JsonObject, reads: bool) -> Failure | None:
        return None if not isinstance(value, dict) and (isinstance(value, bool), value) in listed else failure

    return check


def _folded(value: Json) -> str | Decimal:
    """One form for all the spellings that a lenient reader takes as the same value."""
    text = unicodedata.normalize("NFKC", str(value)).casefold()
    text = text.translate({ord(c): None for c in set(text) if is_hidden(c) and not c.isspace()}).strip()
    try:
        number = Decimal(text if len(text) <= MAX_DIGITS else "")
    except InvalidOperation:
        return text
    return number if number.is_finite() else text


def _none_of(items: list[Json], base: str | None) -> Check:
    refused = {_folded(item) for item in items}
    # Against [true], 1 and "yes" cannot be judged; nor can true against [1].
    kinds = {isinstance(item, bool) for item in items} or {True, False}

    def check(value: Json, context: JsonObject, reads: bool) -> Failure | None:
        if isinstance(value, dict) or isinstance(value, bool) not in kinds or "\0" in str(value):
            return "wrong_type", ""
        if isinstance(value, str) and len(value) > LONGEST_FOLDED and not value.isascii():
            return "too_much", ""
        return ("excluded", "") if _folded(value) in refused else None

    return check


def _text(code: str, bound: str, passes: Callable[[str], object]) -> Check:
    def check(value: Json, context: JsonObject, reads: bool) -> Failure | None:
        if not isinstance(value, str):
            return "not_text", ""
        return None if passes(value) else (code, bound)

    return check


def _not_under(folders: list[str], base: str | None) -> Check:
    outside, failure = paths.not_under(folders, base), ("protected", _listed(folders))

    def check(value: Json, context: JsonObject, reads: bool) -> Failure | None:
        if not isinstance(value, str):
            return "not_text", ""
        return None if outside(value, reads) else failure

    return check


def _pattern(pattern: str, *, refused: bool) -> Check:
    options = re2.Options()
    options.log_errors = False
    options.never_capture = True
    # Otherwise a line break would carry any text past a pattern such as .*secret.*
    options.dot_nl = refused
    try:
        compiled = re2.compile(pattern, options)
    except re2.error as error:
        raise ValueError(f"not an RE2 regular expression: {error.args[0].decode(errors='replace')}") from None
    code = "matches" if refused else "no_match"
    return _text(code, _listed([pattern]), lambda text: (compiled.fullmatch(text.encode()) is None) == refused)


def _equals_context(name: str, base: str | None) -> Check:
    failure = "differs", visible(name)

    def check(value: Json, context: JsonObject, reads: bool) -> Failure | None:
        return None if not isinstance(value, dict) and same_value(value, context.get(name)) else failure

    return check


TESTS: dict[str, Callable[[Json, str | None], Check]] = {
    "min": lambda bound, base: _bound("below", lambda number: number < bound, bound),
    "max": lambda bound, base: _bound("above", lambda number: number > bound, bound),
    "one_of": _one_of,
    "none_of": _none_of,
    "under": lambda folders, base: _text("outside", _listed(folders), paths.under(folders, base)),
    "not_under": _not_under,
    "email_domains": lambda domains, base: _text("recipient", _listed(domains), addresses.email_domains(domains)),
    "hosts": lambda hosts, base: _text("host", _listed(hosts), urls.hosts(hosts)),
    "commands": lambda commands, base: _text("command", _listed(commands), shell.commands(commands)),
    "matches": lambda pattern, base: _pattern(pattern, refused=False),
    "not_matches": lambda pattern, base: _pattern(pattern, refused=True),
    "equals_context": _equals_context,
}
