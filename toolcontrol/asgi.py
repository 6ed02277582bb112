"""The server's entry point: the runtime API and the MCP gateway first, then Django for everything else."""

import asyncio
import ctypes
import gc
import os
import platform
import signal
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from django.core.asgi import get_asgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "toolcontrol.settings")
pages: Any = get_asgi_application()

from django.conf import settings  # noqa: E402

from approvals.api.bodies import Bodies  # noqa: E402
from approvals.api.http import HttpError, Receive, Request, Scope, Send, respond_with_problem  # noqa: E402
from approvals.api.runtime.handler import serve_api  # noqa: E402
from approvals.gateway.endpoint import Gateway  # noqa: E402
from approvals.operations import probes  # noqa: E402
from approvals.serving.decider import Decider  # noqa: E402
from approvals.upstreams import stopping  # noqa: E402
from toolcontrol.backends.sqlite.base import checkpoint  # noqa: E402
from toolcontrol.celery import start_embedded  # noqa: E402


class Application:
    decider: Decider
    gateway: Gateway

    def __init__(self, *, with_worker: bool) -> None:
        self._with_worker = with_worker
        self._bodies = Bodies()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._run(receive, send)
        elif scope["path"].startswith("/api/") and not scope["path"].startswith("/api/admin/v1/"):
            await self._bodies.serve(partial(serve_api, self.decider), scope, receive, send)
        elif scope["path"] in ("/mcp", "/mcp/"):
            await self._bodies.serve(self.gateway, scope, receive, send)
        elif scope["path"] in probes.PATHS:
            await probes.serve_probe(self.decider, scope, receive, send)
        else:
            await self._bodies.serve(_serve_page, scope, receive, send, page=True)

    async def _run(self, receive: Receive, send: Send) -> None:
        await receive()
        self.decider = Decider()
        self.gateway = Gateway(self.decider)
        stop_worker = await asyncio.to_thread(start_embedded) if self._with_worker else None
        if threading.current_thread() is threading.main_thread():
            _on_stop_signal(self.decider.waiters.release_all)
            _on_stop_signal(stopping.begin)
            # What is loaded by now lives as long as the process, and scanning it again and again shows in the p99.
            gc.freeze()
            gc.set_threshold(20_000)
            _return_large_blocks()
        watching = asyncio.create_task(probes.watch_sweeps())
        await send({"type": "lifespan.startup.complete"})
        await receive()
        watching.cancel()
        try:
            if stop_worker:
                await asyncio.to_thread(stop_worker)
            await self.gateway.close()
            await self.decider.close()
        finally:
            # uvicorn ends the process by raising its signal again, so nothing runs at exit.
            checkpoint()
        await send({"type": "lifespan.shutdown.complete"})


async def _serve_page(scope: Scope, receive: Receive, send: Send) -> None:
    """Django spools a whole body to disk before it looks at its size, or at who sent it."""
    limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    size, declared = 0, int(Request(scope, receive).header(b"content-length") or 0)
    received, answering = False, asyncio.Event()

    async def answer(message: Any) -> None:
        answering.set()
        await send(message)

    async def bounded() -> Any:
        nonlocal size, received
        message = await receive()
        if received and scope["method"] == "POST":
            # A second press hangs up on the first. Django would drop the first's answer, which the second needs.
            await answering.wait()
        received = not message.get("more_body")
        size += len(message.get("body", b""))
        if max(size, declared) <= limit:
            return message
        await respond_with_problem(send, HttpError(413, f"The body is larger than {limit // 2**20} MiB."))
        return {"type": "http.disconnect"}

    try:
        await pages(scope, bounded, answer)
    except OSError:
        # Django handles all other errors itself. This one comes from spooling.
        if answering.is_set():
            raise
        await respond_with_problem(send, HttpError(503, "The server's disk is full or failing. Nothing was saved."))


def _return_large_blocks() -> None:
    """Left alone, glibc keeps the memory of large bodies for later, apart for each thread."""
    if platform.libc_ver()[0] == "glibc":
        mmap_threshold = -3
        ctypes.CDLL(None).mallopt(mmap_threshold, 2**20)


def _on_stop_signal(callback: Callable[[], None]) -> None:
    """uvicorn lets open requests end before it tells the application to stop, and a waiter's can last minutes."""
    loop = asyncio.get_running_loop()
    previous: dict[int, Any] = {}

    def handle(number: int, frame: Any) -> None:
        loop.call_soon_threadsafe(callback)
        previous[number](number, frame)

    previous |= {number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM)}


application = Application(with_worker=not settings.BROKER_URL)
