"""Runs the drill in rounds. Each has its share of the calls, one fault in the thick of them, and a closure or two."""

import asyncio
import sys
import time
from collections.abc import Coroutine
from itertools import cycle
from random import Random
from typing import Any

from benchmarks.drill import cast, closures, faults, runs
from benchmarks.drill.approvers import Approvers
from benchmarks.drill.hosts import Hosts
from benchmarks.drill.ledger import Ledger
from benchmarks.drill.runtimes import Runtimes, Unexpected
from benchmarks.drill.servers import Servers
from benchmarks.drill.wire import Node

AT_ONCE = 48
# A round, and the wait for held calls after the last one. Mail can wait out a 20 s lease and a 30 s pause.
ROUND_WITHIN, SETTLE_WITHIN = 240, 120
SLOWEST_RATE = 50
# Calls go on through the fault in this many slices.
SLICES = 8
# Of 100 calls that are not held.
MIX = {"read": 54, "conversation": 4, "write": 19, "raced write": 1, "payments": 8, "forbidden": 10, "gateway": 4}
GATEWAY_TOOLS = [cast.READ, cast.WRITE, cast.READ, cast.WRITE, cast.FORBIDDEN]
# Of held calls. Even a short run needs several of each ending, since a closure can cut any one short.
GATEWAY_SHARE = 1 / 3
GATEWAY_PLANS = ["approve", "reject", "ignore", "agree", "differ", "approve", "reject", "ignore"]


class Conductor:
    def __init__(self, servers: Servers, calls: int, fault_count: int, seed: int) -> None:
        self._servers, self._calls, self._fault_count = servers, calls, fault_count
        self._for_calls, self._for_faults = Random(f"calls {seed}"), Random(f"faults {seed}")
        # A held call costs as much as hundreds of others, but even a short run needs some in every round.
        self._held_share = min(0.1, max(1 / 200, 8 * fault_count / calls)) / (1 - GATEWAY_SHARE)
        self._ledger = Ledger()
        self._nodes = [Node(port) for port in servers.ports]
        self._runtimes = Runtimes(self._nodes, {}, self._ledger, Random(seed))
        self._hosts = Hosts(self._nodes, self._runtimes, self._ledger, Random(f"hosts {seed}"))
        self._approvers = Approvers(servers.installation.mailbox, servers.ports, self._ledger)
        self._slots = asyncio.Semaphore(AT_ONCE)
        self._unfinished: set[asyncio.Task[None]] = set()
        self._kinds, self._plans = cycle(closures.KINDS), cycle(["approve", *cast.PLANS, "approve"])
        self._gateway_tools, self._gateway_plans = cycle(GATEWAY_TOOLS), cycle(GATEWAY_PLANS)

    async def run(self) -> Ledger:
        servers = self._servers
        await asyncio.gather(servers.database.start(), servers.broker.start(), servers.upstream.start())
        async with closures.running_admin(servers.installation.env) as admin:
            async with asyncio.timeout(ROUND_WITHIN):
                self._runtimes.keys, _ = await admin.do("install", servers.upstream_url)
            await asyncio.gather(*(service.start() for service in (*servers.nodes, *servers.workers, servers.beat)))
            people = [asyncio.create_task(self._guarded(job)) for job in self._approvers.jobs()]
            try:
                await self._rounds(admin)
                await self._settle()
            except TimeoutError:
                self._ledger.surprises.append(f"Round {self._ledger.faults.total()} did not end in time.")
            finally:
                for task in (left := [*people, *self._unfinished]):
                    task.cancel()
                await asyncio.gather(*left, return_exceptions=True)
                for node in self._nodes:
                    node.close()
        return self._ledger

    async def _rounds(self, admin: closures.Admin) -> None:
        for number, fault in zip(range(1, self._fault_count + 1), faults.shuffled(self._for_faults), strict=False):
            share, started = self._calls * number // self._fault_count - self._ledger.calls, time.monotonic()
            async with asyncio.timeout(ROUND_WITHIN + share / SLOWEST_RATE), asyncio.TaskGroup() as tasks:
                await asyncio.gather(self._send(share // 4), self._close(admin))
                # This one meets the fault.
                tasks.create_task(self._close(admin))
                await self._send(share // 4)
                self._ledger.faults[fault] += 1
                striking = tasks.create_task(faults.FAULTS[fault](self._servers, self._for_faults))
                rest = share - 2 * (share // 4)
                for left in range(SLICES, 0, -1):
                    await asyncio.gather(self._send(rest // left), asyncio.wait([striking], timeout=0.25))
                    rest -= rest // left
            print(f"{number}/{self._fault_count} {fault}, {time.monotonic() - started:.1f} s", file=sys.stderr)
            if self._find_the_dead():
                return

    async def _settle(self) -> None:
        if self._unfinished:
            await asyncio.wait(self._unfinished, timeout=SETTLE_WITHIN)
        if self._unfinished:
            self._ledger.surprises.append(f"{len(self._unfinished)} calls had no final answer {SETTLE_WITHIN} s later.")
        self._find_the_dead()

    def _find_the_dead(self) -> bool:
        dead = [f"{each.name} ended by itself: {each.last_words}" for each in self._servers.all if each.has_died]
        self._ledger.surprises += [text for text in dead if text not in self._ledger.surprises]
        return bool(dead)

    def _close(self, admin: closures.Admin) -> Coroutine[Any, Any, None]:
        agent = self._for_faults.choice(cast.AGENTS)
        return self._guarded(closures.race(next(self._kinds), agent, admin, self._runtimes, self._ledger))

    async def _send(self, count: int) -> None:
        """Returns when the last has been started. A held call gives its slot back at once."""
        for _ in range(count):
            await self._slots.acquire()
            self._ledger.calls += 1
            agent, held = self._for_calls.choice(cast.AGENTS), self._for_calls.random() < self._held_share
            task = asyncio.create_task(self._guarded(self._held_call(agent) if held else self._plain_call(agent)))
            self._unfinished.add(task)
            task.add_done_callback(self._unfinished.discard)
            if held:
                self._slots.release()
            else:
                task.add_done_callback(lambda _: self._slots.release())

    def _plain_call(self, agent: str) -> Coroutine[Any, Any, None]:
        chance, sku = self._for_calls, f"plain{self._ledger.calls}"
        [kind] = chance.choices(list(MIX), list(MIX.values()))
        outcome = chance.choice(["succeeded", "failed"])
        match kind:
            case "write" | "raced write":
                return self._runtimes.write(agent, sku, 1 if kind == "write" else 2, outcome)
            case "payments":
                amounts = [chance.randint(1, 9) for _ in range(3)]
                return self._runtimes.pay(chance.choice(cast.PAYERS), sku, amounts, outcome)
            case "conversation":
                return runs.converse(self._runtimes, self._ledger, agent, sku, tainted=chance.random() < 0.5)
            case "gateway":
                # A write whose answer is lost may be held when it is repeated, so its sku needs a plan too.
                sku = f"{chance.choice(['approve', 'reject'])}{self._ledger.calls}"
                return self._hosts.call(agent, next(self._gateway_tools), {"sku": sku, "units": 1})
            case _:
                return self._runtimes.read(agent, sku, cast.FORBIDDEN if kind == "forbidden" else cast.READ)

    def _held_call(self, agent: str) -> Coroutine[Any, Any, None]:
        if self._for_calls.random() < GATEWAY_SHARE:
            return self._held_gateway_call(agent)
        plan = next(self._plans)
        sku = f"{plan}{self._ledger.calls}"
        if plan == "ignore":
            return self._runtimes.abandon(agent, sku, self._approvers.everyone_told[sku])
        # A second copy of the runtime sends the same id, and a model that retries sends a new one.
        return self._runtimes.hold(agent, sku, [sku, sku, f"{sku}-again"][: self._for_calls.randint(1, 3)])

    def _held_gateway_call(self, agent: str) -> Coroutine[Any, Any, None]:
        plan = next(self._gateway_plans)
        sku = f"{plan}{self._ledger.calls}"
        if plan == "ignore":
            return self._hosts.abandon(agent, sku, self._approvers.everyone_told[sku])
        return self._hosts.hold(agent, sku, copies=1 if plan == "reject" else 2)

    async def _guarded(self, job: Coroutine[Any, Any, None]) -> None:
        try:
            await job
        except* Exception as failures:
            self._ledger.surprises += [str(e) if isinstance(e, Unexpected) else repr(e) for e in failures.exceptions]
