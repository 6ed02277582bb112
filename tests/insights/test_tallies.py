from datetime import UTC, timedelta
from importlib import import_module
from zoneinfo import ZoneInfo

import pytest
from django.apps import apps
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.test.utils import CaptureQueriesContext

from approvals import changes, clock
from approvals.insights import rolling, tallies
from approvals.models import Agent, Call
from approvals.models.tallies import NameTally, WaitTally
from approvals.policy import snapshot
from tests.company import BIG_ORDER


@pytest.fixture(params=["from the tail", "from the tallies"])
def settle(request):
    return tallies.catch_up if request.param == "from the tallies" else lambda: None


def ago(**length):
    return clock.now() - timedelta(**length)


def test_every_day_is_counted_by_first_decision(company, later, settle):
    company.sales.ask("check_stock", {"sku": "A"})
    settle()
    later("2d")
    company.vote(company.sales.ask("reserve_stock", BIG_ORDER))
    company.sales.ask("reserve_stock", BIG_ORDER)
    company.outsider.ask("erp__check_stock", {"sku": "A"})
    settle()
    settle()
    days = tallies.decisions_by_day(4, UTC)
    assert [day[1:] for day in days] == [(0, 0, 0), (1, 0, 0), (0, 0, 0), (0, 1, 1)]
    assert days[-1].day == clock.now().date()
    assert tallies.decisions_by_day(1, UTC, [Agent.objects.get(name="outsider").pk])[0][1:] == (0, 0, 1)


def test_a_day_ends_at_local_midnight(company, settle):
    zone = ZoneInfo("Asia/Kathmandu")
    midnight = clock.now().astimezone(zone).replace(hour=0, minute=0, second=0)
    for seconds in (-60, 60, 120):
        with clock.shifted(midnight + timedelta(seconds=seconds) - clock.now()):
            company.sales.ask("check_stock", {"sku": "A"})
    settle()
    assert [day.allow for day in tallies.decisions_by_day(2, zone)] == [1, 2]


def test_the_most_denied_tools_come_first_and_only_from_the_period(company, later, settle):
    company.sales.ask("delete_customer", {"customer": "old"})
    later("3h")
    for tool in ("delete_customer", "erp__orders", "erp__orders", "no_such_tool"):
        company.sales.ask(tool, {})
    later("2d")
    company.sales.ask("orders", {})
    settle()
    top = tallies.top_tools("deny", ago(hours=49), 5)
    assert [(tool.source, tool.tool_name, tool.count) for tool in top] == [
        ("erp", "orders", 3),
        ("erp", "delete_customer", 1),
    ]
    assert len(tallies.top_tools("deny", ago(hours=49), 1)) == 1


def test_unknown_names_are_listed_until_they_exist(company, settle):
    for runtime in (company.sales, company.outsider, company.sales):
        runtime.ask("erp__ship", {})
        settle()
    (found,) = tallies.unknown_names(snapshot.current().policy, ago(days=1), 10)
    assert (found.name, found.count, found.agents) == ("erp__ship", 3, ("outsider", "sales-assistant"))
    assert found.last_at == Call.objects.latest("pk").created_at.replace(microsecond=0)
    company.policy["sources"]["erp"]["definitions"].append({"name": "ship", "inputSchema": {"type": "object"}})
    company.apply()
    assert tallies.unknown_names(snapshot.current().policy, ago(days=1), 10) == []


def test_a_flood_of_names_stores_few_and_crowds_out_no_other_agent(company, monkeypatch):
    monkeypatch.setattr(rolling, "NAMES_EACH", 3)
    monkeypatch.setattr(rolling, "BATCH", 4)
    for n in range(10):
        company.sales.ask(f"random_{n}", {})
    company.outsider.ask("wanted", {})
    tallies.catch_up()
    assert NameTally.objects.count() == 4
    assert "wanted" in [found.name for found in tallies.unknown_names(snapshot.current().policy, ago(days=1), 10)]
    assert sum(day.deny for day in tallies.decisions_by_day(2, UTC)) == 11


def test_time_to_approval_has_a_median_and_a_ninetieth_percentile_without_rejections(company, later, settle):
    assert tallies.time_to_approval(ago(days=1)) is None
    for n, wait in enumerate(["9h", "20m", "1h", "5h"]):
        held = company.sales.ask("refund", {"amount": n})
        later(wait)
        company.vote(held, approve=bool(n), by="cfo@example.com")
    settle()
    assert tallies.time_to_approval(ago(days=1)) == tallies.TimeToApproval(timedelta(hours=1), timedelta(hours=5), 3)


def test_an_upgrade_takes_rejections_out_of_the_tallied_waits(company, later):
    held = company.sales.ask("reserve_stock", BIG_ORDER)
    later("1h")
    company.vote(held)
    tallies.catch_up()
    WaitTally.objects.bulk_create(WaitTally(**row | {"id": None, "seconds": 5}) for row in WaitTally.objects.values())
    assert tallies.time_to_approval(ago(days=1)).count == 2
    [name] = [name for app, name in MigrationLoader(None).disk_migrations if name.endswith("waits_for_approval")]
    import_module(f"approvals.migrations.{name}").count_approvals(apps, connection.schema_editor())
    assert tallies.time_to_approval(ago(days=1)) == tallies.TimeToApproval(timedelta(hours=1), timedelta(hours=1), 1)


def test_last_calls_takes_one_query(company):
    company.sales.ask("check_stock", {"sku": "A"})
    company.sales.ask("check_stock", {"sku": "B"})
    last = Call.objects.latest("pk")
    with CaptureQueriesContext(connection) as queries:
        assert tallies.last_calls() == {last.agent_id: last.created_at}
    assert len(queries) == 1


def test_decisions_are_not_held_up_when_nothing_is_new(company, monkeypatch):
    tallies.catch_up()
    monkeypatch.setattr(changes, "let_writers_finish", lambda: pytest.fail("the lock was taken"))
    tallies.catch_up()
