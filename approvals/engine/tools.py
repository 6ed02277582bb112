"""A tool as the engine knows it, and the catalogue that finds one by name."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache

from approvals.engine import finding
from approvals.engine.actions import ALL, ToolActions
from approvals.engine.secrets import has_markers
from approvals.engine.shell import Script, Stated
from approvals.formats import built_ins, codec
from approvals.formats.definitions import Definition, read_definition
from approvals.formats.listing import listed_name
from approvals.formats.schemas import ArgumentSchema

# A tool of this name takes the calls to every name that its source does not define, and always asks.
FALLBACK = "*"


@dataclass(frozen=True, eq=False)
class Tool:
    id: int
    source: str
    name: str
    state: str
    # Changes with the definition or the actions, which is what voids an approval.
    fingerprint: str
    definition_text: str
    actions: ToolActions
    idempotent: bool = False
    secret_arguments: frozenset[str] = frozenset()
    tokens: int = 0
    # Whether other arguments are secret by their names, and the names that never are.
    detects_secrets: bool = True
    not_secret: frozenset[str] = frozenset()
    # Whether its results hold text that outsiders wrote.
    untrusted: bool = False
    commentary: frozenset[str] = frozenset()

    @property
    def is_fallback(self) -> bool:
        return self.name == FALLBACK

    @cached_property
    def listed_name(self) -> str:
        return listed_name(self.source, self.name)

    @cached_property
    def definition(self) -> Definition:
        return read_definition(codec.loads(self.definition_text))

    def script_of(self, arguments: codec.JsonObject, stated: Stated) -> Script | None:
        return self.actions.script(arguments, self.schema.root, stated) if self.actions.has_files else None

    def actions_of(self, arguments: codec.JsonObject, script: Script | None) -> frozenset[str]:
        if self.is_fallback:
            return ALL
        actions = self.actions.of_call(arguments, self.schema.root, script)
        # Whatever was stated for a provider's own tool, what its deleting operation does is known.
        built_in = self.definition.built_in
        return actions | {"delete"} if built_in and built_in.deletes(arguments) else actions

    def declares_any(self, names: Iterable[str]) -> bool:
        return any(finding.declares(self.schema.root, name) for name in names)

    def is_secret(self, name: str) -> bool:
        folded = name.casefold()
        return not self.secret_arguments.isdisjoint([folded, *folded.split(".")])

    def is_among(self, names: Collection[str], source: str) -> bool:
        """As an entry for `source` names tools: its own by their names, and any by its listed name."""
        return (self.source == source and self.name in names) or self.listed_name in names

    def commentary_in(self, stored: codec.Json) -> dict[str, str]:
        """Only plain text counts. Text that held a secret stays part of the call, since it could not be given back."""
        if not self.commentary or not isinstance(stored, dict):
            return {}
        named = {name: stored[name] for name in self.commentary if name in stored}
        return {name: text for name, text in named.items() if isinstance(text, str) and not has_markers(text)}

    def without_commentary(self, stored: codec.Json) -> codec.Json:
        said = self.commentary_in(stored)
        return {name: value for name, value in stored.items() if name not in said} if said else stored

    @cached_property
    def schema(self) -> ArgumentSchema:
        return _shared_schema(codec.dumps(self.definition.schema))


@lru_cache(maxsize=4096)
def _shared_schema(text: str) -> ArgumentSchema:
    # Normalising can nest a schema deeper than its publisher did.
    return ArgumentSchema(codec.loads(text, max_depth=3 * codec.MAX_DEPTH))


class Catalogue:
    def __init__(self, tools: Iterable[Tool], sources: Iterable[str] = ()) -> None:
        self.by_id = {tool.id: tool for tool in tools}
        self.by_source: dict[str, dict[str, Tool]] = {source: {} for source in sources}
        self._by_listed_name: dict[str, list[Tool]] = defaultdict(list)
        self._by_own_name: dict[str, list[Tool]] = defaultdict(list)
        for tool in self.by_id.values():
            self.by_source.setdefault(tool.source, {})[tool.name] = tool
            if not tool.is_fallback:
                self._by_listed_name[tool.listed_name].append(tool)
                self._by_own_name[tool.name].append(tool)
        self.secret_arguments = frozenset(name for tool in self.by_id.values() for name in tool.secret_arguments)

    def get(self, source: str, name: str) -> Tool | None:
        return self.by_source.get(source, {}).get(name)

    def matching(self, name: str, source: str | None, within: Collection[str]) -> list[Tool]:
        """The tools that a call could mean. Removed ones count only when nothing else fits."""
        listed = self._by_listed_name.get(name, [])
        scope = within if source is None else [source]
        if built_in := [tool for tool in self._built_in.get(name, ()) if tool.source in scope]:
            tools = built_in
        elif source is None:
            tools = listed or [tool for tool in self._by_own_name.get(name, []) if tool.source in within]
        elif own := self.get(source, name):
            tools = [own]
        else:
            tools = [tool for tool in listed if tool.source == source] or self._fallback(source)
        return tools if len(tools) < 2 else [tool for tool in tools if tool.state != "removed"]

    def sources_naming(self, name: str) -> set[str]:
        """Those that have a tool of this name, or whose prefix it has."""
        tools = [*self._by_own_name.get(name, ()), *self._by_listed_name.get(name, ()), *self._built_in.get(name, ())]
        return {tool.source for tool in tools} | ({name.partition("__")[0]} & self.by_source.keys())

    def _fallback(self, source: str) -> list[Tool]:
        tool = self.get(source, FALLBACK)
        return [tool] if tool and tool.state == "reviewed" else []

    @cached_property
    def _built_in(self) -> dict[str, list[Tool]]:
        """A provider's own tools, by the name that their calls have, such as `shell_call`."""
        found = defaultdict(list)
        for tool in self.by_id.values():
            if tool.state != "removed" and built_ins.RENAMED.fullmatch(tool.name) and tool.definition.built_in:
                found[tool.definition.built_in.called].append(tool)
        return found
