from datetime import timedelta

import pytest

from approvals import clock
from approvals.calls.holds.voting import VoteRefused
from approvals.policy import absences
from tests.actors import TESTER
from tests.company import BIG_ORDER, CFO, DEPUTY, LEAD
from tests.teams.conftest import browser_of
from tests.views.tools.pages import text


def away(email, deputy):
    absences.set_away(TESTER, email, clock.now() + timedelta(hours=2), deputy)


def test_a_deputy_is_asked_in_their_place_until_the_day(company, later):
    waiting = company.sales.ask("refund", {"amount": 1})
    until = (clock.now() + timedelta(days=3)).date().isoformat()
    cfo = browser_of(CFO)
    assert cfo.post("/account/away/", {"until": until, "deputy": "nobody@example.com"}).status_code == 422
    assert f"{LEAD} is asked instead" in text(cfo.post("/account/away/", {"until": until, "deputy": LEAD}, follow=True))
    assert len(company.mail(LEAD)) == 1
    company.vote(waiting, by=LEAD)
    assert company.sales.status(waiting) == "approved"
    later("4d")
    afterwards = company.sales.ask("refund", {"amount": 2})
    with pytest.raises(VoteRefused):
        company.vote(afterwards, by=LEAD)
    company.vote(afterwards, by=CFO)
    assert company.sales.status(afterwards) == "approved"


@pytest.fixture
def two_needed(company):
    company.policy["approvers"]["sales-leads"]["quorum"] = 2
    company.apply()
    return company.sales.ask("reserve_stock", BIG_ORDER)


def test_a_member_and_their_deputy_never_count_as_two(company, two_needed):
    company.vote(two_needed, by=LEAD)
    away(LEAD, CFO)
    company.vote(two_needed, by=CFO)
    assert company.sales.status(two_needed) == "pending"
    company.vote(two_needed, by=DEPUTY)
    assert company.sales.status(two_needed) == "approved"


@pytest.mark.parametrize("deputies", [{LEAD: DEPUTY}, {LEAD: CFO, DEPUTY: CFO}])
def test_one_person_never_fills_two_places(company, two_needed, deputies):
    for member, deputy in deputies.items():
        away(member, deputy)
    company.vote(two_needed, by=deputy)
    assert company.sales.status(two_needed) == "pending"


def test_a_deputy_does_not_decide_the_calls_of_whoever_chose_them(company):
    away(LEAD, CFO)
    own = company.sales.ask("reserve_stock", BIG_ORDER, on_behalf_of=LEAD)
    with pytest.raises(VoteRefused):
        company.vote(own, by=CFO)
