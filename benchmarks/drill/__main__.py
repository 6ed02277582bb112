"""Breaks a two-node installation under load, then compares what its clients saw with its database.

    python -m benchmarks.drill [--calls N] [--faults N] [--seed N]

It starts its own PostgreSQL, Redis, mail server and MCP server on loopback, and touches no others.
It exits 1 if a check fails.
"""

import argparse
import resource
import signal
import sys
import time
from contextlib import ExitStack

import uvloop

from benchmarks.drill import checks
from benchmarks.drill.conductor import Conductor
from benchmarks.drill.servers import CannotStart, Servers

SHOWN = 5
FILES = 8192


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.drill", description=__doc__.splitlines()[0])
    parser.add_argument("--calls", type=_positive, default=100_000, help="Not counting retries and racing calls.")
    parser.add_argument("--faults", type=_positive, default=50)
    parser.add_argument("--seed", type=int, default=1, help="Picks the calls and the faults. Timing still varies.")
    options, started = parser.parse_args(), time.monotonic()
    # A shell starts background jobs with SIGINT ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: signal.raise_signal(signal.SIGINT))
    # Each waiter has a socket, and while mail is delayed they can pass the usual 1,024. The nodes inherit this.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < FILES:
        resource.setrlimit(resource.RLIMIT_NOFILE, (FILES if hard < 0 else min(FILES, hard), hard))
    try:
        with ExitStack() as stack:
            servers = Servers(stack)
            ledger = uvloop.run(Conductor(servers, options.calls, options.faults, options.seed).run())
            findings = checks.run(ledger, servers)
    except CannotStart as error:
        sys.exit(f"The drill could not run: {error}")
    except KeyboardInterrupt:
        sys.exit("Interrupted. The drill's servers are stopped and its files removed.")

    print(f"{ledger.calls:,} calls and {ledger.faults.total()} faults in {time.monotonic() - started:.0f} s.")
    print(f"Faults: {', '.join(f'{name} ({count})' for name, count in sorted(ledger.faults.items()))}.")
    print(f"Requests that got no answer and were sent again: {ledger.retries:,}.")
    for finding in findings:
        print(f"{'ok  ' if finding.passed else 'FAIL'}  {finding.claim}: {finding.summary}")
        for breach in finding.breaches[:SHOWN]:
            print(f"        {breach}")
    return 0 if all(finding.passed for finding in findings) else 1


def _positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


if __name__ == "__main__":
    sys.exit(main())
