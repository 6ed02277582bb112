"""A TCP proxy, so that a test can take a shared database away from its own servers only."""

import select
import socket
import threading
from contextlib import suppress


class Proxy:
    def __init__(self, host, port):
        self._target, self._clients, self.up = (host, port), set(), True
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        self.up = False
        for client in list(self._clients):
            with suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)

    def close(self):
        self.cut()
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._relay, args=[self._listener.accept()[0]], daemon=True).start()

    def _relay(self, client):
        self._clients.add(client)
        with suppress(OSError), client, socket.create_connection(self._target) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while self.up:
                end = select.select([client, server], [], [])[0][0]
                if not (data := end.recv(65536)):
                    break
                (server if end is client else client).sendall(data)
        self._clients.discard(client)
