"""Runs uvicorn on a socket that is already open."""

import socket
from contextlib import suppress

import uvicorn
from uvicorn.supervisors import Multiprocess


def run(listener: socket.socket, workers: int) -> None:
    config = uvicorn.Config(
        "toolcontrol.asgi:application",
        workers=workers,
        lifespan="on",
        ws="none",
        log_config=None,
        # Paths hold personal links.
        access_log=False,
        server_header=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=10,
    )
    with suppress(KeyboardInterrupt):
        if workers == 1:
            uvicorn.Server(config).run([listener])
        else:
            Multiprocess(config, sockets=[listener]).run()
