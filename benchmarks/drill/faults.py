"""What goes wrong. Each fault returns once what it stopped has started again."""

import asyncio
import signal
from collections.abc import Callable, Coroutine, Iterator
from random import Random

from benchmarks.drill.servers import Servers, Service

Fault = Callable[[Servers, Random], Coroutine[None, None, None]]


async def _restart(services: list[Service], number: int = signal.SIGKILL, *, down_for: float = 0) -> None:
    await asyncio.gather(*(service.stop(number) for service in services))
    await asyncio.sleep(down_for)
    await asyncio.gather(*(service.start() for service in services))


async def _empty_broker(servers: Servers, chance: Random) -> None:
    # A queue is empty most of the time, so once would seldom lose a message.
    for _ in range(20):
        await asyncio.to_thread(servers.empty_broker)
        await asyncio.sleep(0.05)


async def _stop_mail(servers: Servers, chance: Random) -> None:
    await asyncio.to_thread(servers.installation.mailbox.stop)
    await asyncio.sleep(3)
    await asyncio.to_thread(servers.installation.mailbox.start)


FAULTS: dict[str, Fault] = {
    "web node killed": lambda servers, chance: _restart([chance.choice(servers.nodes)]),
    "worker killed": lambda servers, chance: _restart([chance.choice(servers.workers)]),
    "beat killed": lambda servers, chance: _restart([servers.beat]),
    # PostgreSQL's fast and immediate shutdown modes. The second recovers as it does from a crash.
    "database restarted": lambda servers, chance: _restart([servers.database], signal.SIGINT),
    "database crashed": lambda servers, chance: _restart([servers.database], signal.SIGQUIT),
    "broker emptied": _empty_broker,
    "broker stopped": lambda servers, chance: _restart([servers.broker], down_for=chance.uniform(1, 3)),
    "mail server stopped": _stop_mail,
    "all but the database killed": lambda servers, chance: _restart(
        [*servers.nodes, *servers.workers, servers.beat, servers.broker]
    ),
}


def shuffled(chance: Random) -> Iterator[str]:
    """Every kind comes once before any comes again."""
    while True:
        yield from chance.sample(list(FAULTS), len(FAULTS))
