"""Serves the MCP gateway over stdio, for hosts that can only start a program. Messages pass through as written."""

import asyncio
import base64
import os
import re
import sys
import threading
from collections.abc import AsyncIterator, Coroutine, Iterator
from contextlib import suppress
from typing import Any

import httpx2

from toolcontrol_client import exact
from toolcontrol_client.connection import Connection, read_key
from toolcontrol_client.exact import Json, JsonObject

_VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
_PARSE_ERROR, _INVALID_REQUEST, _INTERNAL_ERROR = -32700, -32600, -32603
_ACCEPT = {"Accept": "application/json, text/event-stream"}


def main(url: str | None, key_file: str | None) -> None:
    try:
        connection = Connection(url, read_key(key_file), timeout=10)
    except (ValueError, OSError) as error:
        sys.exit(str(error))
    with suppress(KeyboardInterrupt):
        asyncio.run(_serve(connection))


async def _serve(connection: Connection) -> None:
    bridge = Bridge(await connection.loop_pool(), connection.url.removesuffix("/mcp") + "/mcp")
    loop, lines = asyncio.get_running_loop(), asyncio.Queue[bytes]()

    def read() -> None:
        # A reader of its own: Python cannot shut down while a thread is blocked on sys.stdin.
        with suppress(RuntimeError), os.fdopen(os.dup(0), "rb") as stdin:
            for line in stdin:
                loop.call_soon_threadsafe(lines.put_nowait, line)
            loop.call_soon_threadsafe(lines.put_nowait, b"")

    threading.Thread(target=read, daemon=True).start()
    try:
        while line := await lines.get():
            if line.strip():
                await bridge.take(line)
    finally:
        await bridge.close()


class Bridge:
    def __init__(self, http: httpx2.AsyncClient, url: str) -> None:
        self._http, self._url = http, url
        self._tasks: set[asyncio.Task[None]] = set()
        self._requests: dict[str, asyncio.Task[None]] = {}
        self._schemas: dict[str, Json] = {}
        # Only the older protocol has these: the opening request, and the headers that its answer settled.
        self._opening = b""
        self._session: dict[str, str] = {}
        self._reopening = asyncio.Lock()

    async def take(self, line: bytes) -> None:
        try:
            message = exact.loads(line)
        except ValueError as error:
            return _fail(None, _PARSE_ERROR, f"This line is not JSON: {error}.")
        if not isinstance(message, dict) or not isinstance(message.get("params") or {}, dict):
            return _fail(None, _INVALID_REQUEST, "Send one JSON-RPC message on each line.")
        method = message.get("method")
        if method == "notifications/cancelled":
            # Closing the request tells the gateway that its caller has gone, so a late approval runs nothing.
            if task := self._requests.get(repr(_params(message).get("requestId"))):
                task.cancel()
            if "mcp-session-id" in self._session:
                self._start(self._forward(line, message))
        elif method == "initialize":
            self._opening, self._session = line, {}
            await self._forward(line, message)
        elif method and "id" in message:
            key = repr(message["id"])
            self._requests[key] = self._start(self._forward(line, message))
            self._requests[key].add_done_callback(lambda _: self._requests.pop(key, None))
        else:
            await self._forward(line, message)
        return None

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        if "mcp-session-id" in self._session:
            with suppress(httpx2.HTTPError):
                await self._http.delete(self._url, headers=self._session, timeout=2)

    def _start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def _forward(self, line: bytes, message: JsonObject) -> None:
        try:
            session = self._session
            problem = await self._post(line, message)
            if problem is _SESSION_LOST:
                # The gateway turned this away unread, so sending it again cannot run anything twice.
                await self._reopen(session)
                problem = await self._post(line, message)
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            problem = f"Toolcontrol could not be reached, so nothing ran: {str(error) or 'timed out'}."
        except Exception as error:
            problem = f"The answer from Toolcontrol was lost ({type(error).__name__}). The call may have run."
        if problem:
            print(problem, file=sys.stderr)
            if "id" in message and "method" in message:
                _fail(message["id"], _INTERNAL_ERROR, problem)

    async def _post(self, line: bytes, message: JsonObject, *, quietly: bool = False) -> str:
        """Relay the gateway's answers. Returns what went wrong, if a request was left without one."""
        is_request = "id" in message and "method" in message
        # The host decides how long a request may take, and cancels it. Nothing is read while it opens a session.
        timeout = httpx2.Timeout(10, read=None if is_request and message["method"] != "initialize" else 30)
        headers = _ACCEPT | self._headers(message)
        async with self._http.stream("POST", self._url, content=line, headers=headers, timeout=timeout) as response:
            if response.status_code == 404 and "mcp-session-id" in headers:
                return _SESSION_LOST
            detail = ""
            async for text, answer in _messages(response):
                if "jsonrpc" not in answer:
                    detail = f" {answer.get('detail', '')}"
                elif "method" in answer:
                    _emit(text)
                elif is_request and (answer.get("id") == message["id"] or "error" in answer):
                    self._learn(message["method"], answer.get("result"), response)
                    if not quietly:
                        _emit(
                            text if answer.get("id") == message["id"] else exact.dumps(answer | {"id": message["id"]})
                        )
                    return ""
        if not response.is_success:
            return f"Toolcontrol answered HTTP {response.status_code}.{detail}"
        if message.get("method") == "notifications/initialized" and "mcp-session-id" in self._session:
            self._start(self._listen())
        return "Toolcontrol closed the request without an answer. The call may have run." if is_request else ""

    async def _reopen(self, lost: dict[str, str]) -> None:
        """A host keeps its bridge for days, and the gateway forgets its sessions when it restarts."""
        async with self._reopening:
            if self._session is lost:
                await self._post(self._opening, exact.loads(self._opening), quietly=True)
                opened = {"jsonrpc": "2.0", "method": "notifications/initialized"}
                await self._post(exact.dumps(opened).encode(), opened)

    async def _listen(self) -> None:
        with suppress(httpx2.HTTPError):
            timeout = httpx2.Timeout(10, read=None)
            async with self._http.stream("GET", self._url, headers=_ACCEPT | self._session, timeout=timeout) as stream:
                async for text, notice in _messages(stream):
                    if "method" in notice:
                        _emit(text)

    def _learn(self, method: str, result: Json, response: httpx2.Response) -> None:
        match method, result:
            case "initialize", {"protocolVersion": str(version)}:
                session = response.headers.get("mcp-session-id")
                self._session = {"mcp-protocol-version": version} | ({"mcp-session-id": session} if session else {})
            case "tools/list", {"tools": list(tools)}:
                self._schemas |= {tool["name"]: tool.get("inputSchema") for tool in tools}

    def _headers(self, message: JsonObject) -> dict[str, str]:
        """Since 2026-07-28 there is no session, and each request repeats parts of itself in headers."""
        params = _params(message)
        meta = params.get("_meta")
        if not isinstance(meta, dict) or _VERSION_KEY not in meta:
            return {} if message.get("method") == "initialize" else self._session
        values = {"mcp-protocol-version": meta[_VERSION_KEY], "mcp-method": message.get("method")}
        if isinstance(name := params.get("name", params.get("uri")), str):
            values |= {"mcp-name": name, **dict(_mirrored(self._schemas.get(name), params.get("arguments")))}
        return {key: _header_value(value) for key, value in values.items()}


_SESSION_LOST = "Toolcontrol no longer knows this session."


def _params(message: JsonObject) -> JsonObject:
    return message.get("params") or {}


def _mirrored(schema: Json, value: Json) -> Iterator[tuple[str, Json]]:
    """The arguments that a tool's schema asks to have in headers too."""
    match schema, value:
        case {"properties": dict(properties)}, dict():
            for key, child in properties.items():
                yield from _mirrored(child, value.get(key))
        case {"x-mcp-header": str(token)}, _ if not isinstance(value, dict | list | None):
            yield f"mcp-param-{token}", value


def _header_value(value: Json) -> str:
    text = value if isinstance(value, str) else exact.dumps(value)
    if re.fullmatch(r"[ -~]*", text) and text == text.strip() and not re.fullmatch(r"=\?base64\?.*\?=", text):
        return text
    return f"=?base64?{base64.b64encode(text.encode()).decode()}?="


async def _messages(response: httpx2.Response) -> AsyncIterator[tuple[str, JsonObject]]:
    async for text in _bodies(response):
        try:
            message = exact.loads(text)
        except ValueError:
            continue
        if isinstance(message, dict):
            yield text, message


async def _bodies(response: httpx2.Response) -> AsyncIterator[str]:
    if response.headers.get("content-type", "").startswith("text/event-stream"):
        async for event in httpx2.EventSource(response, max_event_size=None):
            yield event.data
    else:
        await response.aread()
        yield response.text


def _emit(text: str) -> None:
    # In JSON a raw line break can only be spacing.
    sys.stdout.buffer.write(text.encode().translate(None, b"\r\n") + b"\n")
    sys.stdout.buffer.flush()


def _fail(request_id: Json, code: int, text: str) -> None:
    _emit(exact.dumps({"jsonrpc": "2.0", "id": request_id, "error": {"code": code, "message": text}}))
