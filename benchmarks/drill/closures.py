"""Revocations, pauses and permission removals, each made while its agent is calling both nodes without a break."""

import asyncio
import json
import subprocess
import sys
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import count
from typing import Any

from benchmarks.drill import cast
from benchmarks.drill.ledger import Closure, Ledger
from benchmarks.drill.runtimes import Runtimes
from benchmarks.drill.servers import CannotStart
from tests.installation import ROOT

KINDS = ("revocation", "pause", "removal")
RACERS = 4
CALLS_AFTER = 3
_numbers = count()


class Admin:
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        self._process = process

    async def do(self, *change: object) -> tuple[Any, float]:
        """Its result, and when it returned."""
        assert self._process.stdin and self._process.stdout
        self._process.stdin.write(json.dumps(change).encode() + b"\n")
        if not (line := await self._process.stdout.readline()):
            raise CannotStart(f"the admin failed at {change[0]}.")
        result, returned_at = json.loads(line)
        return result, returned_at


@asynccontextmanager
async def running_admin(env: dict[str, str]) -> AsyncIterator[Admin]:
    command = sys.executable, "-m", "benchmarks.drill.admin"
    pipe = subprocess.PIPE
    process = await asyncio.create_subprocess_exec(*command, env=env, cwd=ROOT, stdin=pipe, stdout=pipe)
    try:
        yield Admin(process)
    finally:
        if process.returncode is None:
            process.kill()
        await process.wait()


async def race(kind: str, agent: str, admin: Admin, runtimes: Runtimes, ledger: Ledger) -> None:
    key, under_way, returned = runtimes.keys[agent], asyncio.Event(), asyncio.Event()
    close, reopen = {
        "revocation": (("revoke_key", key), ("create_key", agent)),
        "pause": (("pause", agent, True), ("pause", agent, False)),
        "removal": (("permit", agent, False), ("permit", agent, True)),
    }[kind]

    async def keep_calling() -> None:
        late = 0
        while late < CALLS_AFTER:
            late += returned.is_set()
            sku = f"race{next(_numbers)}"
            await runtimes.ask(agent, key, cast.READ, {"sku": sku}, sku)
            under_way.set()

    async with asyncio.TaskGroup() as racers:
        for _ in range(RACERS):
            racers.create_task(keep_calling())
        await under_way.wait()
        asked_at = time.time()
        _, returned_at = await admin.do(*close)
        closure = Closure(kind, agent, key if kind == "revocation" else None, asked_at, returned_at)
        ledger.closures.append(closure)
        returned.set()
    if closure.key:
        runtimes.keys[agent], _ = await admin.do(*reopen)
    else:
        closure.until = time.time()
        await admin.do(*reopen)
