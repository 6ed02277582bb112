import csv

import pytest

from approvals.models import AccessReview, Event
from tests.teams.conftest import SAM, browser_of
from tests.views.tools.pages import text, values

OWNER = "olga@example.com"


@pytest.fixture
def owner(firm):
    browser_of(SAM).post("/access/-/ask/")
    assert "/access/" in firm.mail(OWNER)[0].body
    assert firm.mail("zebra-owner@example.com") == []
    return browser_of(OWNER)


def rows(browser):
    with pytest.warns(Warning, match="must consume"):
        content = b"".join(browser.get("/access/review.csv")).decode("utf-8-sig")
    return list(csv.DictReader(content.splitlines()))


def test_an_owner_trims_their_agent_and_it_is_recorded_and_exported(firm, owner):
    assert ("seller" in text(owner.get("/access/")), owner.get("/access/zebra-bot/").status_code) == (True, 404)
    page = owner.get("/access/seller/")
    reserve, _note, _drop, _key = sorted(values(page, "drop"), key=lambda each: ("write" not in each, len(each), each))
    owner.post("/access/seller/", {"seen": values(page, "seen")[0], "drop": [reserve], "comment": "=Not needed"})
    assert (firm.reserving(1), firm.seller.ask("add_note", {})["decision"]) == ("deny", "allow")
    assert Event.objects.get(kind="review.trimmed").detail["removed"] == ["write erp/reserve_stock"]
    found = rows(owner)
    assert [(row["action"], row["tool"], row["effect"]) for row in found] == [
        ("write", "crm/add_note", "allow"),
        ("delete", "crm/drop_lead", "ask"),
        ("write", "erp/reserve_stock", "removed"),
    ]
    assert {(row["review"], row["reviewed_by"], row["comment"], row["keys"]) for row in found} == {
        ("trimmed", OWNER, "'=Not needed", firm.seller.key[:12])
    }


def test_a_review_holds_only_for_the_access_that_was_seen(firm, owner):
    seen = values(owner.get("/access/seller/"), "seen")[0]
    firm.runtime("seller")
    stale = owner.post("/access/seller/", {"seen": seen})
    assert (stale.status_code, AccessReview.objects.count()) == (409, 0)
    owner.post(
        "/access/seller/", {"seen": values(stale, "seen")[0], "drop": [firm.seller.key[:12], firm.payer.key[:12]]}
    )
    assert [each.get("tools").status_code for each in (firm.seller, firm.payer)] == [401, 200]
    firm.apply(firm.seller_with(permissions=[{"source": "crm", "all": "allow"}]))
    assert "Changed since" in text(owner.get("/access/"))


def test_an_auditor_reads_the_review_and_cannot_record_one(firm, auditor):
    page = auditor.get("/access/seller/")
    assert auditor.post("/access/seller/", {"seen": values(page, "seen")[0]}).status_code == 403
    assert {row["agent"] for row in rows(auditor)} == {"seller", "zebra-bot"}
