"""A source's tool `*` takes the calls to names that nobody has defined yet."""

from datetime import timedelta

import pytest

from approvals import clock
from approvals.insights import rolling, tallies
from approvals.models import Call
from approvals.policy import snapshot
from tests.calls.steps import APPROVED, HELD, PERMITTED, agent, change, said
from tests.company import LEAD

UNKNOWN = ("deny", "unknown_tool")


def define(company, name):
    erp = company.policy["sources"]["erp"]
    erp["definitions"].append({"name": name, "inputSchema": {"type": "object"}})
    erp["tools"][name] = {"actions": ["read"]}
    company.apply()


def ask(company, name="archive", **more):
    return company.sales.ask(name, {"year": 2020}, source="erp", **more)


def to_review():
    return {
        found.name: found.count
        for found in tallies.unknown_names(snapshot.current().policy, clock.now() - timedelta(days=1), 10)
    }


@pytest.fixture(autouse=True)
def fallback(company):
    define(company, "*")
    change(company, agent(company), never=[], permissions=[{"source": "erp", "all": "allow"}])


def test_a_new_name_asks_whatever_is_allowed_and_its_approval_covers_no_other(company):
    held = ask(company)
    assert (said(held), held["tool"], len(held["actions"])) == (HELD, "archive", 4)
    assert "has not been defined yet" in held["message"]
    assert "archive" in company.mail(LEAD)[-1].subject
    company.vote(held)
    assert said(ask(company, "purge")) == HELD
    assert said(ask(company)) == APPROVED


def test_it_shows_up_for_review_until_it_is_defined(company):
    ask(company)
    assert to_review() == {"archive": 1}
    rolling.catch_up()
    assert to_review() == {"archive": 1}
    define(company, "archive")
    assert (to_review(), said(ask(company))) == ({}, PERMITTED)


def test_an_action_that_is_denied_closes_it(company):
    change(company, agent(company), never=["delete"])
    assert said(ask(company)) == ("deny", "not_permitted")


def test_it_is_never_listed_and_is_reached_only_by_naming_its_source(company):
    assert len(company.sales.tools()) == len(company.policy["sources"]["erp"]["tools"]) - 1
    for name in ("archive", "*", "erp__archive"):
        assert said(company.sales.ask(name, {})) == UNKNOWN
    assert said(company.sales.ask("archive", {}, source="crm")) == UNKNOWN


def test_its_secrets_are_hidden(company):
    company.sales.ask("sign_in", {"password": "correct horse"}, source="erp")
    assert "correct horse" not in str(Call.objects.get().arguments)
