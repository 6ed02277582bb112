"""Agents' runtimes that do as docs/api.md says: they name their calls, and repeat whatever got no answer."""

import asyncio
import json
import secrets
import sys
import time
from contextlib import suppress
from random import Random
from typing import Any

from benchmarks.drill import cast
from benchmarks.drill.ledger import Answer, Ledger
from benchmarks.drill.wire import NoAnswer, Node

TRY_AGAIN = (429, 503)
WAIT = 20


class Runtimes:
    def __init__(self, nodes: list[Node], keys: dict[str, str], ledger: Ledger, chance: Random) -> None:
        self.keys, self._nodes, self._ledger, self._chance = keys, nodes, ledger, chance

    async def read(self, agent: str, sku: str, tool: str = cast.READ) -> None:
        await self.decision(agent, tool, {"sku": sku}, sku)

    async def write(self, agent: str, sku: str, copies: int, outcome: str) -> None:
        """Copies of a runtime share the call's id but not their attempts, and at most one of them may run it."""
        arguments = {"sku": sku, "units": 1}
        await asyncio.gather(*(self._execute(agent, cast.WRITE, arguments, sku, outcome) for _ in range(copies)))

    async def pay(self, agent: str, sku: str, amounts: list[int], outcome: str) -> None:
        """The payments race each other, on both nodes, for what is left of the agent's limit."""
        payments = {
            f"{sku}-{n}": {"sku": f"{sku}-{n}", "units": units, "supplier": f"s{units % 2}"}
            for n, units in enumerate(amounts)
        }
        await asyncio.gather(*(self._execute(agent, cast.PAY, each, name, outcome) for name, each in payments.items()))

    async def hold(self, agent: str, sku: str, call_ids: list[str]) -> None:
        """One claimant waits under each id."""
        arguments = {"sku": sku, "units": cast.ASKS_ABOVE + 1}
        await asyncio.gather(*(self._execute(agent, cast.WRITE, arguments, name, "succeeded") for name in call_ids))

    async def abandon(self, agent: str, sku: str, everyone_told: asyncio.Event) -> None:
        """Asks once and never again, so that only the server's own persistence gets the mail out."""
        held = await self.decision(agent, cast.WRITE, {"sku": sku, "units": cast.ASKS_ABOVE + 1}, sku)
        await self.withdraw(held, everyone_told)

    async def withdraw(self, held: Answer, everyone_told: asyncio.Event) -> None:
        if held.decision == "pending":
            await everyone_told.wait()
            await self._tell(held.agent, f"decisions/{held.id}/cancel", {})
            self._ledger.cancelled.add(held.id)

    async def ask(
        self,
        agent: str,
        key: str,
        tool: str,
        arguments: dict[str, object],
        call_id: str,
        attempt: str = "",
        run: str = "",
    ) -> Answer:
        body = {"tool": f"erp__{tool}", "arguments": arguments, "call_id": call_id, "wait": WAIT if attempt else 0}
        sent_at, got = await self._post("decisions", key, body | {"attempt": attempt or None, "run": run or None})
        got = got or {"id": "", "decision": "deny", "reason": "key"}
        # The ledger can hold millions of answers, so it keeps one copy of what is equal.
        allowed = arguments if got.get("arguments") == arguments else got.get("arguments")
        said = got["id"], sys.intern(got["decision"]), sys.intern(got["reason"]), allowed
        self._ledger.answers.append(Answer(agent, key, tool, arguments, call_id, attempt, sent_at, time.time(), *said))
        return self._ledger.answers[-1]

    async def _execute(self, agent: str, tool: str, arguments: dict[str, object], call_id: str, outcome: str) -> None:
        attempt = secrets.token_hex(8)
        while (answer := await self.decision(agent, tool, arguments, call_id, attempt)).decision == "pending":
            pass
        if answer.decision == "allow":
            await self.report(agent, answer, outcome)

    async def report(self, agent: str, answer: Answer, outcome: str, result: object = None) -> None:
        await self._tell(agent, f"decisions/{answer.id}/outcome", {"status": outcome, "result": result})
        self._ledger.reported[answer.id] = outcome

    async def decision(
        self, agent: str, tool: str, arguments: dict[str, object], call_id: str, attempt: str = "", run: str = ""
    ) -> Answer:
        while not (answer := await self.ask(agent, self.keys[agent], tool, arguments, call_id, attempt, run)).id:
            await asyncio.sleep(0.1)
        return answer

    async def _tell(self, agent: str, path: str, body: dict[str, Any]) -> None:
        while not (await self._post(path, self.keys[agent], body))[1]:
            await asyncio.sleep(0.1)

    async def _post(self, path: str, key: str, body: dict[str, Any]) -> tuple[float, dict[str, Any] | None]:
        """When the request that got an answer was sent, and that answer, or None if the key was refused."""
        content, node, pause = json.dumps(body).encode(), self._chance.randrange(len(self._nodes)), 0.0
        while True:
            sent_at = time.time()
            with suppress(NoAnswer):
                status, answer = await self._nodes[node].post(f"/api/v1/{path}", key, content)
                if status in (200, 401):
                    return sent_at, json.loads(answer) if status == 200 else None
                if status not in TRY_AGAIN:
                    raise Unexpected(f"{path} answered {status} to {content!r}: {answer!r}")
            self._ledger.retries += 1
            await asyncio.sleep(pause)
            node, pause = (node + 1) % len(self._nodes), min(pause + 0.1, 0.5)


class Unexpected(Exception):
    pass
