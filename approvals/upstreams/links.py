"""One connection to one MCP server. Results stay plain JSON, so that one odd tool cannot spoil a whole listing."""

import asyncio
import time
from collections.abc import Callable
from contextlib import AsyncExitStack
from typing import Any

import anyio
import httpx2
import mcp_types as types
from mcp.client.session import ClientSession
from mcp.shared import inbound
from mcp.shared.exceptions import ConnectionClosedError, MCPError, RequestTimeoutError
from mcp.shared.jsonrpc_dispatcher import JSONRPCDispatcher
from pydantic import ValidationError

from approvals.engine.fields import duration
from approvals.errors import Refused
from approvals.formats.codec import JsonObject
from approvals.formats.text import shorten, visible
from approvals.upstreams import transports
from approvals.upstreams.failures import NoAnswer, NotRun, TimedOut, UpstreamError
from approvals.upstreams.spec import UpstreamSpec

START_SECONDS = 30.0
PROBE_SECONDS = 5.0
HIDDEN = "[hidden]"
IDENTITY = types.Implementation(name="toolcontrol", version="1")


class _Dispatcher(JSONRPCDispatcher[Any]):
    """Tells when the server has gone, so that no call is sent into a closed pipe and then counted as unknown."""

    on_end: Callable[[], None]

    async def run(self, *arguments: Any, **options: Any) -> None:
        try:
            await super().run(*arguments, **options)
        finally:
            self.on_end()


class Link:
    """Starts to connect when it is made. It lives in a task of its own, as the SDK's task groups require."""

    def __init__(self, spec: UpstreamSpec, on_tools_changed: Callable[[], object] = bool) -> None:
        self.spec = spec
        self.credentials: list[str] = []
        self.retired = False
        # When it last answered; None after a time-out.
        self.heard_at: float | None = None
        self._on_tools_changed = on_tools_changed
        self._secrets: list[str] = []
        self._stderr = bytearray()
        self._statuses: list[int] = []
        self._failure = ""
        self._running = 0
        self._settled = asyncio.Event()
        self._life = anyio.CancelScope(deadline=anyio.current_time() + START_SECONDS)
        self.task = asyncio.create_task(self._live())

    async def connected(self) -> None:
        await self._settled.wait()
        if self._failure:
            raise NotRun(self._failure)

    @property
    def is_ready(self) -> bool:
        return self._settled.is_set() and not self.retired

    def retire(self) -> None:
        """Take no more calls, and close once those under way have ended."""
        self.retired = True
        if not self._running:
            self._life.cancel()

    async def close(self) -> None:
        self._life.cancel()
        await self.task

    async def call(self, name: str, arguments: JsonObject, schema: JsonObject) -> JsonObject:
        headers = {inbound.MCP_NAME_HEADER: inbound.encode_header_value(name)}
        if self.spec.url and self._modern and inbound.find_invalid_x_mcp_header(schema) is None:
            headers |= inbound.mcp_param_headers(inbound.x_mcp_header_map(schema), arguments)
        seconds = duration(self.spec.timeout).total_seconds()
        return await self.request("tools/call", {"name": name, "arguments": arguments}, seconds, headers)

    async def probe(self) -> bool:
        """Whether the server still answers. If it does not, the link is retired."""
        try:
            await self.request("server/discover" if self._modern else "ping", {}, PROBE_SECONDS)
        except (NotRun, NoAnswer):
            self.retire()
        except UpstreamError:
            pass
        return not self.retired

    async def request(
        self, method: str, params: JsonObject, seconds: float, modern_headers: dict[str, str] | None = None
    ) -> JsonObject:
        if self.retired:
            raise NotRun("the connection had closed")
        headers, statuses = {inbound.MCP_PROTOCOL_VERSION_HEADER: self._version}, list[int]()
        if self._modern:
            params = {**params, "_meta": self._envelope}
            headers |= {inbound.MCP_METHOD_HEADER: method, **(modern_headers or {})}
        transports.statuses.set(statuses)
        self._running += 1
        try:
            result = await self._dispatcher.send_raw_request(method, params, {"timeout": seconds, "headers": headers})
        except MCPError as error:
            failure = self._classify(error, statuses)
            self.heard_at = None if isinstance(failure, NoAnswer) else time.monotonic()
            # Servers differ in how they say that a session is gone.
            self.retired |= isinstance(failure, NotRun)
            raise failure from None
        finally:
            self._running -= 1
            if self.retired:
                self.retire()
        self.heard_at = time.monotonic()
        return result

    async def _live(self) -> None:
        failure: BaseException | None = None
        transports.statuses.set(self._statuses)
        try:
            with self._life:
                async with AsyncExitStack() as stack:
                    await self._connect(stack)
                    self._life.deadline, self.heard_at = float("inf"), time.monotonic()
                    self._settled.set()
                    await anyio.sleep_forever()
        except Exception as error:
            failure = error
        finally:
            if not self._settled.is_set():
                self._failure = self._why_not_started(failure)
            self.retired = True
            self._settled.set()

    async def _connect(self, stack: AsyncExitStack) -> None:
        spec = self.spec.resolved()
        self._secrets, self.credentials = spec.secrets(), spec.credentials()
        opening = transports.open_http(stack, spec) if spec.url else transports.open_process(stack, spec, self._stderr)
        self._dispatcher = _Dispatcher(*await opening)
        self._dispatcher.on_end = lambda: self.retire() if self._settled.is_set() else None
        session = ClientSession(dispatcher=self._dispatcher, client_info=IDENTITY, message_handler=self._notice)
        await _negotiate(await stack.enter_async_context(session))
        self._version, self._modern = str(session.protocol_version), session.discover_result is not None
        self._envelope = {
            types.PROTOCOL_VERSION_META_KEY: self._version,
            types.CLIENT_INFO_META_KEY: IDENTITY.model_dump(exclude_none=True),
            types.CLIENT_CAPABILITIES_META_KEY: {},
        }

    async def _notice(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._on_tools_changed()

    def _classify(self, error: MCPError, statuses: list[int]) -> UpstreamError:
        status = statuses[-1] if statuses else 200
        if isinstance(error, RequestTimeoutError):
            return TimedOut("it did not answer in time")
        if isinstance(cause := error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout):
            return NotRun(f"cannot connect: {self._clean(str(cause) or 'timed out')}")
        if isinstance(error, ConnectionClosedError):
            return NoAnswer("the connection closed before it answered")
        if status >= 500 or status == 202:
            return NoAnswer(f"it answered HTTP {status}")
        said = self._clean(error.error.message)
        if status >= 300 and not (self._modern and error.code == types.INVALID_PARAMS):
            return NotRun(f"it answered HTTP {status}: {said}")
        # The SDK makes these up for an answer that it could not read.
        if error.code == types.PARSE_ERROR or said.startswith(("Unexpected content type", "SSE stream")):
            return NoAnswer("its answer could not be read")
        return UpstreamError(said)

    def _why_not_started(self, error: BaseException | None) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        match error:
            case None:
                why = f"it did not start within {START_SECONDS:g} seconds"
            case ConnectionClosedError() if self.spec.command:
                why = "its process ended"
            case MCPError():
                why = str(self._classify(error, self._statuses))
            case OSError():
                why = f"cannot run {self.spec.command}: {error.strerror}"
            case Refused():
                why = str(error)
            case _:
                why = f"it does not speak MCP ({type(error).__name__})"
        last_words = self._hide(self._stderr.decode(errors="replace")).strip()[-300:]
        return visible(f"{why}; it last wrote: {' '.join(last_words.split())}" if last_words else why)

    def _clean(self, text: str) -> str:
        return shorten(self._hide(text), 2000)

    def _hide(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, HIDDEN)
        return text


async def _negotiate(session: ClientSession) -> None:
    """Speak 2026-07-28 if the server does, and else the newest version that has a handshake."""
    try:
        await session.discover()
    except (MCPError, ValidationError, RuntimeError) as error:
        if isinstance(error.__cause__, httpx2.RequestError):
            raise
        try:
            await session.initialize()
        except MCPError as refusal:
            # A server that was slow to start has taken the first question after all.
            if refusal.code != types.UNSUPPORTED_PROTOCOL_VERSION:
                raise
            await session.discover()
