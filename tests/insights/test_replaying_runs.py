from datetime import timedelta

import pytest

from approvals import clock
from approvals.insights.replaying import replay
from approvals.policy import snapshot
from tests.calls.shop import Shop

DELIVERED = {"lookup": "order.status", "one_of": ["delivered"], "otherwise": "deny"}


@pytest.fixture
def shop(company):
    return Shop(company)


def replayed(shop, since=None):
    """Against what the test has since done to `shop.policy`."""
    found = replay(snapshot.current().policy, shop.company.apply(shop.policy, dry_run=True).after, since)
    return {example.id: example.after.decision for example in found.examples}, [each.why for each in found.unjudged]


def test_a_new_rule_reads_results_from_the_trail_as_they_stood(shop, later):
    shop.look_up({"total": 80, "status": "pending"})
    later("10m")
    early = shop.refund()
    shop.look_up('{"total": 80, "status": "delivered"}')
    shop.refund()
    shop.refunding["rules"].append(DELIVERED)
    assert replayed(shop) == replayed(shop, clock.now() - timedelta(minutes=5)) == ({early["id"]: "deny"}, [])


def test_a_result_that_was_not_stored_serves_only_what_was_read_then(shop):
    answer = shop.ask("get_order", {"order_id": "A", "password": "open sesame"})
    shop.runtime.report(answer, result={"total": 80, "status": "delivered"})
    over = shop.refund(90)
    shop.refunding["rules"][0]["otherwise"] = "ask"
    assert replayed(shop) == ({over["id"]: "pending"}, [])
    shop.refunding["rules"].append(DELIVERED)
    assert replayed(shop) == ({}, ["no_result"])


def test_marking_a_tool_changes_the_later_calls_of_its_runs(shop):
    shop.mail()
    shop.look_up()
    after = shop.mail()
    shop.mail(run="other")
    shop.mail(on_behalf_of="ann@example.com")
    shop.tools["get_order"]["untrusted"] = True
    assert replayed(shop) == ({after["id"]: "deny"}, [])


def test_a_call_that_would_be_denied_does_not_taint(shop):
    read, mail = shop.ask("read_ticket"), shop.mail()
    shop.policy["agents"]["support"]["permissions"].append({"source": "shop", "tool": "read_ticket", "read": "deny"})
    assert replayed(shop) == ({read["id"]: "deny", mail["id"]: "allow"}, [])


def test_what_a_call_that_never_ran_would_have_returned_is_not_guessed(shop):
    shop.change(shop.reading, read="deny")
    look = shop.ask("get_order", {"order_id": "A"})
    shop.refund()
    shop.reading["read"] = "allow"
    assert replayed(shop) == ({look["id"]: "allow"}, ["no_result"])


def test_after_hours_and_shares_are_replayed(shop, later):
    shop.change(shop.refunding, lookups={}, rules=[])
    verifying = shop.ask("verify_customer")
    too_soon = shop.refund()
    shop.runtime.report(verifying)
    *_, over = (shop.refund(customer_id=each) for each in "aba")
    later("3h")
    late = shop.refund()
    hours = "-".join(f"{clock.now() - timedelta(hours=ago):%H:%M}" for ago in (4, 1))
    shop.refunding["rules"] = [{"after": "verify_customer", "otherwise": "deny"}, {"hours": hours, "otherwise": "ask"}]
    shop.refunding["limits"] = [{"calls": 1, "per": "1h", "by": "customer_id", "otherwise": "deny"}]
    assert replayed(shop) == ({too_soon["id"]: "deny", over["id"]: "deny", late["id"]: "pending"}, [])
