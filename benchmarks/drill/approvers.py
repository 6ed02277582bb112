"""People who read their mail and answer through its links."""

import asyncio
import re
import time
from collections import defaultdict
from collections.abc import Coroutine
from contextlib import suppress
from itertools import cycle
from typing import Any

import httpx2

from benchmarks.drill import cast
from benchmarks.drill.ledger import Ballot, Ledger
from tests.installation import Mailbox

_SKU = rf"\b(?P<sku>(?P<plan>{'|'.join(cast.PLANS)})[0-9]+)\b"
_REQUEST = re.compile(rf"{_SKU}.*?/approve/(?P<token>[^/\s]+)/", re.DOTALL)
_HIDDEN = re.compile(r'<input type="hidden" name="(\w+)" value="([^"]*)"')


class Approvers:
    def __init__(self, mailbox: Mailbox, ports: list[int], ledger: Ledger) -> None:
        self._mailbox, self._ports, self._ledger = mailbox, ports, ledger
        self._seats = {email: seat for members in cast.GROUPS.values() for seat, email in enumerate(members)}
        self._to_answer = {email: asyncio.Queue[tuple[str, str]]() for email in self._seats}
        self._told: dict[str, set[str]] = defaultdict(set)
        # By sku.
        self.everyone_told: dict[str, asyncio.Event] = defaultdict(asyncio.Event)

    def jobs(self) -> list[Coroutine[Any, Any, None]]:
        return [self._read_mail(), *map(self._answer_requests, self._seats)]

    async def _read_mail(self) -> None:
        while True:
            while self._mailbox.messages:
                message = self._mailbox.messages.pop(0)
                email = message["To"].addresses[0].addr_spec
                for request in _REQUEST.finditer(message.get_body(["plain"]).get_content()):
                    self._notice(email, *request.group("sku", "plan", "token"))
            await asyncio.sleep(0.05)

    def _notice(self, email: str, sku: str, plan: str, token: str) -> None:
        self._ledger.links[token] = email
        self._told[sku].add(email)
        if len(self._told[sku]) == len(cast.PLANS[plan]):
            self.everyone_told[sku].set()
        if verdict := cast.PLANS[plan][self._seats[email]]:
            self._to_answer[email].put_nowait((token, verdict))

    async def _answer_requests(self, email: str) -> None:
        # As a load balancer would, whichever node the link names.
        ports = cycle(self._ports)
        async with httpx2.AsyncClient(timeout=60, trust_env=False, verify=False) as browser:
            while True:
                token, verdict = await self._to_answer[email].get()
                while not await self._answer(browser, next(ports), token, verdict):
                    self._ledger.retries += 1
                    await asyncio.sleep(0.2)

    async def _answer(self, browser: httpx2.AsyncClient, port: int, token: str, verdict: str) -> bool:
        """False if it is worth another try."""
        url = f"http://127.0.0.1:{port}/approve/{token}/"
        with suppress(httpx2.TransportError):
            response = await browser.get(url)
            if response.status_code == 200 and 'name="verdict"' in response.text:
                ballot = Ballot(token, verdict, time.time())
                self._ledger.ballots.append(ballot)
                response = await browser.post(url, data=dict(_HIDDEN.findall(response.text)) | {"verdict": verdict})
                ballot.acknowledged = response.status_code == 302
            # 409 says that someone else was quicker.
            if response.status_code not in (200, 302, 409, 500, 503):
                self._ledger.surprises.append(f"A mailed link answered {response.status_code}.")
            return response.status_code < 500
        return False
