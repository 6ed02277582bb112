"""A definition for a tool that nobody defined, made from the calls to it. It holds arguments' names and no values."""

import re
from collections.abc import Iterable
from contextlib import suppress
from decimal import Decimal

from django.utils.text import slugify
from django.utils.translation import gettext as _

from approvals import changes
from approvals.access.actors import Actor, Right
from approvals.catalogue import importing
from approvals.engine.fields import source_name
from approvals.engine.secrets import is_marker
from approvals.errors import Refused
from approvals.formats.codec import Json, JsonObject
from approvals.formats.definitions import read_definition
from approvals.formats.listing import listed_name
from approvals.models import Tool
from approvals.upstreams import store

MAX_ARGUMENTS = 50
# An agent chose these names, and other agents' models may come to read them, so none can be a sentence.
_PLAIN = re.compile(r"[\w$@.:/-]{1,64}", re.ASCII)
_TYPES = {str: "string", bool: "boolean", int: "number", Decimal: "number", list: "array", dict: "object"}


def place_of(agent: str, source: str, name: str) -> tuple[str, str] | None:
    """The source and name under which a definition would fit this agent's call. None if there can be none."""
    prefix, _mark, own_name = name.partition("__")
    with suppress(ValueError):
        if own_name and source in ("", prefix) and listed_name(source_name(prefix), own_name) == name:
            source, name = prefix, own_name
    try:
        return (source_name(source or _own_source(agent)), name) if _PLAIN.fullmatch(name) else None
    except ValueError:
        return None


def sketch(name: str, calls: Iterable[Json]) -> JsonObject:
    """Nothing is required and other arguments are accepted, since the next call may have more or fewer."""
    seen: dict[str, set[str]] = {}
    for arguments in calls:
        for key, value in arguments.items() if isinstance(arguments, dict) else ():
            if key not in seen and (len(seen) == MAX_ARGUMENTS or not _PLAIN.fullmatch(key)):
                continue
            types = seen.setdefault(key, set())
            # A marker stands for a secret of any type.
            if value is not None and not is_marker(value):
                types.add(_TYPES[type(value)])
    properties = {key: {"type": [*types, "null"]} if len(types) == 1 else {} for key, types in seen.items()}
    return {"name": name, "inputSchema": {"type": "object", "properties": properties}}


def add_for_review(actor: Actor, source: str, definition: JsonObject) -> Tool:
    """It stays closed until it is reviewed. A tool that the source has by now is left as it is."""
    actor.require_somewhere(Right.ADMINISTER)
    incoming = importing.prepare(source, [read_definition(definition)])
    with changes.policy_change():
        row = importing.ensure_source(actor, source)
        tools = {tool.name: tool for tool in row.tools.filter(name=definition["name"])}
        if not tools:
            if store.stored(source):
                raise Refused(_("%(source)s has only the tools that its MCP server offers.") % {"source": source})
            importing.store(actor, row, tools, incoming, [])
        return tools[definition["name"]]


def _own_source(agent: str) -> str:
    """For calls that name no source."""
    slug = slugify(agent).replace("_", "-")
    return (slug if slug[:1].isalpha() else f"agent-{slug}")[:32]
