from datetime import timedelta

import pytest

from approvals.audit import retention, sealing
from approvals.audit.reading import Mark, newest
from approvals.audit.verifying import verify
from approvals.models import Call, CallAlias, Event, Hold
from approvals.models.seals import Seal
from approvals.policy import snapshot
from tests.company import CFO


@pytest.fixture
def prune(settings, monkeypatch):
    settings.RETENTION_DAYS = 30
    monkeypatch.setattr(retention, "BATCH", 2)

    def run():
        sealing.seal_pending()
        retention.prune(snapshot.current().policy, newest())
        return {str(uuid) for uuid in Call.objects.values_list("uuid", flat=True)}

    return run


def test_nothing_is_pruned_by_default(story, later):
    later("999d")
    assert retention.prune(snapshot.current().policy, newest()) == 0


def test_old_records_go_and_the_rest_still_verifies(story, company, later, prune):
    later("31d")
    recent = company.sales.ask("check_stock", {"sku": "B"})
    events = Event.objects.exclude(call__uuid=story["open"]).count()
    assert prune() == {story["open"], recent["id"]}
    assert (Hold.objects.count(), CallAlias.objects.count(), verify().faults) == (1, 0, [])
    pruned = [event.detail for event in Event.objects.filter(kind="audit.pruned")]
    assert (sum(batch["calls"] for batch in pruned), sum(batch["events"] for batch in pruned)) == (6, events)
    Call.objects.filter(uuid=story["open"]).update(reason="other")
    assert [fault.name for fault in verify().faults] == [story["open"]]


def test_emptied_seals_do_not_pile_up(story, company, later, prune):
    first, head, seals = str(Seal.objects.earliest("number")), verify().head, Seal.objects.count()
    company.sales.post(f"decisions/{story['open']}/cancel")
    later("31d")
    assert prune() == set()
    assert (seals > 5, Seal.objects.count()) == (True, 1)
    assert [(report.ok, report.head_pruned) for report in map(verify, (first, head))] == [(True, True)] * 2


def test_a_call_stays_while_any_of_its_events_is_recent(story, company, later, prune):
    later("31d")
    company.sales.report({"id": story["edited"]})
    assert story["edited"] in prune()
    assert verify().ok


def test_what_a_limit_counts_and_a_running_grant_stay(company, later, prune):
    limits = [{"calls": 1, "per": "60d", "otherwise": "deny"}]
    company.policy["agents"]["sales-assistant"]["permissions"][0]["limits"] = limits
    company.policy["approvers"]["finance"]["max_grant"] = "50d"
    company.apply()
    counted = company.sales.ask("reserve_stock", {"sku": "A", "units": 1})
    granted = company.sales.ask("refund", {"amount": 5})
    company.vote(granted, by=CFO, grant_scope="tool", grant_length=timedelta(days=45))
    company.sales.post(f"decisions/{granted['id']}/cancel")
    later("40d")
    assert prune() == {counted["id"], granted["id"]}
    assert company.sales.ask("reserve_stock", {"sku": "B", "units": 1})["reason"] == "limit_reached"
    later("21d")
    assert prune().isdisjoint({counted["id"], granted["id"]})
    assert verify().ok


def test_pruning_does_not_cover_up_tampering(story, company, later, prune):
    later("31d")
    backdated = company.sales.ask("check_stock", {"sku": "B"})["id"]
    sealing.seal_pending()
    Call.objects.filter(uuid=backdated).update(created_at=Call.objects.earliest("pk").created_at)
    Call.objects.filter(uuid=story["read"]).delete()
    Call.objects.filter(uuid=story["open"]).update(status="denied", watch_until=None)
    before = verify().faults
    assert prune() == {backdated, story["open"]}
    assert (len(before), verify().faults) == (3, before)


def test_what_has_not_been_counted_yet_stays(story, later, prune):
    later("31d")
    assert retention.prune(snapshot.current().policy, Mark()) == 0


def test_a_pruned_call_id_is_decided_afresh(story, company, later, prune):
    later("31d")
    assert company.sales.ask("reserve_stock", {"sku": "A", "units": 1}, call_id="first")["reason"] == "already_allowed"
    later("31d")
    prune()
    assert company.sales.ask("reserve_stock", {"sku": "A", "units": 1}, call_id="first")["reason"] == "permitted"
