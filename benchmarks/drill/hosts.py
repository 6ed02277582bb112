"""Agents' hosts that call tools through /mcp. MCP has no id for a repeat, so they can only send the same call again."""

import asyncio
import json
import time
from contextlib import suppress
from itertools import count
from random import Random
from typing import Any

from benchmarks.drill import cast
from benchmarks.drill.ledger import Answer, Ledger, Reply
from benchmarks.drill.runtimes import TRY_AGAIN, Runtimes, Unexpected
from benchmarks.drill.wire import NoAnswer, Node

# This revision needs no handshake.
REVISION = "2026-07-28"
_META = {"io.modelcontextprotocol/protocolVersion": REVISION, "io.modelcontextprotocol/clientCapabilities": {}}
_HEADERS = {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": REVISION}


class Hosts:
    def __init__(self, nodes: list[Node], runtimes: Runtimes, ledger: Ledger, chance: Random) -> None:
        self._nodes, self._runtimes, self._ledger, self._chance = nodes, runtimes, ledger, chance
        self._numbers = count()

    async def call(self, agent: str, tool: str, arguments: dict[str, object]) -> None:
        """Until it is refused or has the upstream's answer. Whether a write may run again is for the gateway to say."""
        while (reply := await self._ask(agent, tool, arguments)).answer.decision != "deny" and not reply.receipt:
            await asyncio.sleep(0.1)

    async def hold(self, agent: str, sku: str, copies: int) -> None:
        """The copies wait for one approval."""
        arguments = {"sku": sku, "units": cast.ASKS_ABOVE + 1}
        await asyncio.gather(*(self.call(agent, cast.WRITE, arguments) for _ in range(copies)))

    async def abandon(self, agent: str, sku: str, everyone_told: asyncio.Event) -> None:
        """Nobody decides it. It is withdrawn in the end, or a long drill would use up the agent's `max_pending`."""
        reply = await self._ask(agent, cast.WRITE, {"sku": sku, "units": cast.ASKS_ABOVE + 1})
        await self._runtimes.withdraw(reply.answer, everyone_told)

    async def _ask(self, agent: str, tool: str, arguments: dict[str, object]) -> Reply:
        """Sends the call to one node after the other, until one gives a decision."""
        node, pause = self._chance.randrange(len(self._nodes)), 0.0
        while True:
            key, name, sent_at = self._runtimes.keys[agent], f"mcp{next(self._numbers)}", time.time()
            if result := await self._post(self._nodes[node], key, name, tool, arguments):
                about = result.pop("_meta")["toolcontrol/call"]
                # An allow does not say what it ran. The upstream's journal does.
                said = about["id"], about["decision"], about["reason"], arguments
                # Each request is an attempt of its own.
                answer = Answer(agent, key, tool, arguments, name, name, sent_at, time.time(), *said)
                self._ledger.answers.append(answer)
                self._ledger.replies.append(Reply(answer, node, about.get("outcome", ""), result))
                return self._ledger.replies[-1]
            self._ledger.retries += 1
            self._ledger.gateway_retries += 1
            await asyncio.sleep(pause)
            node, pause = (node + 1) % len(self._nodes), min(pause + 0.1, 0.5)

    async def _post(
        self, node: Node, key: str, name: str, tool: str, arguments: dict[str, object]
    ) -> dict[str, Any] | None:
        """The result, or None if it is worth another try."""
        params = {"name": f"erp__{tool}", "arguments": arguments, "_meta": _META}
        body = json.dumps({"jsonrpc": "2.0", "id": name, "method": "tools/call", "params": params}).encode()
        headers = _HEADERS | {"Mcp-Method": "tools/call", "Mcp-Name": f"erp__{tool}"}
        with suppress(NoAnswer):
            status, answer = await node.post("/mcp", key, body, headers)
            # A revoked key is soon replaced.
            if status in (401, *TRY_AGAIN):
                return None
            result: dict[str, Any] = json.loads(answer).get("result", {}) if status == 200 else {}
            if "toolcontrol/call" in result.get("_meta", {}):
                return result
            if not (result.get("isError") and result["content"][0]["text"].startswith("Not run")):
                raise Unexpected(f"/mcp answered {status} to {body!r}: {answer!r}")
        return None
