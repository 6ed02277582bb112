import asyncio
import json
import pickle
from email.utils import formatdate
from time import time

import pytest
from toolcontrol_client import Blocked, Client, Unavailable, exchanges

from approvals.models import Call
from tests.client.conftest import ALLOW, held, outcomes
from tests.company import BIG_ORDER
from tests.installation import eventually, free_port

BAD_ANSWERS = {
    "a time-out": "hang",
    "a redirect": (307, ALLOW, {"location": "/elsewhere"}),
    **{f"an allow with status {status}": (status, ALLOW, {}) for status in (201, 401, 429, 500, 503)},
    "a page": (200, "<html>Sign in</html>", {"content-type": "text/html"}),
    "no body": (200, "", {}),
    "a list": (200, [ALLOW], {}),
    "half a body": (200, ALLOW, {"content-length": 999}),
    "a body that does not unzip": (200, ALLOW, {"content-encoding": "gzip"}),
    "endless nesting": (200, "[" * 100_000, {}),
    "two decisions": (200, '{"decision": "deny", ' + json.dumps(ALLOW)[1:], {}),
    "an observed state": (200, {"id": "1", "status": "allowed", "arguments": {}}, {}),
    **{f"the decision {it!r}": (200, ALLOW | {"decision": it}, {}) for it in ("maybe", "ALLOW", True, ["allow"], None)},
    **{f"the arguments {it!r}": (200, ALLOW | {"arguments": it}, {}) for it in (None, [], "{}")},
    "NaN": (200, ALLOW | {"arguments": {"units": float("nan")}}, {}),
    **{f"no {key}": (200, {k: v for k, v in ALLOW.items() if k != key}, {}) for key in ("arguments", "id")},
    "another source": (200, ALLOW | {"source": "crm"}, {}),
}


@pytest.fixture(params=["sync", "async"])
def call_through(request):
    """Call a guarded function through a client, noting each run in `ran`."""

    def call(client, name="ping", **arguments):
        def tool(**given):
            call.ran.append(given)
            return "done"

        async def atool(**given):
            return tool(**given)

        with client:
            guard = client.guard("erp", name=name)
            return guard(tool)(**arguments) if request.param == "sync" else asyncio.run(guard(atool)(**arguments))

    call.ran = []
    return call


@pytest.mark.parametrize("answer", BAD_ANSWERS.values(), ids=BAD_ANSWERS)
def test_anything_but_a_well_formed_allow_blocks(faulty, call_through, answer):
    faulty.script = [answer]
    with pytest.raises(Unavailable) as raised:
        call_through(Client(faulty.url, "key", wait=0, timeout=0.2 if answer == "hang" else 30, retries=1))
    assert call_through.ran == []
    assert {path for path, _ in faulty.requests} <= {"/api/v1/decisions"}
    assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)


def test_a_well_formed_allow_runs_even_with_a_new_reason_and_new_fields(faulty, call_through):
    faulty.script = [(200, ALLOW | {"reason": "new", "more": 1}, {})]
    assert call_through(Client(faulty.url, "key")) == "done"


def test_a_refused_connection_blocks(call_through):
    with pytest.raises(Unavailable, match="ConnectError"):
        call_through(Client(f"http://127.0.0.1:{free_port()}", "key", retries=0))
    assert call_through.ran == []


def test_an_edit_that_was_not_invited_blocks(faulty):
    faulty.script = [(200, ALLOW | {"arguments": {"units": True}}, {})]
    with Client(faulty.url, "key") as client, pytest.raises(Unavailable, match="other arguments"):
        client.decide("reserve", {"units": 1})


@pytest.mark.parametrize("status", [429, 503])
def test_a_busy_server_is_asked_again_with_the_same_attempt_and_no_sooner_than_it_said(faulty, call_through, status):
    faulty.script = [(status, "", {"retry-after": "0.3"}), (200, ALLOW, {})]
    assert call_through(Client(faulty.url, "key")) == "done"
    (_, first), (_, second), _ = faulty.requests
    assert first["attempt"] == second["attempt"]
    assert faulty.times[1] - faulty.times[0] >= 0.3


@pytest.mark.parametrize("header", ["3600", "date"])
def test_a_server_that_wants_a_long_rest_is_not_asked_again(faulty, call_through, header):
    faulty.script = [(429, "", {"retry-after": formatdate(time() + 3600, usegmt=True) if header == "date" else header})]
    with pytest.raises(Unavailable, match="429"):
        call_through(Client(faulty.url, "key"))
    assert len(faulty.requests) == 1


def test_a_lost_allow_does_not_spend_the_approval(company, faulty, call_through):
    company.vote(company.sales.ask("erp__reserve_stock", BIG_ORDER, accept_edits=True))
    faulty.behind, faulty.script = company.url, ["lose", "pass"]
    call_through(Client(faulty.url, company.sales.key, wait=0), "reserve_stock", **BIG_ORDER)
    assert call_through.ran == [BIG_ORDER]
    assert outcomes() == [{"status": "succeeded", "result": "done"}]


def test_a_wait_outlasts_many_polls_and_an_outage(company, faulty, call_through, background, monkeypatch):
    monkeypatch.setattr(exchanges, "LONGEST_POLL", 0.05)
    faulty.behind, faulty.script = company.url, ["pass", *[(503, "", {})] * 5, "pass"]
    waiting = background(call_through, Client(faulty.url, company.sales.key, retries=1), "reserve_stock", **BIG_ORDER)
    eventually(lambda: len(faulty.requests) > 6)
    company.vote(*held())
    assert waiting.result(60) == "done"
    assert Call.objects.count() == 1


def test_a_failed_report_does_not_lose_the_result(faulty, call_through, caplog):
    faulty.script = [(200, ALLOW, {}), (500, "", {})]
    assert call_through(Client(faulty.url, "key")) == "done"
    assert "could not be reported" in caplog.text


def test_a_wrong_key_blocks_and_says_so(company, call_through):
    with pytest.raises(Blocked, match=r"401.*key"):
        call_through(Client(company.url, "wrong"))


@pytest.mark.parametrize(
    ("url", "key", "cause"),
    [("host:8000", "k", "URL"), ("http://host", "", "TOOLCONTROL_KEY"), ("http://host", "se\ncret", "characters")],
)
def test_bad_settings_are_named_at_once(url, key, cause, monkeypatch):
    monkeypatch.setenv("TOOLCONTROL_KEY", "another-agents-key")
    with pytest.raises(ValueError, match=cause):
        Client(url, key)
