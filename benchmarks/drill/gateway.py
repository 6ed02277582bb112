"""Calls through the gateway, and what the server behind it really ran."""

import json
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from benchmarks.drill import cast
from benchmarks.drill.ledger import Answer, Ledger
from benchmarks.drill.runtimes import TRY_AGAIN, Unexpected
from benchmarks.drill.wire import NoAnswer, Node


async def ship(node: Node, ledger: Ledger, agent: str, key: str, sku: str, units: int) -> None:
    """Sent once. MCP has no id by which a repeat could be known, so a client that got no answer does not repeat."""
    arguments: dict[str, object] = {"sku": sku, "units": units}
    params = {"name": f"depot__{cast.SHIP}", "arguments": arguments}
    body, sent_at = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}), time.time()
    with suppress(NoAnswer):
        status, content = await node.post("/mcp", key, body.encode())
        if status in (401, *TRY_AGAIN):
            return
        if status != 200:
            raise Unexpected(f"/mcp answered {status} to {body}: {content!r}")
        if told := json.loads(content).get("result", {}).get("_meta", {}).get("toolcontrol/call"):
            said = told["id"], told["decision"], told["reason"], arguments
            ledger.answers.append(Answer(agent, key, cast.SHIP, arguments, sku, "", sent_at, time.time(), *said))
            ledger.shipments[sku] = told.get("outcome") or told["decision"]


def judged(ledger: Ledger, ran: list[str]) -> dict[str, int]:
    return {"calls that ran": len(ran), "refused": Counter(ledger.shipments.values())["deny"]}


def misrun(ledger: Ledger, ran: list[str], calls: Iterable[Any]) -> Iterator[str]:
    shipping = (call for call in calls if call.tool_name == cast.SHIP and call.status == "allowed")
    allowed = {each["sku"] for call in shipping if (each := json.loads(call.arguments))["units"] <= cast.ASKS_ABOVE}
    times = Counter(ran)
    yield from (f"{sku} ran {count} times." for sku, count in times.items() if count > 1)
    yield from (f"{sku} ran with no allow on record." for sku in times.keys() - allowed)
    for sku, told in ledger.shipments.items():
        if told != "unknown" and times[sku] != (told == "succeeded"):
            yield f"{sku} ran {times[sku]} times, and its client was told {told}."
