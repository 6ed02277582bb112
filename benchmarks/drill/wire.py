"""Just enough HTTP for the API and /mcp. A full client would take more of the processor than the servers do."""

import asyncio
import re

_LENGTH = re.compile(rb"(?i)\r\ncontent-length: *([0-9]+)")
TIMEOUT = 60


class NoAnswer(Exception):
    pass


class Node:
    def __init__(self, port: int) -> None:
        self._port = port
        self._idle: list[tuple[asyncio.StreamReader, asyncio.StreamWriter]] = []

    async def post(self, path: str, key: str, body: bytes, more: dict[str, str] | None = None) -> tuple[int, bytes]:
        head = f"POST {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {key}\r\n"
        head += "".join(f"{name}: {value}\r\n" for name, value in (more or {}).items())
        head += f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
        writer = None
        try:
            async with asyncio.timeout(TIMEOUT):
                reader, writer = await self._connection()
                writer.write(head.encode() + body)
                headers = await reader.readuntil(b"\r\n\r\n")
                length = _LENGTH.search(headers)
                content = await reader.readexactly(int(length[1]) if length else 0)
            self._idle.append((reader, writer))
            writer = None
        except (OSError, asyncio.IncompleteReadError):
            raise NoAnswer from None
        finally:
            if writer:
                writer.close()
        return int(headers[9:12]), content

    def close(self) -> None:
        while self._idle:
            self._idle.pop()[1].close()

    async def _connection(self) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        while self._idle:
            reader, writer = self._idle.pop()
            if not (reader.at_eof() or writer.is_closing()):
                return reader, writer
            writer.close()
        return await asyncio.open_connection("127.0.0.1", self._port)
