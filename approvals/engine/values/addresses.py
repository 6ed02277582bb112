"""Does a recipient field hold only addresses in the listed domains?

The grammar is the part of RFC 5322 that mail software agrees on; the rest fails.
"""

import re
import unicodedata
from collections.abc import Callable, Sequence

from approvals.engine.values.domains import canonical, pattern, patterns_covering

MAX_FIELD = 100_000

# Line breaks start new headers, encoded words can decode to addresses, and look-alikes can fold to delimiters.
_UNSAFE = re.compile(
    r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\u037e\ufe50\ufe54\ufe6b\uff0c\uff1b\uff20]|=\?"
)
# No % or !, which relays read as a route to another domain; no leading - or /, an option or a file to sendmail.
_LOCAL = r"(?![-/])[\w'+=&#$*/^~{}-]+(?:\.[\w'+=&#$*/^~{}-]+)*"
_ADDRESS = rf'{_LOCAL}@[^\s@<>()",;]+'
_COMMENT = r'\([^@<>()",;:\\]*\)'
_NAME = rf'(?:[^@<>()\[\]",;:\\]|"(?:[^"\\<>]|\\")*"|{_COMMENT})*'
_RECIPIENT = re.compile(
    rf"(?:(?P<bare>{_ADDRESS})|(?P<name>{_NAME}|{_ADDRESS} *)<(?P<enclosed>{_ADDRESS})>)"
    rf"(?:[ \t]*{_COMMENT})?[ \t]*(?:[,;][ \t]*|\Z)"
)


def email_domains(domains: Sequence[str]) -> Callable[[str], bool]:
    listed = frozenset(map(_entry, domains))

    def all_listed(value: str) -> bool:
        if len(value) > MAX_FIELD or _UNSAFE.search(value):
            return False
        value, position = value.strip(" \t"), 0
        while recipient := _RECIPIENT.match(value, position):
            address, name = recipient["bare"] or recipient["enclosed"], recipient["name"] or ""
            # Lax parsers deliver to an address in the display name, so it may only repeat the real one.
            if "@" in name and name.strip("\"' \t").lower() != address.lower():
                return False
            domain = canonical(address.partition("@")[2])
            if domain is None or listed.isdisjoint(patterns_covering(domain)):
                return False
            position = recipient.end()
        return 0 < position == len(value)

    return lambda value: all_listed(value) and (value.isascii() or all_listed(_folded(value)))


def _folded(value: str) -> str:
    """Normalising turns wide brackets into real ones. One character at a time, it takes linear time."""
    return "".join(unicodedata.normalize("NFKC", character) for character in value)


def _entry(entry: str) -> str:
    if listed := pattern(entry):
        return listed
    raise ValueError(f"{entry!r} is not a domain: write only what follows the @, like example.com or *.example.com.")
