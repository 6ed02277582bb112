"""Brings a source's definitions into the catalogue. Nothing here ever opens a tool: only a review does."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import cached_property

from approvals import changes
from approvals.access import owners
from approvals.access.actors import Actor, Right
from approvals.catalogue.import_preview import Preview
from approvals.catalogue.suggest import suggest
from approvals.catalogue.tokens import count_tokens
from approvals.engine.fields import source_name
from approvals.errors import Refused
from approvals.formats import codec, documents
from approvals.formats.definitions import BadDefinitions, Definition, read_definitions
from approvals.models import Source, Tool

MAX_FILE_BYTES = 16 * 1024 * 1024


@dataclass
class Incoming:
    definition: Definition

    @cached_property
    def columns(self) -> codec.JsonObject:
        definition = self.definition
        return {
            "definition": codec.dumps(definition.raw),
            "meaning": definition.meaning,
            "problem": definition.problem.replace("\0", " "),
            "suggestion": codec.loads(codec.dumps(asdict(suggest(definition)))),
            "tokens": count_tokens(definition),
        }


@dataclass
class Imported:
    # Names by what happened to them: added, changed, restored, removed.
    names: dict[str, list[str]]
    tools: list[Tool]

    @property
    def states(self) -> Counter[str]:
        return Counter(tool.state for tool in self.tools)


def read_file(data: bytes, name: str = "") -> list[Definition]:
    """JSON, unless the file's name says YAML."""
    if len(data) > MAX_FILE_BYTES:
        raise Refused(f"larger than {MAX_FILE_BYTES // 2**20} MiB")
    try:
        return read_document(documents.load(data, name))
    except documents.BadDocument as error:
        raise Refused(str(error)) from None


def read_document(document: codec.Json) -> list[Definition]:
    try:
        return read_definitions(document)
    except BadDefinitions as error:
        raise Refused(str(error)) from None


def prepare(source: str, definitions: Iterable[Definition]) -> list[Incoming]:
    """Do the slow work on new definitions before the policy lock is taken, so that decisions do not wait for it."""
    known = set(Tool.objects.filter(source__name=source).values_list("meaning", flat=True))
    incoming = [Incoming(definition) for definition in definitions]
    for item in incoming:
        if item.definition.meaning not in known:
            item.columns  # noqa: B018
    return incoming


def import_tools(actor: Actor, source: str, definitions: Iterable[Definition], seen: str | None = None) -> Imported:
    """`definitions` is all that the source offers: a tool that it leaves out is marked removed.

    `seen` is the version of a `Preview`. Raises Conflict if the import would do something else.
    """
    owners.require_unless_new(actor, Source, source)
    incoming = prepare(source, definitions)
    with changes.policy_change():
        if seen is not None:
            Preview.of(actor, source, [item.definition for item in incoming]).require_as_seen(seen)
        row = ensure_source(actor, source)
        tools = {tool.name: tool for tool in row.tools.all()}
        offered = {item.definition.name for item in incoming}
        return store(actor, row, tools, incoming, [name for name in tools if name not in offered])


def ensure_source(actor: Actor, name: str, team: str | None = None) -> Source:
    """`team` is for one that is new."""
    owners.require_unless_new(actor, Source, name)
    if source := Source.objects.filter(name=name).first():
        return source
    try:
        source = Source(name=source_name(name))
    except ValueError as error:
        raise Refused(str(error)) from None
    source.team = owners.team_to_give(actor, ("sources", name), team, None)
    source.save()
    changes.record(actor, "source.created", name)
    return source


def store(
    actor: Actor,
    source: Source,
    tools: dict[str, Tool],
    incoming: list[Incoming],
    gone: list[str],
    *,
    from_policy_file: bool = False,
) -> Imported:
    """Write what differs. `tools` holds the source's rows by name, and is kept up to date."""
    actor.require_somewhere(Right.SYNC)
    actor.require(Right.SYNC, source.team)
    names: dict[str, list[str]] = {"added": [], "changed": [], "restored": [], "removed": []}
    for item in incoming:
        name = item.definition.name
        tool = tools.get(name) or tools.setdefault(name, Tool(source=source, name=name))
        # What made a tool broken, such as a description that is not text, need not be part of its meaning.
        if tool.meaning != item.definition.meaning or (tool.problem and not item.definition.problem):
            names["changed" if tool.pk else "added"].append(name)
            for column, value in item.columns.items():
                setattr(tool, column, value)
        elif tool.removed:
            names["restored"].append(name)
        tool.removed = False
    for name in gone:
        if not tools[name].removed:
            tools[name].removed = True
            names["removed"].append(name)
    touched = [tools[name] for group in names.values() for name in group]
    for tool in touched:
        tool.from_policy_file = from_policy_file
    save_tools(touched)
    names = {verb: group for verb, group in names.items() if group}
    if names:
        changes.record(actor, "source.imported", source.name, call=None, team=source.team, **names)
    return Imported(names, list(tools.values()))


def save_tools(tools: list[Tool]) -> None:
    for tool in tools:
        tool.refresh_state()
    columns = [field.name for field in Tool._meta.concrete_fields if field.name not in ("id", "source", "name")]
    Tool.objects.bulk_create(tools, update_conflicts=True, unique_fields=["id"], update_fields=columns)
