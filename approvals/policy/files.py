"""Reads policy files, and says in which file and on which line a mistake is."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal, Self

from pydantic import ValidationError, model_validator

from approvals.access.actors import Actor, Right
from approvals.catalogue import importing
from approvals.engine.actions import Action
from approvals.engine.base_spec import Spec
from approvals.engine.fields import Name, Several, SourceName, Word
from approvals.engine.specs import AgentSpec, GroupSpec, RoleSpec, SettingsSpec, TeamSpec, ToolSpec
from approvals.engine.teams import Ownership
from approvals.errors import Invalid, Place, Refused, describe_problem
from approvals.formats import codec, documents, mistakes, yamltext
from approvals.formats.definitions import Definition
from approvals.policy import upstreams
from approvals.policy.references import MAX_REPORTED, Problem
from approvals.upstreams.spec import UpstreamSpec

# Room for a definition of any allowed depth under sources.NAME.definitions.
MAX_DEPTH = codec.MAX_DEPTH + 4


class SourceSpec(Spec):
    team: Name | None = None
    shared_with: dict[Name, Several[Action]] = {}
    file: Word | None = None
    definitions: codec.Json = None
    mcp: UpstreamSpec | None = None
    tools: dict[Word, ToolSpec] = {}

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if self.file is not None and self.definitions is not None:
            raise ValueError("give file or definitions, not both")
        return self

    @property
    def ownership(self) -> Ownership:
        return Ownership(self.team or "", self.shared_with)


class PolicySpec(Spec):
    version: Literal[1] = 1
    settings: SettingsSpec | None = None
    teams: dict[Name, TeamSpec] = {}
    sources: dict[SourceName, SourceSpec] = {}
    approvers: dict[Name, GroupSpec] = {}
    roles: dict[Name, RoleSpec] = {}
    agents: dict[Name, AgentSpec] = {}


@dataclass
class PolicyFile:
    name: str
    spec: PolicySpec = field(default_factory=PolicySpec)
    lines: dict[Place, int] = field(default_factory=dict)
    # By source, for those whose definitions the file carries.
    definitions: dict[str, list[Definition]] = field(default_factory=dict)
    servers: dict[str, upstreams.Stated] = field(default_factory=dict)
    # JSON on several lines. YAML's reader can number them, but is too slow to run before there is something to say.
    unnumbered: bytes = b""
    yaml: bytes = b""

    def describe(self, place: Place, text: str) -> str:
        if data := self.unnumbered:
            self.unnumbered = b""
            with suppress(yamltext.BadYaml):
                self.lines = yamltext.loads(data, MAX_DEPTH)[1]
        line = next((self.lines[place[:end]] for end in range(len(place), 0, -1) if place[:end] in self.lines), None)
        return f"{self.name}{f', line {line}' if line else ''}: {describe_problem(place, text)}"

    def explain(self, place: Place, text: str) -> str:
        """As `describe`, but a slip of syntax that caused the problem is named first."""
        slip = self._slips.get(self.lines.get(place, 0))
        return f"{self.name}, {slip}\n{self.describe(place, text)}" if slip else self.describe(place, text)

    @cached_property
    def _slips(self) -> dict[int, str]:
        return mistakes.unnoticed(self.yaml)

    def names(self, place: Place) -> bool:
        if place[:1] == ("settings",):
            return self.spec.settings is not None
        return len(place) > 1 and place[1] in getattr(self.spec, str(place[0]), ())


def read_bytes(path: Path) -> bytes:
    """One byte past the limit is enough to refuse a file without loading it."""
    try:
        with path.open("rb") as file:
            return file.read(importing.MAX_FILE_BYTES + 1)
    except OSError as error:
        raise Refused(f"cannot read {path}: {error.strerror}") from None


def read_path(actor: Actor, path: Path) -> PolicyFile:
    """A file on the server, with the files of definitions that it names."""
    actor.require(Right.CONFIGURE_COMMANDS)
    return _read(str(path), read_bytes(path), path.parent, lambda name: read_bytes(path.parent / name))


def read_policy(name: str, data: bytes, attached: Mapping[str, bytes] | None = None) -> PolicyFile:
    """An upload, with the files of definitions that came with it. Reading it opens no file."""

    def find(file: str) -> bytes:
        if file not in (attached or {}):
            raise Refused("an upload cannot name a file on the server; put the definitions inline")
        return (attached or {})[file]

    return _read(name, data, None, find)


def _read(name: str, data: bytes, folder: Path | None, find: Callable[[str], bytes]) -> PolicyFile:
    file = PolicyFile(name)
    try:
        file.spec = PolicySpec.model_validate(_parse(file, data))
        for source, spec in file.spec.sources.items():
            if (definitions := _carried(source, spec, find)) is not None:
                file.definitions[source] = definitions
            if spec.mcp:
                file.servers[source] = upstreams.Stated(source, spec.mcp, folder)
    except ValidationError as error:
        raise locate([file], Invalid.from_pydantic(error).problems) from None
    except Invalid as error:
        raise locate([file], error.problems) from None
    return file


def describe_all(files: list[PolicyFile], problems: list[Problem]) -> list[str]:
    return [_naming(files, place).describe(place, text) for place, text in problems]


def locate(files: list[PolicyFile], problems: list[Problem]) -> Refused:
    more = [f"and {len(problems) - MAX_REPORTED} more"] if len(problems) > MAX_REPORTED else []
    explained = [_naming(files, place).explain(place, text) for place, text in problems[:MAX_REPORTED]]
    return Refused("\n".join(explained + more))


def _naming(files: list[PolicyFile], place: Place) -> PolicyFile:
    return next((file for file in files if file.names(place)), files[0])


def _parse(file: PolicyFile, data: bytes) -> codec.Json:
    if len(data) > importing.MAX_FILE_BYTES:
        raise Invalid([((), f"larger than {importing.MAX_FILE_BYTES // 2**20} MiB")])
    try:
        if file.name.lower().endswith(".json"):
            document = documents.load_json(data, MAX_DEPTH)
            file.unnumbered = data if b"\n" in data.strip() else b""
        else:
            document, file.lines = documents.load_yaml(data, MAX_DEPTH)
            file.yaml = data
    except documents.BadDocument as error:
        raise Refused(f"{file.name}{',' if str(error).startswith('line ') else ':'} {error}") from None
    # With --prune, a truncated file would otherwise archive every agent.
    if not document:
        raise Invalid([((), mistakes.EMPTY)])
    return document


def _carried(source: str, spec: SourceSpec, find: Callable[[str], bytes]) -> list[Definition] | None:
    try:
        if spec.definitions is not None:
            # The copy undoes aliases, and holds each definition to the depth that a file of its own could have.
            depth = codec.MAX_DEPTH + isinstance(spec.definitions, list)
            return importing.read_document(codec.loads(codec.encode(spec.definitions), max_depth=depth))
        if spec.file is None:
            return None
        return importing.read_file(find(spec.file), spec.file)
    except (Refused, codec.BadJson) as error:
        raise Invalid([(("sources", source, "file" if spec.file else "definitions"), str(error))]) from None
