"""Why a change was not made, in words for the person who asked for it."""

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from approvals.formats.text import shorten, visible

Place = tuple[str | int, ...]

_WORDING = {
    "missing": "is required",
    "model_type": "must be keys with values",
    "dict_type": "must be keys with values",
    "list_type": "must be a list",
    "string_type": "must be text",
    "int_type": "must be a whole number",
    "bool_type": "must be true or false",
    "too_short": "must not be empty",
    "string_too_short": "must not be empty",
}


class BadKey(ValueError):
    """Raised by the validator of a whole mapping, to point at a place within it."""

    def __init__(self, place: Place, text: str) -> None:
        super().__init__(text)
        self.place = place


class Refused(Exception):
    """A change that was not made. Its text names the cause, for the person who asked."""


class Invalid(Refused):
    """Settings with mistakes, each with the path of keys that leads to it."""

    def __init__(self, problems: list[tuple[Place, str]]) -> None:
        self.problems = problems
        super().__init__("\n".join(describe_problem(place, text) for place, text in problems))

    @classmethod
    def from_pydantic(cls, error: ValidationError) -> "Invalid":
        return cls([_problem(item) for item in error.errors(include_url=False, include_input=False)])


class Conflict(Refused):
    """What was to be changed is no longer as its changer saw it."""


def describe_problem(place: Place, text: str) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{_key(step)}" for step in place if step != "[key]")
    path = "".join(steps).lstrip(".")
    return visible(f"{path}: {text}" if path else text)


def _key(key: str) -> str:
    return shorten(key, 80) or '""'


def _problem(item: ErrorDetails) -> tuple[Place, str]:
    cause = item.get("ctx", {}).get("error")
    place = (*item["loc"], *cause.place) if isinstance(cause, BadKey) else item["loc"]
    return place, _WORDING.get(item["type"]) or _plain(item["msg"])


def _plain(message: str) -> str:
    return message.removeprefix("Value error, ").replace("Input should", "must").replace("String should", "must")
