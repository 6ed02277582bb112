from typing import get_args

from approvals.audit import checking, sealing, verifying
from approvals.models import Call
from approvals.views.activity.integrity import FAULTS
from tests.views.tools.pages import links, text

PAGE = "/activity/integrity/"


def test_an_auditor_asks_for_a_verification_and_gets_the_head(company, auditor):
    assert "Not verified yet" in text(auditor.get(PAGE))
    waiting = auditor.post(PAGE, follow=True)
    assert "Verifying…" in text(waiting)
    assert "The worker is not running" in text(waiting)
    checking.check_if_requested()
    done = auditor.get(PAGE, headers={"HX-Request": "true"})
    assert "The trail is intact" in done.text
    assert str(sealing.latest()) in done.text
    assert "hx-trigger" not in done.text


def test_an_altered_call_is_named_here_and_raised_on_the_overview(company, admin):
    answer = company.sales.ask("check_stock", {"sku": "A"})
    sealing.seal_pending()
    Call.objects.update(arguments={"sku": "B"})
    checking.check()
    page = admin.get(PAGE)
    assert f"Call {answer['id']} It differs from what was sealed." in text(page)
    assert f"/activity/calls/{answer['id']}/" in links(page)
    assert admin.get("/").context["attention"][0].title == "The audit trail failed verification"


def test_every_fault_has_a_sentence():
    assert FAULTS.keys() == set(get_args(verifying.Code))
