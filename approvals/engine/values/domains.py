"""Domain names and the patterns that list them, shared by mail addresses and URLs."""

import re
import stringprep
import unicodedata

MAX_DOMAIN = 253

# The last label starts with a letter, or URL parsers would take the name for an IP address.
_DOMAIN = re.compile(r"(?:[a-z0-9_][a-z0-9_-]{0,62}\.)*[a-z][a-z0-9_-]{0,62}")


def canonical(name: str) -> str | None:
    """The name in lower-case ASCII, or None unless it is a domain that every client spells that way."""
    if len(name) > MAX_DOMAIN:
        return None
    spelled = name.lower()
    if not name.isascii():
        try:
            encoded = spelled.encode("idna")
            # The IDNA editions disagree on the characters that they rewrite, such as ß.
            if encoded.decode("idna") != spelled or not unicodedata.is_normalized("NFKC", name):
                return None
        except UnicodeError:
            return None
        if any(unicodedata.category(c)[0] not in "LMN" for c in name if not c.isascii()):
            return None
        # Python's edition passes on the characters that are newer than it, which browsers may rewrite or drop.
        if any(map(stringprep.in_table_a1, name + spelled)):
            return None
        spelled = encoded.decode("ascii")
    return spelled if _DOMAIN.fullmatch(spelled) else None


def pattern(entry: str) -> str | None:
    """The canonical form of `example.com` or `*.example.com`."""
    domain = canonical(entry.removeprefix("*."))
    return f"*.{domain}" if domain and entry.startswith("*.") else domain


def patterns_covering(domain: str) -> list[str]:
    return [domain, *("*" + domain[dot.start() :] for dot in re.finditer(r"\.", domain))]
