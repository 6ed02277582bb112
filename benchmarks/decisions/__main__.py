"""Toolcontrol's decisions beside OPA's and Cerbos's, on the same policy and calls, in one run.

Toolcontrol commits each decision to PostgreSQL before it answers. The other two only append theirs to a log.
Needs TEST_POSTGRES_URL and TEST_REDIS_URL. Every answer is checked, and a wrong one ends the run.
"""

import argparse
import asyncio
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import psycopg
import uvloop

from benchmarks import volume
from benchmarks.decisions import engines
from benchmarks.decisions.engines import Engine
from benchmarks.decisions.load import Result, load
from benchmarks.decisions.workload import Workload
from tests.installation import Installation

CONNECTIONS = 64
CALLS = 50_000
# Seconds between the runs of the worker that seal and tally calls.
WORKER_PERIOD = 5


class Bench(ExitStack):
    def __init__(self, options: argparse.Namespace) -> None:
        super().__init__()
        self.options, self.requests = options, {}

    def install(self) -> Installation:
        place = self.enter_context(Installation(self.enter_context(tempfile.TemporaryDirectory())))
        place.use_postgres(os.environ["TEST_POSTGRES_URL"])
        place.use_broker(os.environ["TEST_REDIS_URL"])
        return place

    def add(self, engine: Engine, workload: Workload) -> Engine:
        self.requests[engine.name] = engine.requests(workload.calls(CALLS))
        self.measure(engine, CONNECTIONS, 3)
        return engine

    def measure(self, engine: Engine, connections: int, seconds: float | None = None) -> Result:
        result = uvloop.run(load(engine.port, self.requests[engine.name], connections, seconds or self.options.seconds))
        return checked(result, engine)

    def turn(self, engine: Engine) -> Result:
        """After a lead-in, so that the worker is busy with this engine's calls and done with the last one's."""
        self.measure(engine, CONNECTIONS, WORKER_PERIOD + 1)
        return self.measure(engine, CONNECTIONS)

    def compare(self, contenders: list[Engine]) -> None:
        """In turns, so that a slow moment of the machine is not one engine's alone."""
        rounds = [[self.turn(engine) for engine in contenders] for _ in range(self.options.rounds)]
        rates = [statistics.median(results[n].rate for results in rounds) for n in range(len(contenders))]
        print(f"\n{CONNECTIONS} connections, median of {len(rounds)} rounds")
        for n, engine in enumerate(contenders):
            p50, p99 = (statistics.median(results[n].milliseconds(q) for results in rounds) for q in (0.5, 0.99))
            each = ", ".join(f"{results[n].rate:,.0f}" for results in rounds)
            print(
                f"  {engine.name:<28}{rates[n]:>7,.0f}/s  p50 {p50:5.1f} ms  p99 {p99:5.1f} ms  "
                f"{largest_process(engine.process.pid):4.0f} MB  first/this {rates[0] / rates[n]:.2f}  ({each})"
            )

    def one_connection(self, ours: Engine, place: Installation) -> None:
        with psycopg.connect(place.env["TOOLCONTROL_DATABASE_URL"], autocommit=True) as database:
            database.execute("CREATE TABLE bare (id bigserial PRIMARY KEY, note text)")
            commits = []
            for _ in range(3000):
                started = time.perf_counter()
                database.execute("INSERT INTO bare (note) VALUES ('x')")
                commits.append(1000 * (time.perf_counter() - started))
        bare, median = statistics.median(commits), self.measure(ours, 1).milliseconds(0.5)
        print(f"\nOne connection: {median:.2f} ms, {median / bare:.1f} times a bare one-row commit ({bare:.2f} ms)")

    def while_editing(self, engine: Engine, place: Installation, workload: Workload) -> None:
        """A new agent and an edited one, applied from another process while the load runs."""
        agent = next(iter(workload.denied))
        edited = engines.agent_spec(workload, agent) | {"max_pending": 7}
        (place.folder / "edit.json").write_text(json.dumps({"agents": {agent: edited, "newcomer": {}}}))
        quiet = self.measure(engine, CONNECTIONS, 10)
        editing = place.start([*place.program, "policy", "apply", "edit.json"])
        busy = self.measure(engine, CONNECTIONS, 10)
        if editing.poll() != 0:
            sys.exit("The policy edit did not end while the load ran.")
        print(f"\nSlowest answer: {busy.milliseconds(1):.0f} ms across an edit, {quiet.milliseconds(1):.0f} ms without")

    def flood(self, ours: Engine, workload: Workload) -> None:
        flooder, *others = workload.denied
        polite, flooding = (ours.requests(workload.calls(5000, agents)) for agents in (others, [flooder]))

        async def both() -> list[Result]:
            seconds = self.options.seconds
            return await asyncio.gather(load(ours.port, polite, 8, seconds), load(ours.port, flooding, 512, seconds))

        alone = checked(uvloop.run(load(ours.port, polite, 8, self.options.seconds)), ours)
        beside, flood = uvloop.run(both())
        refused = flood.others.pop(429, 0)
        print(
            f"\nOne agent on 512 connections: {checked(flood, ours).rate:,.0f}/s answered, {refused:,} got 429."
            f"\n  The others, on 8: {checked(beside, ours).rate:,.0f}/s and p99 {beside.milliseconds(0.99):.0f} ms;"
            f" alone, {alone.rate:,.0f}/s and p99 {alone.milliseconds(0.99):.0f} ms"
        )


def checked(result: Result, engine: Engine) -> Result:
    if result.others:
        sys.exit(f"{engine.name} gave wrong answers, by HTTP status: {dict(result.others)}")
    engine.answered += len(result.latencies)
    return result


def require_recorded(place: Installation, answered: int) -> None:
    with psycopg.connect(place.env["TOOLCONTROL_DATABASE_URL"]) as database:
        (stored,) = database.execute("SELECT count(*) FROM approvals_call").fetchone()
    if stored != answered:
        sys.exit(f"{answered} decisions were answered and {stored} are recorded.")
    print(f"\nAll {answered:,} of Toolcontrol's answers are in the database.")


def largest_process(pid: int) -> float:
    sizes = subprocess.run(["ps", "-o", "rss=", "-p", str(pid), "--ppid", str(pid)], capture_output=True, check=True)
    return max(map(int, sizes.stdout.split())) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.decisions", description=__doc__)
    parser.add_argument("--opa", default=shutil.which("opa"), help="the opa program; left out if there is none")
    parser.add_argument("--cerbos", default=shutil.which("cerbos"), help="the cerbos program; likewise")
    parser.add_argument("--seconds", type=float, default=5, help="the length of one round")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--workers", type=int, default=1, help="Toolcontrol's serving processes")
    parser.add_argument("--large", action="store_true", help="add 1,000 agents, 1,000 tools and a million stored calls")
    parser.add_argument("--bare", action="store_true", help="add a server whose calls are never sealed or tallied")
    options = parser.parse_args()

    with Bench(options) as bench:
        workload, place = Workload(100, 100), bench.install()
        ours = engines.toolcontrol(place, workload, options.workers)
        print(f"Idle server: {largest_process(ours.process.pid):.0f} MB")
        place.start_celery()
        with_ids = bench.add(engines.with_call_ids(ours), workload)
        contenders = [bench.add(ours, workload), with_ids]
        for program, start in ((options.opa, engines.opa), (options.cerbos, engines.cerbos)):
            contenders += [bench.add(start(place, workload, str(Path(program).resolve())), workload)] if program else []
        if options.bare:
            bare = engines.toolcontrol(bench.install(), workload, options.workers, "Toolcontrol, with no worker")
            contenders.append(bench.add(bare, workload))
        if options.large:
            many, large_place = Workload(1000, 1000), bench.install()
            large = engines.toolcontrol(large_place, many, options.workers, "Toolcontrol, 10 times the size")
            contenders.append(bench.add(large, many))
            volume.store_calls(large_place, 1_000_000)
            large_place.start_celery()
        bench.compare(contenders)
        bench.one_connection(ours, place)
        bench.while_editing(*((large, large_place, many) if options.large else (ours, place, workload)))
        bench.flood(ours, workload)
        require_recorded(place, ours.answered + with_ids.answered)


if __name__ == "__main__":
    main()
