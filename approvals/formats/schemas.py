"""Checks a call's arguments against its tool's schema, and says what a model should correct."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice

import jsonschema_rs
from jsonschema_rs import ValidationError
from jsonschema_rs import ValidationErrorKind as Kind

from approvals.formats import text
from approvals.formats.codec import Json, JsonObject
from approvals.formats.nodes import EMPTY, Node, fold_case
from approvals.formats.workload import Workload

__all__ = ["EMPTY", "ArgumentSchema", "Node"]

MAX_ERRORS = 5
MAX_MESSAGE = 400
_PATTERNS = jsonschema_rs.FancyRegexOptions(backtrack_limit=100_000)
# Stands for the value in the validator's messages, so that it is quoted, cut short or left out here.
_VALUE = "\x00value\x00"

_Path = Sequence[str | int]


class ArgumentSchema:
    """Compiles on first use. Two threads that race only do the same work twice."""

    def __init__(self, schema: JsonObject) -> None:
        self._schema = schema

    @cached_property
    def root(self) -> Node:
        return Node(self._schema)

    @property
    def problem(self) -> str:
        """Why the schema cannot be used, or "" if it can."""
        return _line(self._compiled) if isinstance(self._compiled, str) else ""

    def errors(self, arguments: JsonObject, *, mask: bool = False) -> list[str]:
        """What is wrong with the arguments; nothing if they are valid. With `mask`, no value is quoted."""
        compiled = self._compiled
        if isinstance(compiled, str):
            return [_line(f"the tool cannot be called, because {compiled}")]
        validator, workload = compiled
        try:
            if not workload.can_check(arguments):
                return ["the arguments are too long or too deeply nested to check against this tool's schema"]
            found = list(islice(_miscased(self.root, arguments, ()), MAX_ERRORS))
            if not validator.is_valid(arguments):
                if workload.can_explain(arguments):
                    for error in islice(validator.iter_errors(arguments), MAX_ERRORS):
                        found += _explain(error, mask)
                found = found or ["the arguments do not fit the tool's schema, and are too large to say where"]
        except (ValueError, RecursionError):
            return ["the arguments could not be checked against the tool's schema"]
        return [_line(message) for message in dict.fromkeys(found)][:MAX_ERRORS] if found else found

    @cached_property
    def _compiled(self) -> tuple[jsonschema_rs.Validator, Workload] | str:
        try:
            validator = jsonschema_rs.validator_for(
                self._schema, offline=True, validate_formats=False, mask=_VALUE, pattern_options=_PATTERNS
            )
            return validator, Workload(self._schema)
        except ValidationError as error:
            if isinstance(error.kind, Kind.Referencing):
                return f"the schema has a reference that cannot be followed, and none is fetched: {error.message}"
            return f"the schema is not valid at {_place(error.instance_path) or 'its top'}: {_reason(error, False)}"
        except ValueError as error:
            return f"the schema cannot be used: {error}"
        except RecursionError:
            return "the schema cannot be used: its references nest too deeply"


def _miscased(node: Node, value: Json, path: _Path) -> Iterator[str]:
    """Some servers read `Path` as `path`, which would carry a value past the rules on `path`."""
    if isinstance(value, dict):
        properties = node.properties
        for key, item in value.items():
            child = properties.get(key)
            if child is None:
                child = node.others
                spellings = node.spellings.get(fold_case(key))
                if spellings and key not in spellings:
                    yield f"{_place([*path, key])} differs from {text.quote(spellings[0])} only by letter case"
            if child is not EMPTY and isinstance(item, dict | list):
                yield from _miscased(child, item, (*path, key))
    elif node.items is not EMPTY:
        for index, item in enumerate(value):
            if isinstance(item, dict | list):
                yield from _miscased(node.items, item, (*path, index))


def _explain(error: ValidationError, mask: bool) -> list[str]:
    if isinstance(error.kind, Kind.AnyOf | Kind.OneOfNotValid):
        # "Fits no branch" teaches nothing, so say what the nearest branch wanted.
        depth = len(error.instance_path)
        nearest = min(error.kind.context, key=lambda branch: _distance(branch, depth), default=[])
        if nearest and not _wrong_types(nearest, depth):
            return [message for inner in nearest[:MAX_ERRORS] for message in _explain(inner, mask)]
    return [f"{_place(error.instance_path) or 'arguments'}: {_reason(error, mask)}"]


def _distance(branch: list[ValidationError], depth: int) -> tuple[bool, int, int]:
    wrong_tags = sum(isinstance(error.kind, Kind.Constant) for error in branch)
    return bool(_wrong_types(branch, depth)), wrong_tags, len(branch)


def _wrong_types(branch: list[ValidationError], depth: int) -> list[str]:
    kinds = [error.kind for error in branch if len(error.instance_path) == depth]
    return [name for kind in kinds if isinstance(kind, Kind.Type) for name in kind.types]


def _reason(error: ValidationError, mask: bool) -> str:
    value = "the value" if mask else text.quote(error.instance, 60)
    match error.kind:
        case Kind.Enum(options):
            return f"{value} is not one of {text.quote(options, 240)}"
        case Kind.AnyOf(branches) | Kind.OneOfNotValid(branches):
            wanted = [_wrong_types(branch, len(error.instance_path)) for branch in branches]
            if wanted and all(wanted):
                return f"{value} is not of type {' or '.join(dict.fromkeys(n for names in wanted for n in names))}"
        case Kind.BacktrackLimitExceeded() | Kind.RegexEngineFailure():
            return f"{value} is too complex to check against its pattern"
    return error.message.replace(_VALUE, value, 1).replace(_VALUE, "the value")


def _place(path: _Path) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{text.shorten(step, 40)}" for step in path)
    return text.shorten("".join(steps).removeprefix("."), 120)


def _line(message: str) -> str:
    return text.shorten(text.visible(message[: MAX_MESSAGE + 1]), MAX_MESSAGE)
