"""Conversations whose steps land on both nodes, and what the rules about a run must have said to each."""

import asyncio
import time
from collections.abc import Iterator

from benchmarks.drill import cast
from benchmarks.drill.ledger import Expectation, Ledger
from benchmarks.drill.runtimes import Runtimes
from benchmarks.drill.timeline import Timeline

TOTAL = 80


async def converse(runtimes: Runtimes, ledger: Ledger, agent: str, run: str, *, tainted: bool) -> None:
    began = time.time()

    async def expect(name: str, tool: str, units: int, *, passes: bool) -> None:
        answer = await runtimes.decision(agent, tool, {"sku": run, "units": units}, f"{run}-{name}", run=run)
        ledger.expectations.append(Expectation(answer, passes, began))

    # The ticket is never reported: its allow alone taints the run.
    if tainted and (await runtimes.decision(agent, cast.TICKET, {}, f"{run}-ticket", run=run)).decision != "allow":
        return
    await asyncio.gather(*(expect(f"mail-{n}", cast.MAIL, n, passes=not tainted) for n in range(2)))
    looked = await runtimes.decision(agent, cast.READ, {"sku": run}, f"{run}-look", run=run)
    if looked.decision == "allow":
        await runtimes.report(agent, looked, "succeeded", {"total": TOTAL})
        await asyncio.gather(*(expect(f"refund-{n}", cast.REFUND, n, passes=n <= TOTAL) for n in (TOTAL, TOTAL + 1)))


def judged(ledger: Ledger) -> dict[str, int]:
    said = [(each.answer.tool, each.answer.reason) for each in ledger.expectations]
    return {
        "mails refused in tainted runs": said.count((cast.MAIL, "rule_failed")),
        "allowed in clean ones": said.count((cast.MAIL, "permitted")),
        "refunds allowed by a lookup": said.count((cast.REFUND, "permitted")),
    }


def misjudged(ledger: Ledger) -> Iterator[str]:
    timeline = Timeline(ledger.closures)
    for answer, passes, began in ledger.expectations:
        # Removing an agent's permissions makes it forget its lookups.
        disturbed = bool(timeline.during(answer.agent, began, answer.received_at))
        if not passes and answer.decision == "allow":
            yield f"{answer.call_id} was allowed, against what its run had done."
        elif passes and answer.reason == "rule_failed" and not (disturbed and answer.tool == cast.REFUND):
            yield f"{answer.call_id} was refused, although its run had done what the rule asks."
