"""Is a value an http(s) URL on a listed host, whichever parser reads it?"""

import re
from collections.abc import Callable, Sequence
from ipaddress import IPv4Address, IPv6Address

from approvals.engine.values.domains import canonical, pattern, patterns_covering

_AUTHORITY = r"(?P<host>\[[0-9A-Fa-f:.]{2,45}\]|[^\[\]/?#:@\\]{1,253})(?::(?P<port>[0-9]{1,5}))?"
_ENTRY = re.compile(_AUTHORITY)
_URL = re.compile(rf"(?ai:http(?P<secure>s)?)://{_AUTHORITY}(?:[/?#]|\Z)")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_SPACE = re.compile(r"\s")
_MAX_PORT = 65535


def hosts(hosts: Sequence[str]) -> Callable[[str], bool]:
    """An entry is a domain, `*.domain` or an IP address. With a port it allows that port only."""
    listed = frozenset(map(_entry, hosts))

    def passes(value: str) -> bool:
        url = _URL.match(value)
        if url is None or _CONTROL.search(value):
            return False
        # Clients encode a space in a path or query, but some tools split on it and fetch a second URL.
        if (space := _SPACE.search(value)) and value.find("//", space.end()) >= 0:
            return False
        port = int(url["port"] or (443 if url["secure"] else 80))
        if domain := canonical(url["host"]):
            names = patterns_covering(domain)
        elif address := _ip_address(url["host"]):
            names = [address]
        else:
            return False
        return 0 < port <= _MAX_PORT and any((name, None) in listed or (name, port) in listed for name in names)

    return passes


def _entry(entry: str) -> tuple[str, int | None]:
    if parts := _ENTRY.fullmatch(entry):
        host = pattern(parts["host"]) or _ip_address(parts["host"])
        port = int(parts["port"]) if parts["port"] else None
        if host and (port is None or 0 < port <= _MAX_PORT):
            return host, port
    raise ValueError(
        f"{entry!r} is not a host: write it with no scheme or path, "
        "like api.example.com, *.example.com, localhost:8080 or [2001:db8::1]."
    )


def _ip_address(host: str) -> str | None:
    """Only the standard notations: parsers disagree on octal, hexadecimal and shortened ones."""
    try:
        return f"[{IPv6Address(host[1:-1])}]" if host.startswith("[") else str(IPv4Address(host))
    except ValueError:
        return None
