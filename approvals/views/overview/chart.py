"""Decisions by day as stacked bars. Widths are percentages, so the chart fits any page and its text keeps its size."""

from dataclasses import dataclass
from itertools import count

from approvals.insights.tallies import DayCount

TOP, HEIGHT, STEPS = 10, 180, 4
# So that one denial among a million calls can still be seen.
THINNEST = 2
DECISIONS = ("allow", "pending", "deny")


@dataclass(frozen=True)
class Part:
    decision: str
    y: int
    height: int


@dataclass(frozen=True)
class Bar:
    counts: DayCount
    left: str
    x: str
    middle: str
    parts: list[Part]
    # Whether its date is written under it: always, only where there is room, or "".
    label: str


class Chart:
    def __init__(self, days: list[DayCount]) -> None:
        self.totals = {decision: sum(getattr(day, decision) for day in days) for decision in DECISIONS}
        self.total = sum(self.totals.values())
        self._step = _round_step(max(day.allow + day.pending + day.deny for day in days))
        self.ticks = [(n * self._step, TOP + HEIGHT - n * HEIGHT // STEPS) for n in range(STEPS + 1)]
        slot = 100 / len(days)
        self.slot, self.width = _percent(slot), _percent(slot * 0.64)
        every = -(-len(days) // 8)
        self.bars = []
        for index, day in enumerate(days):
            back = len(days) - 1 - index
            label = "always" if back % (2 * every) == every else "roomy" if back % every == 0 else ""
            left, x, middle = (_percent(slot * (index + share)) for share in (0, 0.18, 0.5))
            self.bars.append(Bar(day, left, x, middle, self._parts(day), label))

    def _parts(self, day: DayCount) -> list[Part]:
        parts, y = [], TOP + HEIGHT
        for decision in DECISIONS:
            if calls := getattr(day, decision):
                height = max(THINNEST, round(calls * HEIGHT / (self._step * STEPS)))
                y -= height
                parts.append(Part(decision, y, height))
        return parts


def _round_step(highest: int) -> int:
    steps = (int(lead * 10**power) for power in count() for lead in (1, 1.5, 2, 2.5, 3, 4, 5, 7.5))
    return next(step for step in steps if step * STEPS >= highest)


def _percent(share: float) -> str:
    return f"{share:.2f}%"
