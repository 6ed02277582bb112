"""Runs uvicorn on a socket that is already open."""

import os
import socket
import tempfile
from contextlib import suppress

import uvicorn
from django.conf import settings
from uvicorn.supervisors import Multiprocess


def run(listener: socket.socket, workers: int) -> None:
    config = uvicorn.Config(
        "toolcontrol.asgi:application",
        workers=workers,
        http="approvals.api.protocol:BoundedProtocol",
        lifespan="on",
        ws="none",
        log_config=None,
        # Paths hold personal links.
        access_log=False,
        server_header=False,
        proxy_headers=False,
        # A busy process can take longer than the default to answer its supervisor, which would then kill it.
        timeout_worker_healthcheck=60,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=10,
    )
    with suppress(KeyboardInterrupt):
        if workers == 1:
            uvicorn.Server(config).run([listener])
            return
        # Where the processes add up their metrics, since a scrape reaches only one of them.
        with tempfile.TemporaryDirectory(prefix="metrics-", dir=settings.DATA_DIR) as folder:
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
            Multiprocess(config, sockets=[listener]).run()
