"""uvicorn's HTTP, with a limit on headers. Without one, anyone who can connect can fill the server's memory."""

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MAX_HEAD = 64 * 1024

_REASON = b"The request line and headers are larger than %d KiB.\n" % (MAX_HEAD // 1024)
_REFUSAL = (
    b"HTTP/1.1 431 Request Header Fields Too Large\r\n"
    b"content-type: text/plain\r\ncontent-length: %d\r\nconnection: close\r\n\r\n%s" % (len(_REASON), _REASON)
)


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

    def on_body(self, body: bytes) -> None:
        self._room = MAX_HEAD
        super().on_body(body)
