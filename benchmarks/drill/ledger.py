"""What the drill's clients did and saw. Nothing in it comes from the database."""

from collections import Counter
from dataclasses import dataclass, field
from math import inf
from typing import Any, NamedTuple


@dataclass(slots=True)
class Answer:
    agent: str
    key: str
    tool: str
    arguments: dict[str, object]
    call_id: str
    attempt: str
    sent_at: float
    received_at: float
    # For a refused key: no id, and "deny" for the reason "key".
    id: str
    decision: str
    reason: str
    # What an allow said to run.
    allowed_arguments: object


class Reply(NamedTuple):
    """What came with an answer through the gateway."""

    answer: Answer
    node: int
    outcome: str
    result: dict[str, Any]

    @property
    def receipt(self) -> int:
        """The upstream's number for the call, or 0 if the result is the gateway's own words."""
        return int(self.result.get("structuredContent", {}).get("receipt", 0))


class Expectation(NamedTuple):
    """What a rule about the run must have said."""

    answer: Answer
    passes: bool
    # When the run's first call was sent.
    began: float


@dataclass
class Closure:
    """A time in which an agent, or one of its keys, must get no allow."""

    kind: str
    agent: str
    key: str | None
    asked_at: float
    returned_at: float
    # When the admin set about undoing it.
    until: float = inf

    def covers(self, key: str, start: float, end: float) -> bool:
        return self.key in (None, key) and self.returned_at < start and end < self.until


@dataclass
class Ballot:
    token: str
    verdict: str
    sent_at: float
    acknowledged: bool = False


@dataclass
class Ledger:
    calls: int = 0
    retries: int = 0
    # Those of the retries that went to /mcp.
    gateway_retries: int = 0
    faults: Counter[str] = field(default_factory=Counter)
    answers: list[Answer] = field(default_factory=list)
    replies: list[Reply] = field(default_factory=list)
    expectations: list[Expectation] = field(default_factory=list)
    # The outcomes and cancellations that were acknowledged, by the call's id.
    reported: dict[str, str] = field(default_factory=dict)
    cancelled: set[str] = field(default_factory=set)
    closures: list[Closure] = field(default_factory=list)
    # The token of each link that arrived by mail, with its recipient.
    links: dict[str, str] = field(default_factory=dict)
    ballots: list[Ballot] = field(default_factory=list)
    # What no fault excuses: a status that the API does not document, a process that died, work that never ended.
    surprises: list[str] = field(default_factory=list)
