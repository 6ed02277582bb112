"""Limits on how many calls, and how much, in a period."""

from decimal import Decimal

import pytest

from approvals.engine.rules import Limit
from approvals.models import Call
from tests.calls.steps import APPROVED, HELD, PERMITTED, agent, change, permission, refund, said
from tests.company import CFO

REACHED = ("deny", "limit_reached")


def limit(company, otherwise="deny", **settings):
    limits = [(settings or {"sum": "amount", "max": 100}) | {"per": "1d", "otherwise": otherwise}]
    change(company, permission(company, "refund"), send="allow", limits=limits)


def test_ten_payments_of_99_do_not_slip_under_a_limit_of_100(company, later):
    limit(company)
    assert [said(refund(company, 99)) for _ in range(10)] == [PERMITTED, *[REACHED] * 9]
    assert [said(refund(company, amount)) for amount in (1, Decimal("1e-30"))] == [PERMITTED, REACHED]
    later("1d")
    assert said(refund(company, 100)) == PERMITTED


def test_an_amount_that_cannot_be_counted_fails_and_frees_nothing_when_approved(company):
    company.policy["sources"]["erp"]["definitions"][2]["inputSchema"] = {"properties": {"amount": {}}}
    limit(company, "ask")
    assert said(refund(company, "100")) == PERMITTED
    for amount in (-50, "-50", "lots", None, True, [10, -60]):
        held = refund(company, amount)
        assert said(held) == HELD
        company.vote(held, by=CFO)
        assert said(refund(company, amount)) == APPROVED
    assert said(refund(company, 1)) == HELD


def test_each_allow_counts_once_whatever_its_outcome(company):
    limit(company, calls=2)
    first = refund(company, 1, attempt="x")
    assert refund(company, 1, attempt="x") == first
    company.sales.report(first, "failed")
    company.sales.ask("refund", {})
    assert [said(refund(company, 2, attempt="y")) for _ in range(2)] == [PERMITTED] * 2
    assert said(refund(company, 3)) == REACHED


def test_editing_policy_resets_nothing(company):
    change(company, permission(company, "refund"), send="allow")
    refund(company, 60)
    limit(company)
    assert said(refund(company, 41)) == REACHED
    moved = {"sum": "amount", "max": 101, "per": "2d", "actions": ["send"], "otherwise": "deny"}
    company.policy["roles"]["erp-user"]["permissions"][0]["limits"] = [moved]
    change(company, permission(company, "refund"), limits=[])
    assert [said(refund(company, amount)) for amount in (42, 41)] == [REACHED, PERMITTED]


def test_a_held_call_counts_as_edited_and_from_when_it_was_allowed(company, later):
    limit(company, "ask")
    held = refund(company, 500, accept_edits=True)
    later("23h")
    company.vote(held, by=CFO, arguments={"amount": 70})
    assert said(refund(company, 500, accept_edits=True)) == APPROVED
    later("23h")
    assert [said(refund(company, amount)) for amount in (31, 30)] == [HELD, PERMITTED]


def test_each_agent_has_its_own_allowance(company):
    limit(company)
    change(company, company.policy["agents"], outsider=agent(company))
    assert said(refund(company, 100)) == said(company.outsider.ask("refund", {"amount": 100})) == PERMITTED


@pytest.mark.parametrize("earlier", [3, 1200])
def test_a_sum_reads_each_earlier_amount_once_and_stays_exact(company, monkeypatch, earlier):
    limit(company, sum="amount", max=earlier + 2)
    row = Call.objects.filter(uuid=refund(company, 1)["id"]).values().get() | {"id": None}
    Call.objects.bulk_create(Call(**row | {"uuid": f"{n:032x}"}) for n in range(1, earlier))
    assert said(refund(company, 1)) == PERMITTED

    read, amount = [], Limit.amount
    monkeypatch.setattr(Limit, "amount", lambda *arguments: read.append(1) or amount(*arguments))
    assert [said(refund(company, 1)) for _ in range(2)] == [PERMITTED, REACHED]
    assert len(read) <= 8
    Call.objects.filter(uuid=row["uuid"]).delete()
    assert said(refund(company, 1)) == PERMITTED
