"""Looking at a call, reporting on it and withdrawing it."""

import pytest

from tests.calls.steps import APPROVED, HELD, SMALL_ORDER, events, order, refusal, said


def report(company, answer, status, result=None):
    return company.sales.post(f"decisions/{answer['id']}/outcome", {"status": status, "result": result}).status_code


def cancel(company, answer):
    return company.sales.post(f"decisions/{answer['id']}/cancel")


def test_looking_never_permits_and_never_uses_an_approval(company):
    held = order(company)
    assert company.sales.status(held) == "pending"
    company.vote(held, comment="Go ahead")
    seen = company.sales.get(f"decisions/{held['id']}", wait=30).json()
    assert (seen["status"], seen["comment"]) == ("approved", "Go ahead")
    assert not seen.keys() & {"decision", "arguments"}
    assert said(order(company)) == APPROVED
    assert company.sales.status(held) == "allowed"


def test_only_an_unknown_outcome_can_be_replaced(company):
    allowed = order(company, SMALL_ORDER)
    reports = [("unknown", None), ("succeeded", 1), ("succeeded", 1), ("succeeded", 2), ("failed", 1), ("unknown", 1)]
    assert [report(company, allowed, *each) for each in reports] == [200, 200, 200, 409, 409, 409]
    assert events(allowed) == ["call.outcome"] * 2


def test_only_an_allowed_call_has_an_outcome(company):
    held, denied = order(company), order(company, {})
    assert [report(company, held, "succeeded"), report(company, denied, "failed")] == [409, 409]
    company.vote(held)
    assert report(company, held, "succeeded") == 409


@pytest.mark.parametrize("approved", [False, True])
def test_a_cancelled_request_takes_no_vote_and_gives_no_allow(company, approved):
    held = order(company, call_id="c")
    if approved:
        company.vote(held)
    assert [cancel(company, held).json()["status"] for _ in range(2)] == ["cancelled"] * 2
    assert refusal(company, held) == "closed"
    assert said(order(company, call_id="c")) == ("deny", "cancelled")
    assert said(order(company, call_id="new")) == HELD


def test_only_an_open_request_can_be_cancelled(company, later):
    calls = [order(company), order(company, SMALL_ORDER), order(company, {})]
    later("24h")
    assert [cancel(company, call).status_code for call in calls] == [409] * 3


def test_another_agent_s_call_does_not_exist(company):
    for answer in (order(company), order(company, SMALL_ORDER)):
        call, outsider = f"decisions/{answer['id']}", company.outsider
        tries = (
            outsider.get(call),
            outsider.post(f"{call}/cancel"),
            outsider.post(f"{call}/outcome", {"status": "failed"}),
        )
        assert [response.status_code for response in tries] == [404] * 3
        assert set(events(answer)) <= {"call.held"}
