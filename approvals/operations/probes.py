"""What a load balancer and a monitor ask: /healthz, /readyz and /metrics."""

import asyncio
import hmac

from django.conf import settings

from approvals.api.handler import as_http_error
from approvals.api.http import HttpError, Receive, Request, Scope, Send, respond, respond_with_problem
from approvals.calls import metrics
from approvals.calls.desk import Desk
from approvals.calls.threads import in_thread
from approvals.formats.credentials import token_digest

PATHS = ("/healthz", "/readyz", "/metrics")
READY_WITHIN = 3


async def serve_probe(desk: Desk, scope: Scope, receive: Receive, send: Send) -> None:
    try:
        if scope["path"] == "/metrics":
            _require_token(Request(scope, receive))
            return await respond(send, 200, await in_thread(metrics.exposition), b"text/plain; version=0.0.4")
        if scope["path"] == "/readyz":
            await _require_ready(desk)
    except Exception as error:
        return await respond_with_problem(send, as_http_error(error))
    return await respond(send, 200, b'{"status":"ok"}')


def _require_token(request: Request) -> None:
    if not settings.METRICS_TOKEN:
        raise HttpError(404, "Metrics are off. Set TOOLCONTROL_METRICS_TOKEN.")
    if not hmac.compare_digest(request.key_digest(), token_digest(settings.METRICS_TOKEN)):
        raise HttpError(401, "Send the metrics token as a bearer token.", ((b"www-authenticate", b"Bearer"),))


async def _require_ready(desk: Desk) -> None:
    """Deciding needs the database and nothing else, so a broker that is down takes no node out of service."""
    if desk.waiters.stopping:
        raise HttpError(503, "This process is stopping.")
    try:
        async with asyncio.timeout(READY_WITHIN):
            await desk.current()
    except TimeoutError:
        raise HttpError(503, "The database does not answer.") from None
