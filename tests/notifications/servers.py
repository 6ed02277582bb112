"""Servers of the tests' own, on loopback, to send things to."""

import datetime
import ipaddress
import json
import socket
import ssl
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


class Receiver(ThreadingHTTPServer):
    """Keeps each request, and answers with the next of `statuses`, or 200."""

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Keep)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.requests, self.statuses, self.address = [], [], f"127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    @property
    def bodies(self):
        return [json.loads(request.body) for request in self.requests]


class _Keep(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.requests.append(SimpleNamespace(path=self.path, headers=dict(self.headers), body=body))
        self.send_response(self.server.statuses.pop(0) if self.server.statuses else 200)
        self.send_header("location", "/moved")
        self.end_headers()
        # As error pages do, it repeats the path, which may hold a token.
        with suppress(OSError):
            self.wfile.write(self.path.encode())

    do_GET = do_POST

    def log_message(self, *arguments):
        pass


class Tarpit:
    """Takes connections and never finishes an answer. With `drip`, it keeps sending the start of one."""

    def __init__(self, port=0, drip=b""):
        self._listener, self._closed = socket.create_server(("127.0.0.1", port)), threading.Event()
        self.port, self.connections = self._listener.getsockname()[1], 0
        threading.Thread(target=self._accept, args=[drip], daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._closed.set()
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self, drip):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._hold, args=[self._listener.accept()[0], drip], daemon=True).start()
                self.connections += 1

    def _hold(self, client, drip):
        with client, suppress(OSError):
            while not self._closed.wait(0.05):
                client.sendall(drip)


def certificate(folder, address="127.0.0.1"):
    """A server's TLS context, and the file that makes a client trust it."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=test"), datetime.timedelta(days=1)
    names = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(address))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day).add_extension(names, False)
    pem, path = serialization.Encoding.PEM, folder / "server.pem"
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(pem) + private)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    return context, path
