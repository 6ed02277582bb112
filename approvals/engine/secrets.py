"""Replaces secret arguments with keyed hashes, so that an approval binds to values that are never kept."""

import hmac
import re
from collections.abc import Iterable

from approvals.formats import codec
from approvals.formats.codec import Json

MARKER = re.compile(r"\[hidden:[0-9a-f]{32}\]")


def secret_keys(names: Iterable[str]) -> frozenset[str]:
    """A secret is known by its last key, at any depth and in any letter case."""
    return frozenset(key.casefold() for name in names for key in (name, name.rpartition(".")[2]))


def is_marker(value: Json) -> bool:
    return isinstance(value, str) and MARKER.fullmatch(value) is not None


def marker(value: Json, key: bytes) -> str:
    return f"[hidden:{hmac.digest(key, codec.canonical(value), 'sha256').hex()[:32]}]"


def hide(value: Json, names: frozenset[str], key: bytes, hidden: dict[str, Json]) -> Json:
    """A copy of `value` with markers for secrets. `hidden` receives what each marker stands for."""
    if isinstance(value, list):
        return [hide(item, names, key, hidden) for item in value]
    if not isinstance(value, dict):
        return value
    copy = {}
    for name, item in value.items():
        if name.casefold() in names and item is not None:
            copy[name] = marker(item, key)
            hidden[copy[name]] = item
        else:
            copy[name] = hide(item, names, key, hidden)
    return copy


def restore(value: Json, hidden: dict[str, Json]) -> Json:
    if isinstance(value, list):
        return [restore(item, hidden) for item in value]
    if isinstance(value, dict):
        return {name: restore(item, hidden) for name, item in value.items()}
    return hidden.get(value, value) if isinstance(value, str) else value


def markers_in(value: Json, path: tuple[str | int, ...] = ()) -> dict[tuple[str | int, ...], str]:
    if isinstance(value, list | dict):
        children = enumerate(value) if isinstance(value, list) else value.items()
        return {at: found for key, item in children for at, found in markers_in(item, (*path, key)).items()}
    return {path: value} if is_marker(value) else {}


def texts_in(secret: Json) -> list[str]:
    """The parts of a secret that could be recognised if an agent repeated them in a sentence."""
    if isinstance(secret, list | dict):
        return [text for item in (secret.values() if isinstance(secret, dict) else secret) for text in texts_in(item)]
    return [str(secret)] if not isinstance(secret, bool | None) and len(str(secret)) > 3 else []


def hide_unmarked(value: Json, names: frozenset[str]) -> Json:
    """Markers stay as they are, and any other value in a secret's place becomes one that matches no stored call."""
    hidden: dict[str, Json] = {}
    masked = hide(value, names, b"", hidden)
    return restore(masked, {new: old for new, old in hidden.items() if is_marker(old)})
