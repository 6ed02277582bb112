"""Who may decide a held call, and when enough of them have."""

from approvals.models import Delivery, Hold
from tests.calls.steps import APPROVED, HELD, asked, change, change_leads, events, order, refusal, said
from tests.company import CFO, DEPUTY, LEAD


def told(kind):
    return sorted(Delivery.objects.filter(kind=kind).values_list("ask__person__email", flat=True))


def test_a_quorum_is_of_distinct_people(company):
    change_leads(company, quorum=2)
    held = order(company)
    company.vote(held)
    company.vote(held, signed_in=True)
    assert refusal(company, held, by=CFO) == "not_asked"
    assert said(order(company)) == HELD
    company.vote(held, by=DEPUTY, comment="Only this once")
    allowed = order(company)
    assert (said(allowed), "Only this once" in allowed["message"]) == (APPROVED, True)


def test_one_rejection_ends_it(company):
    change_leads(company, quorum=2)
    held = order(company)
    company.vote(held)
    company.vote(held, approve=False, by=DEPUTY)
    assert refusal(company, held, by=DEPUTY) == "closed"
    assert said(order(company)) == ("deny", "rejected")


def test_a_person_decides_their_own_call_only_where_the_group_says_so(company):
    held = order(company, on_behalf_of="Lead <LEAD@example.com>")
    assert (asked(), refusal(company, held)) == ([DEPUTY], "not_asked")
    change_leads(company, self_approval=True)
    company.vote(held)
    assert company.sales.status(held) == "approved"


def test_a_group_can_require_signing_in_even_for_a_vote_already_cast(company):
    held = order(company)
    company.vote(held)
    change_leads(company, require_login=True)
    assert said(order(company)) == HELD
    assert refusal(company, held) == refusal(company, held, approve=False) == "login"
    company.vote(held, signed_in=True)
    assert said(order(company)) == APPROVED


def test_someone_removed_from_a_group_has_no_vote_and_their_approval_is_void(company):
    held = order(company)
    company.vote(held)
    change_leads(company, members=[DEPUTY])
    assert said(order(company)) == HELD
    assert refusal(company, held) == "not_asked"


def test_someone_added_to_a_group_is_asked_once(company):
    order(company)
    change_leads(company, members=[LEAD, DEPUTY, CFO])
    company.work()
    company.work()
    assert asked() == told("ask") == [CFO, DEPUTY, LEAD]


def test_lowering_a_quorum_completes_a_decision(company):
    change_leads(company, quorum=2)
    company.vote(order(company))
    change_leads(company, quorum=1)
    company.work()
    assert said(order(company)) == APPROVED


def test_a_vote_after_the_deadline_is_refused_with_no_worker_running(company, later):
    held = order(company, call_id="c")
    later("24h")
    assert refusal(company, held) == "closed"
    assert events(held) == ["call.held", "call.expired"]
    assert said(order(company, call_id="c")) == ("deny", "expired")


def test_a_comment_that_cannot_be_kept_counts_no_vote(company):
    held = order(company)
    assert refusal(company, held, comment="a\0") == refusal(company, held, comment="a" * 2001) == "comment"
    assert events(held) == ["call.held"]


def test_those_who_have_not_answered_are_reminded_once_and_then_it_expires(company, later):
    change_leads(company, quorum=2)
    held = order(company)
    company.vote(held)
    for wait, reminded in (("17h", []), ("1h", [DEPUTY]), ("5h", [DEPUTY]), ("1h", [DEPUTY])):
        later(wait)
        company.work()
        assert told("reminder") == reminded
    assert (events(held)[-1], Hold.objects.get().check_at) == ("call.expired", None)


def test_another_group_can_decide_once_a_call_has_escalated(company, later):
    change_leads(company, quorum=2, escalate={"after": "30m", "to": "finance"})
    held = order(company)
    later("29m")
    company.work()
    assert refusal(company, held, by=CFO) == "not_asked"
    later("1m")
    company.work()
    assert told("escalation") == [CFO]
    company.vote(held, by=CFO)
    assert said(order(company)) == APPROVED


def test_escalating_does_not_lift_the_first_group_s_safeguards(company, later):
    change(company, company.policy["approvers"]["finance"], members=[CFO, LEAD], self_approval=True)
    change_leads(company, require_login=True, escalate={"after": "30m", "to": "finance"})
    held = order(company, on_behalf_of=LEAD)
    later("30m")
    company.work()
    assert (refusal(company, held, signed_in=True), refusal(company, held, by=CFO)) == ("not_asked", "login")
