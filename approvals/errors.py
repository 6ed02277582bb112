"""Why a change was not made, in words for the person who asked for it."""

from pydantic import ValidationError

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
    "extra_forbidden": "is not a known key",
    "string_pattern_mismatch": "must not hold a NUL character",
}


class Refused(Exception):
    """A change that was not made. Its text names the cause, for the person who asked."""


class Invalid(Refused):
    """Settings with mistakes, each with the path of keys that leads to it."""

    def __init__(self, problems: list[tuple[Place, str]]) -> None:
        self.problems = problems
        super().__init__("\n".join(describe_problem(place, text) for place, text in problems))

    @classmethod
    def from_pydantic(cls, error: ValidationError) -> "Invalid":
        found = error.errors(include_url=False, include_input=False)
        return cls([(item["loc"], _WORDING.get(item["type"]) or _plain(item["msg"])) for item in found])


class Conflict(Refused):
    """What was to be changed is no longer as its changer saw it."""


def describe_problem(place: Place, text: str) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{shorten(step, 80)}" for step in place if step != "[key]")
    path = "".join(steps).lstrip(".")
    return visible(f"{path}: {text}" if path else text)


def _plain(message: str) -> str:
    return message.removeprefix("Value error, ").replace("Input should", "must").replace("String should", "must")
