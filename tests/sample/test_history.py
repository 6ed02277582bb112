from datetime import timedelta

from approvals import clock
from approvals.calls.holds.inbox import awaiting
from approvals.insights import advice
from approvals.insights.proposing.recorded import RecordedProposal
from approvals.models import Call, Person
from approvals.policy import snapshot
from approvals.sample import coding, history
from tests.actors import TESTER


def test_the_sample_company_has_two_weeks_of_every_kind_of_call_and_something_to_act_on(empty):
    history.create_company()
    calls = Call.objects.order_by("pk")
    assert clock.now() - calls.first().created_at > timedelta(days=13)
    assert calls.last().created_at < clock.now()
    assert {call.status for call in calls} == {"allowed", "denied", "rejected", "pending"}
    assert len(awaiting(Person.objects.get(email=history.ADMIN), snapshot.current().policy)) == 3
    assert {"unused", "always_approved", "only_reads", "can_leak"} <= {
        finding.kind for finding in advice.top_findings(TESTER, 50)
    }
    refunds = calls.filter(tool_name="refund")
    assert {"not_looked_up", "above", "sum_limit_by"} <= {note.code for call in refunds for note in call.why}
    proposal = RecordedProposal(history.DEMO, coding.AGENT).proposal
    assert proposal.agent.observing
    assert 0 < proposal.after(proposal.ticked).per_hundred < proposal.before.per_hundred / 2
