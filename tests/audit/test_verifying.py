import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.core.management import CommandError
from django.db import connection, models

from approvals.audit import checking, leaves, sealing
from approvals.audit.verifying import verify
from approvals.errors import Refused
from approvals.models import Agent, Call, Event
from approvals.models.seals import Seal
from tests.actors import TESTER
from tests.company import BIG_ORDER, CFO, DEPUTY

# They only steer how a repeat is answered, and the trail does not show them.
UNSEALED = {"id", "allowed_at", "attempt", "watch_until"}


def faults(head=None):
    return [(fault.code, fault.name) for fault in verify(head).faults]


def other_value(field, row):
    value = getattr(row, field.attname)
    if isinstance(field, models.DateTimeField):
        return value + timedelta(microseconds=1)
    if isinstance(field, models.ForeignKey | models.IntegerField):
        return (value or 0) + 1
    if isinstance(field, models.UUIDField):
        return uuid.uuid4()
    return not value if isinstance(field, models.BooleanField) else f"{value}x"


def test_an_untouched_trail_passes_and_sealing_changes_no_call(story, company):
    company.sales.ask("check_stock", {"sku": "B"})
    before = list(Call.objects.order_by("pk").values())
    assert (sealing.seal_pending(), sealing.seal_pending()) == (1, 0)
    report = verify()
    assert (report.faults, report.calls, report.events) == ([], 8, Event.objects.count())
    assert list(Call.objects.order_by("pk").values()) == before


def test_a_change_to_any_column_names_its_record(story):
    call, event = Call.objects.get(uuid=story["edited"]), Event.objects.get(kind="call.held", call__uuid=story["open"])
    for row, name in [(call, story["edited"]), (event, str(event.pk))]:
        for field in (field for field in row._meta.concrete_fields if field.name not in UNSEALED):
            rows = type(row).objects.filter(pk=row.pk)
            rows.update(**{field.attname: other_value(field, row)})
            assert [found for _, found in faults()] == [name], field
            rows.update(**{field.attname: getattr(row, field.attname)})
    assert faults() == []


def test_a_seal_of_the_first_format_verifies_and_notices_a_later_column_being_filled_in(company, monkeypatch):
    answer = company.sales.ask("check_stock", {"sku": "B"})
    Call.objects.update(revision=None, verdict=None, verdict_reason=None)
    with monkeypatch.context() as first_release:
        first_release.setattr(leaves, "FORMAT", 1)
        first_release.setattr(leaves, "_ADDED_TO_CALLS", {})
        first_release.setattr(leaves, "_ADDED_TO_EVENTS", {})
        sealing.seal_pending()
    assert faults() == []
    Call.objects.update(verdict="deny")
    assert faults() == [("altered", answer["id"])]


def test_a_seal_s_format_is_signed_and_a_later_one_is_not_taken_for_tampering(story, monkeypatch):
    Seal.objects.filter(number=1).update(format=1)
    assert faults() == [("forged", "1")]
    monkeypatch.setattr(leaves, "FORMAT", 1)
    with pytest.raises(Refused, match="later release"):
        verify()


def test_a_column_that_no_longer_parses_is_named_too(story):
    with connection.cursor() as cursor:
        cursor.execute("UPDATE approvals_call SET arguments = '{' WHERE decision = 'deny'")
        cursor.execute("UPDATE approvals_call SET edited_arguments = '{' WHERE status = 'cancelled'")
    assert faults() == [("altered", story["denied"]), ("disagrees", story["cancelled"])]


def test_swapping_agents_names_is_noticed(story):
    Agent.objects.filter(name="sales-assistant").update(name="someone-else")
    assert faults()[0] == ("altered", story["read"])


def test_removed_and_inserted_records_are_named_oldest_first(story):
    event = Event.objects.earliest("pk")
    Event.objects.filter(pk=event.pk).delete()
    copy = Call.objects.get(uuid=story["denied"])
    Call.objects.filter(uuid__in=[story["read"], story["open"]]).delete()
    copy.pk, copy.uuid = -1, uuid.uuid4()
    copy.save()
    assert faults() == [
        ("removed", str(event.pk)),
        ("removed", story["read"]),
        ("inserted", str(copy.uuid)),
        ("removed", story["open"]),
    ]


def test_a_new_event_cannot_excuse_a_rejected_call_turned_allowed(story):
    call = Call.objects.get(uuid=story["rejected"])
    Call.objects.filter(pk=call.pk).update(status="allowed")
    Event.objects.create(actor="x", kind="call.allowed", call=call, detail={"reason": "approved"})
    assert faults() == [("disagrees", story["rejected"])]


def test_an_edit_cannot_be_dropped(story):
    Call.objects.update(edited_arguments=None)
    assert faults() == [("disagrees", story["edited"])]


def test_honest_changes_after_sealing_pass(story, company, later):
    company.vote({"id": story["open"]}, by=CFO)
    company.policy["approvers"]["sales-leads"]["quorum"] = 2
    company.apply()
    undone, voided = (company.sales.ask("reserve_stock", BIG_ORDER | {"sku": s}, accept_edits=True) for s in "XY")
    company.vote(undone, arguments={"sku": "X", "units": 200})
    company.vote(undone, by=DEPUTY, arguments=BIG_ORDER | {"sku": "X"})
    company.vote(voided, arguments={"sku": "Y", "units": 200})
    assert faults() == []
    company.policy["agents"]["sales-assistant"]["approvers"] = "finance"
    company.apply()
    company.work()
    assert faults() == []
    later("2d")
    company.work()
    assert Call.objects.filter(status="expired").count() == 3
    assert faults() == []


def test_seals_cannot_be_altered_or_taken_out(story):
    Seal.objects.filter(number=1).update(leaves=b"x")
    Seal.objects.filter(number=3).delete()
    assert faults() == [("forged", "1"), ("unchained", "4")]


def test_a_kept_head_catches_a_cut_off_tail_even_once_it_has_regrown(story, company):
    company.sales.ask("check_stock", {"sku": "B"})
    head = checking.check(TESTER).head
    number = head.partition(":")[0]
    assert faults(head) == []
    Call.objects.latest("pk").delete()
    sealing.latest().delete()
    assert (faults(), faults(head)) == ([], [("cut_off", number)])
    company.sales.ask("check_stock", {"sku": "C"})
    sealing.seal_pending()
    assert faults(head) == [("replaced", number)]


def test_a_new_key_needs_the_old_one_until_the_trail_is_resealed(story, settings):
    head, old = verify().head, settings.SECRET_KEY
    settings.SECRET_KEY = "another key"
    assert faults()[0] == ("forged", "1")
    settings.SECRET_KEY_FALLBACKS = [old]
    assert checking.reseal(TESTER) == Seal.objects.count()
    settings.SECRET_KEY_FALLBACKS = []
    assert faults(head) == []
    assert Event.objects.latest("pk").kind == "audit.resealed"


def test_a_tampered_trail_is_not_resealed(story):
    Call.objects.filter(uuid=story["read"]).update(reason="other")
    with pytest.raises(Refused, match="does not pass"):
        checking.reseal(TESTER)


def test_the_command_seals_only_after_it_has_verified(story, company, audit):
    company.sales.ask("check_stock", {"sku": "B"})
    head = str(sealing.latest())
    Call.objects.filter(uuid=story["read"]).update(reason="other")
    with pytest.raises(CommandError, match=f"Call {story['read']} .* was altered") as failure:
        audit("verify")
    assert (failure.value.returncode, str(sealing.latest())) == (1, head)
    Call.objects.filter(uuid=story["read"]).update(reason="permitted")
    assert audit("verify", "--head", head).endswith(f"Head: {sealing.latest()}\n")
    assert str(sealing.latest()) != head
    with pytest.raises(CommandError, match="is not a head"):
        audit("verify", "--head", "")


def test_a_requested_check_leaves_its_result_for_a_page(story):
    checking.check_if_requested()
    assert checking.status(TESTER).report is None
    Call.objects.filter(uuid=story["read"]).delete()
    checking.request_check(TESTER)
    assert checking.status(TESTER).running
    checking.check_if_requested()
    status = checking.status(TESTER)
    assert (status.running, status.report.ok, status.report.faults) == (False, False, verify().faults)


def test_sealers_and_a_verifier_can_run_among_live_calls(company):
    def calling(n):
        for units in range(1, 12):
            company.sales.report(company.sales.ask("reserve_stock", {"sku": str(n), "units": units}))

    def watching(callers):
        try:
            while not all(caller.done() for caller in callers):
                assert checking.check(TESTER).faults == []
        finally:
            connection.close()

    with ThreadPoolExecutor(5) as pool:
        callers = [pool.submit(calling, n) for n in range(3)]
        for task in [*(pool.submit(watching, callers) for _ in range(2)), *callers]:
            task.result()
    sealing.seal_pending()
    assert (verify().faults, verify().calls) == ([], 33)
