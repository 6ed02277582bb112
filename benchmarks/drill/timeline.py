"""Finds the closures that bear on a call without trying them all, which would take calls times faults."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from operator import attrgetter

from benchmarks.drill.ledger import Closure

_BEGINNING = attrgetter("asked_at")


class Timeline:
    def __init__(self, closures: list[Closure]) -> None:
        """They were made one after another, so their ends are in order too."""
        self._revocations = {closure.key: closure for closure in closures if closure.key}
        self._by_agent: dict[str, list[Closure]] = defaultdict(list)
        for closure in closures:
            self._by_agent[closure.agent].append(closure)

    def during(self, agent: str, start: float, end: float) -> list[Closure]:
        """Those that the admin was making, or had yet to undo, at some time from `start` to `end`."""
        closures = self._by_agent[agent]
        return closures[bisect_left(closures, start, key=_end) : bisect_right(closures, end, key=_BEGINNING)]

    def covering(self, agent: str, key: str, start: float, end: float) -> list[Closure]:
        closures = [closure for closure in self.during(agent, start, end) if not closure.key]
        if key in self._revocations:
            closures.append(self._revocations[key])
        return [closure for closure in closures if closure.covers(key, start, end)]


def _end(closure: Closure) -> float:
    # A revocation is never undone, but once made it bears only on its own key.
    return closure.returned_at if closure.key else closure.until
