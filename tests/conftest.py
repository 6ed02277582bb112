import asyncio
import os
import shutil
import socket
import threading
import time
from contextlib import ExitStack

import pytest
import uvicorn
from django.test import Client
from hypothesis import settings as hypothesis_settings
from playwright.sync_api import expect, sync_playwright

from approvals import clock
from approvals.engine.fields import duration
from approvals.models import PolicyState
from tests import needs
from tests.company import Company
from tests.installation import Installation, eventually

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")
expect.set_options(timeout=20_000)


@pytest.fixture(scope="session")
def server(django_db_setup):
    """The URL of the real server, on a thread of this process. It has no worker: call `company.work()`."""
    from toolcontrol.asgi import Application

    listener = socket.create_server(("127.0.0.1", 0))
    config = uvicorn.Config(Application(with_worker=False), lifespan="on", log_config=None, timeout_graceful_shutdown=2)
    running = uvicorn.Server(config)
    thread = threading.Thread(target=running.run, args=([listener],), daemon=True)
    thread.start()
    eventually(lambda: running.started)
    yield f"http://127.0.0.1:{listener.getsockname()[1]}"
    running.should_exit = True
    thread.join(30)


@pytest.fixture
def empty(transactional_db, server, settings):
    """A fresh install behind the live server. Gives its URL."""
    settings.BASE_URL = server
    PolicyState.objects.update_or_create(pk=1, defaults={"revision": time.time_ns() // 1000})
    return server


@pytest.fixture
def company(empty):
    company = Company(empty)
    yield company
    for runtime in company.runtimes:
        runtime.http.close()


@pytest.fixture
def later():
    """`later("11m")` moves the clock on, for the rest of the test."""
    with ExitStack() as shifts:
        yield lambda text: shifts.enter_context(clock.shifted(duration(text)))


@pytest.fixture
def installation(tmp_path):
    """Toolcontrol as an operator runs it: real processes in an empty folder."""
    with Installation(tmp_path) as installed:
        yield installed


@pytest.fixture(scope="module")
def browser():
    path = os.environ.get("TEST_CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        needs.missing("needs Chromium: put it on PATH or set TEST_CHROMIUM")
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        # Playwright keeps an event loop on this thread, which Django would take for an async caller.
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
        patch.setattr(Client, "request", _outside_event_loop(Client.request))
        launched = playwright.chromium.launch(executable_path=path)
        yield launched
        launched.close()


def _outside_event_loop(function):
    def call(*args, **kwargs):
        loop = asyncio._get_running_loop()
        asyncio._set_running_loop(None)
        try:
            return function(*args, **kwargs)
        finally:
            asyncio._set_running_loop(loop)

    return call


@pytest.fixture
def page(browser):
    """A browser tab. The test fails if a script fails or the Content-Security-Policy is breached."""
    context = browser.new_context(viewport={"width": 1360, "height": 900})
    tab, errors = context.new_page(), []
    tab.on("pageerror", lambda error: errors.append(str(error)))
    # A refused form is answered with a 4xx on purpose, which Chromium also reports here.
    expected = ("status of 400", "status of 403", "status of 409", "status of 422")
    tab.on("console", lambda m: m.type == "error" and not any(e in m.text for e in expected) and errors.append(m.text))
    yield tab
    context.close()
    assert errors == []
