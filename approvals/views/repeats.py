"""A form that is sent twice acts once, and the repeat gets the first answer."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.db import DatabaseError, connection, transaction
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render

from approvals import clock
from approvals.views import lapses
from approvals.views.receipts import Answer, Receipt

# For how long a repeat gets the first answer. Later it is only told that the form was sent before.
ANSWER_SECONDS = 3600
# An answer that signs someone in is as good as their password and second factor.
SIGN_IN_ANSWER_SECONDS = 120


class ActOnce:
    """Comes before the session's and the messages' middleware, so that the answer it keeps has their cookies."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: Any) -> HttpResponseBase:
        if request.method != "POST":
            return self.get_response(request)
        attempt = request.attempt = _Attempt()
        with connection.execute_wrapper(attempt.watch):
            response = self.get_response(request)
        # The answer is worth more than its copy. Without one, a repeat is told to check what happened.
        with suppress(DatabaseError):
            attempt.finish(request, response)
        return response

    def process_view(self, request: Any, *view: Any) -> HttpResponseBase | None:
        # Stopping twice does no harm, and a stop that was taken for a repeat would.
        if request.method != "POST" or lapses.is_stopping(request):
            return None
        receipt = Receipt.of(request)
        response: HttpResponseBase | None = request.attempt.start(request, receipt) if receipt else None
        return response


class _Attempt:
    def __init__(self) -> None:
        self.claimed: Receipt | None = None
        self.reader = ""
        self.wrote = False
        self.first_cookies: dict[str, str] = {}

    def start(self, request: Any, receipt: Receipt) -> HttpResponse | None:
        """The answer to a repeat, or None if the view is to run."""
        self.reader = " ".join(str(getattr(request.user, name, "")) for name in ("pk", "level", "teams"))
        if receipt.claim():
            self.claimed, self.wrote = receipt, False
            return None
        first = receipt.answer()
        if first and self._may_have(request, first):
            self.first_cookies = first.cookies
            return first.response()
        if request.htmx:
            return HttpResponse(status=503)
        context = {"finished": first is not None, "back": lapses.came_from(request)}
        return render(request, "forms/sent_before.html", context, status=409)

    def watch(self, execute: Callable[..., Any], sql: str, *rest: Any) -> Any:
        """Notes a write once it is committed, which a preview's never is."""
        result = execute(sql, *rest)
        if sql.startswith(("INSERT", "UPDATE", "DELETE")):
            transaction.on_commit(lambda: setattr(self, "wrote", True))
        return result

    def finish(self, request: HttpRequest, response: HttpResponseBase) -> None:
        for cookie in self.first_cookies.values():
            response.cookies.load(cookie)
        if self.claimed is None:
            return
        if isinstance(response, HttpResponse) and self._acted(response):
            self.claimed.keep(self._answer(request, response))
        else:
            self.claimed.release()

    def _may_have(self, request: HttpRequest, first: Answer) -> bool:
        if first.text and first.reader != self.reader:
            return False
        return _credentials(request.COOKIES) in first.browsers and clock.now().timestamp() < first.expires

    def _acted(self, response: HttpResponse) -> bool:
        # A refusal writes too, to count wrong passwords. A failure may have come after the change.
        if 400 <= response.status_code < 500 or lapses.COOKIE in response.cookies:
            return False
        return self.wrote or "Location" in response

    def _answer(self, request: HttpRequest, response: HttpResponse) -> Answer:
        before = _credentials(request.COOKIES)
        after = _credentials(request.COOKIES | {name: cookie.value for name, cookie in response.cookies.items()})
        return Answer(
            status=response.status_code,
            headers=dict(response.items()),
            cookies={name: cookie.OutputString() for name, cookie in response.cookies.items()},
            text=response.text,
            browsers=[before, after],
            reader=self.reader,
            expires=clock.now().timestamp() + (ANSWER_SECONDS if before == after else SIGN_IN_ANSWER_SECONDS),
        )


def _credentials(cookies: dict[str, str]) -> str:
    return " ".join(cookies.get(name, "") for name in (settings.CSRF_COOKIE_NAME, settings.SESSION_COOKIE_NAME))
