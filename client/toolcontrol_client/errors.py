"""Why a tool did not run. Each message is fit to show to a model."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from toolcontrol_client.decision import Decision


class Blocked(Exception):
    """The tool did not run."""


class _Decided(Blocked):
    def __init__(self, decision: "Decision") -> None:
        super().__init__(decision)
        self.decision = decision

    def __str__(self) -> str:
        return self.decision.message


class Denied(_Decided):
    """Policy or a person said no."""


class Pending(_Decided):
    """Nobody has decided yet. The same call, made again, joins the same request."""


class Unavailable(Blocked):
    """There was no usable answer. `status` is the HTTP status, if one came."""

    def __init__(self, cause: str, status: int | None = None) -> None:
        super().__init__(cause, status)
        self.cause = cause
        self.status = status

    def __str__(self) -> str:
        return f"Toolcontrol gave no usable answer, so nothing is allowed: {self.cause}"
