"""Times the work that reads recorded calls in bulk, each as a ratio to reading the same rows and doing nothing.

    python -m benchmarks.replay [--calls 100000]

It makes a SQLite database in a temporary folder. The calls are judged by the real engine and inserted in bulk.
"""

import argparse
import copy
import random
import sys
import time
import tracemalloc
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from benchmarks.scratch import scratch_installation

SCHEMA = {"type": "object", "properties": {"sku": {"type": "string"}, "units": {"type": "integer"}}}
RULE = {"argument": "units", "max": 100, "otherwise": "deny"}
POLICY: dict[str, Any] = {
    "version": 1,
    "sources": {
        "erp": {"definitions": [{"name": "reserve", "inputSchema": SCHEMA}], "tools": {"reserve": {"actions": "write"}}}
    },
    "agents": {"sales": {"permissions": [{"source": "erp", "write": "allow", "rules": [RULE]}]}},
}


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def peak_megabytes(work: Callable[[], Any]) -> float:
    tracemalloc.start()
    work()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 2**20


def measure(count: int) -> None:
    from approvals import clock
    from approvals.access.actors import Actor
    from approvals.audit import sealing, verifying
    from approvals.calls.caller import identify
    from approvals.calls.cases import Case, Question
    from approvals.calls.store import call_row
    from approvals.engine.facts import NO_HISTORY
    from approvals.engine.verdicts import ToolCall
    from approvals.formats import codec
    from approvals.insights import replaying, tallies
    from approvals.models import Call
    from approvals.policy import applying, files, keys, snapshot

    actor = Actor.command_line("benchmark")

    def apply(document: dict[str, Any], dry_run: bool) -> Any:
        file = files.read_policy("policy.json", codec.encode(document))
        return applying.apply(actor, [file], dry_run=dry_run).after

    apply(POLICY, dry_run=False)
    keys.create_key(actor, "sales")
    current, now, chance = snapshot.current(), clock.now(), random.Random(1)
    caller = identify(current, *current.credentials)
    units = [chance.randint(1, 120) for _ in range(count)]

    def call(n: int) -> Call:
        case = Case(current, Question(caller, ToolCall("reserve", {"sku": f"A-{n}", "units": units[n]})))
        verdict = case.conclude(NO_HISTORY)
        return Call(**call_row(case, verdict, verdict, now - timedelta(seconds=count - n)))

    for start in range(0, count, 5000):
        Call.objects.bulk_create(map(call, range(start, min(count, start + 5000))))

    tighter = copy.deepcopy(POLICY)
    entry = tighter["agents"]["sales"]["permissions"][0]
    entry["rules"][0]["max"] = 80
    with_rule = apply(tighter, dry_run=True)
    entry["limits"] = [{"sum": "units", "max": 80_000, "per": "1h", "otherwise": "deny"}]
    with_limit = apply(tighter, dry_run=True)

    base, _ = timed(lambda: sum(1 for _ in Call.objects.values_list().iterator(2000)))
    jobs: dict[str, Callable[[], Any]] = {
        "replay, a rule": lambda: replaying.replay(current.policy, with_rule),
        "replay, a rule and a limit": lambda: replaying.replay(current.policy, with_limit),
        "tally": tallies.catch_up,
        "seal": sealing.seal_pending,
        "verify": verifying.verify,
    }
    print(f"{count:,} calls; reading them takes {base:.2f} s")
    results = {}
    for name, job in jobs.items():
        seconds, results[name] = timed(job)
        print(f"{name:28}{seconds:7.2f} s{count / seconds:10,.0f} calls/s{seconds / base:6.1f} x reading")
    if results["replay, a rule"].changed != sum(80 < n <= 100 for n in units) or not results["verify"].ok:
        sys.exit("The results are wrong.")
    for share in (10, 1):
        since = now - timedelta(seconds=count // share)
        peak = peak_megabytes(lambda since=since: replaying.replay(current.policy, with_limit, since))
        print(f"replay's peak memory over {count // share:,} calls: {peak:.1f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--calls", type=int, default=100_000)
    count = parser.parse_args().calls
    with scratch_installation():
        measure(count)


if __name__ == "__main__":
    main()
