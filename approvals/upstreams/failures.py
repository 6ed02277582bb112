"""The ways in which an upstream gives no result. Their texts hold no secret."""

from approvals.errors import Refused


class UpstreamError(Refused):
    """The server answered with an error."""


class NotRun(UpstreamError):
    """The request never reached the server, or was turned away at its door."""


class NoAnswer(UpstreamError):
    """The request was sent, and the server may have acted on it."""


class TimedOut(NoAnswer):
    pass
