import html
import re
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest
from django.db.models import Q
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from approvals.models import Agent, Call
from approvals.views.activity import calls
from approvals.views.activity.paging import Place, Search
from tests.company import BIG_ORDER
from tests.views.tools.pages import JUNK, links, queries, row, text

NOON = datetime(2026, 3, 10, 12, tzinfo=UTC)


def record(moments, **columns):
    """Straight into the table, for tests about finding calls among many."""
    agent = Agent.objects.get(name="sales-assistant")
    columns = {"agent": agent, "arguments": {}, "decision": "allow", "status": "allowed"} | columns
    return Call.objects.bulk_create(Call(uuid=uuid4(), created_at=at, tool_name="look", **columns) for at in moments)


def shown(response):
    return re.findall(r'/activity/calls/([0-9a-f-]{36})/"', response.text)


def test_calls_are_filtered_by_agent_tool_decision_action_and_reason(company, admin):
    read = company.sales.ask("check_stock", {"sku": "A"})["id"]
    held = company.sales.ask("reserve_stock", BIG_ORDER)["id"]
    deletes = company.sales.ask("orders", {"operation": "cancel"})["id"]
    outside = company.outsider.ask("erp__check_stock", {"sku": "A"})["id"]
    stock = row("check_stock").pk
    expected = {
        "": [outside, deletes, held, read],
        "agent=outsider": [outside],
        f"tool={stock}": [outside, read],
        f"tool={stock}&agent=sales-assistant": [read],
        "decision=pending": [held],
        "action=delete": [deletes],
        "decision=deny&action=read": [outside],
        "reason=permitted": [read],
    }
    assert {query: shown(admin.get(f"/activity/?{query}")) for query in expected} == expected
    assert f'<option value="{stock}" selected>' in admin.get(f"/activity/?tool={stock}").text


def test_days_are_the_readers_own_and_both_are_included(company, admin):
    midnight = datetime(2026, 3, 9, 15, tzinfo=UTC)
    tick, day = timedelta(microseconds=1), timedelta(days=1)
    made = record([midnight - tick, midnight, midnight + day - tick, midnight + day])
    admin.cookies["time_zone"] = "Asia/Tokyo"
    assert shown(admin.get("/activity/?since=2026-03-10&until=2026-03-10")) == [str(made[2]), str(made[1])]


def test_older_pages_hold_still_while_calls_arrive(company, admin):
    made = record([NOON] * 60)
    first = admin.get("/activity/")
    record([NOON + timedelta(hours=1)] * 3)
    second = admin.get("/activity/" + next(link for link in links(first) if "before=" in link))
    assert shown(first) + shown(second) == [str(call) for call in reversed(made)]
    assert "Older" not in text(second)


def test_a_rare_call_is_found_in_stretches_that_the_page_asks_for(company, admin, monkeypatch):
    monkeypatch.setattr(calls, "FIRST_STRETCH", 5)
    monkeypatch.setattr(calls, "LATER_STRETCH", 10)
    record(NOON + timedelta(seconds=n) for n in range(1, 30))
    rare = record([NOON], decision="deny")
    pages = [admin.get("/activity/?decision=deny")]
    while more := re.search(r'<tr hx-get="([^"]*)"', pages[-1].text):
        pages.append(admin.get("/activity/" + html.unescape(more[1]), headers={"HX-Request": "true"}))
    assert [shown(page) for page in pages] == [[], [], [], [str(rare[0])]]
    assert not any("No call matches" in page.text for page in pages)


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.integers(0, 5), st.booleans()), max_size=14), st.integers(1, 4), st.integers(1, 4))
def test_paging_gives_every_match_once_and_in_order(company, made, size, stretch):
    Call.objects.all().delete()
    for second, denied in made:
        record([NOON + timedelta(seconds=second)], decision="deny" if denied else "allow")
    search, found, place = Search(Call.objects.all(), Q(decision="deny")), [], None
    for _ in range(len(made) + 1):
        page = search.page(place, size, stretch)
        found, place = found + page.calls, page.next and Place.read(str(page.next))
        if place is None:
            break
    assert (found, place) == (list(Call.objects.filter(decision="deny").order_by("-created_at", "-pk")), None)


def test_a_request_whose_time_is_up_reads_as_expired_without_a_worker(company, admin, later):
    company.sales.ask("reserve_stock", BIG_ORDER)
    assert "Waiting Needs approval" in text(admin.get("/activity/"))
    later("25h")
    assert "Expired Held for a person" in text(admin.get("/activity/"))


def test_a_filter_that_cannot_be_read_shows_no_calls_and_says_why(company, admin):
    company.sales.ask("check_stock", {"sku": "A"})
    page = admin.get("/activity/?since=yesterday")
    assert (page.status_code, shown(page)) == (400, [])
    assert "From: Enter a valid date." in text(page)
    assert admin.get("/activity/calls.csv?since=yesterday").url == "/activity/?since=yesterday"


@pytest.mark.parametrize("path", ["/activity/", "/activity/changes/"])
def test_odd_filters_never_fail(company, admin, path):
    for name in ("agent", "tool", "since", "until", "before", "shown", "q"):
        for junk in JUNK:
            assert admin.get(path, {name: junk}, headers={"HX-Request": "true"}).status_code in (200, 400)


def test_the_number_of_queries_does_not_grow(company, admin):
    def count():
        return [queries(admin, path) for path in ("/activity/", "/activity/?action=write", "/activity/changes/", "/")]

    company.sales.ask("reserve_stock", BIG_ORDER)
    few = count()
    for units in range(101, 110):
        company.sales.ask("reserve_stock", {"sku": "A", "units": units})
        company.runtime("outsider").ask("erp__refund", {})
    assert count() == few
