"""uvicorn's HTTP, with a limit on headers, without which anyone could fill the memory, and one packet an answer."""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MAX_HEAD = 64 * 1024

_REASON = b"The request line and headers are larger than %d KiB.\n" % (MAX_HEAD // 1024)
_REFUSAL = (
    b"HTTP/1.1 431 Request Header Fields Too Large\r\n"
    b"content-type: text/plain\r\ncontent-length: %d\r\nconnection: close\r\n\r\n%s" % (len(_REASON), _REASON)
)


class _OnePacket:
    """Holds the head of a 200 back for its body. Sending them apart costs a tenth of a decision's time."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport, self._head, self._started = transport, b"", False

    def write(self, data: bytes) -> None:
        if not self._started and data.startswith(b"HTTP/1.1 200"):
            self._head = data
        else:
            self._transport.write(self._head + data)
            self._head = b""
        self._started = True

    def __getattr__(self, name: str) -> object:
        return getattr(self._transport, name)


class BoundedProtocol(HttpToolsProtocol):
    # What the parser may still take before it must have finished the headers or produced some body.
    _room = MAX_HEAD

    def data_received(self, data: bytes) -> None:
        while data and not self.transport.is_closing():
            if not self._room:
                self.transport.write(_REFUSAL)
                self.transport.close()
                return
            piece, data = data[: self._room], data[self._room :]
            self._room -= len(piece)
            super().data_received(piece)

    def on_headers_complete(self) -> None:
        self._room = MAX_HEAD
        super().on_headers_complete()
        # Only where a body is sure to follow at once.
        if self.scope["method"] == "POST" and self.scope["path"].startswith("/api/"):
            self.cycle.transport = _OnePacket(self.transport)  # type: ignore[assignment]

    def on_body(self, body: bytes) -> None:
        self._room = MAX_HEAD
        super().on_body(body)
