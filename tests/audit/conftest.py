import io

import pytest
from django.core.management import call_command

from approvals.audit import sealing
from approvals.management import base
from tests.company import BIG_ORDER, CFO


@pytest.fixture
def audit(monkeypatch):
    """Runs the command, and gives what it printed."""
    monkeypatch.setattr(base, "prepare_database", lambda: None)

    def run(*arguments):
        out = io.StringIO()
        call_command("audit", *arguments, stdout=out, stderr=out)
        return out.getvalue()

    return run


@pytest.fixture
def story(company, monkeypatch):
    """The ids of calls that ended in every way, under several small seals."""
    monkeypatch.setattr(sealing, "SEAL_SIZE", 3)
    sales, answers = company.sales, {}
    answers["read"] = sales.ask("check_stock", {"sku": "A"})
    answers["denied"] = sales.ask("delete_customer", {"customer": "C"})
    answers["reported"] = sales.ask("reserve_stock", {"sku": "A", "units": 1}, call_id="first")
    sales.report(answers["reported"], "unknown")
    sales.report(answers["reported"], "failed")
    answers["edited"] = sales.ask("reserve_stock", BIG_ORDER, accept_edits=True, call_id="second")
    company.vote(answers["edited"], arguments=BIG_ORDER | {"units": 200})
    assert sales.ask("reserve_stock", BIG_ORDER, accept_edits=True, call_id="third")["decision"] == "allow"
    answers["rejected"] = sales.ask("refund", {"amount": 5})
    company.vote(answers["rejected"], approve=False, by=CFO)
    answers["cancelled"] = sales.ask("refund", {"amount": 6})
    sales.post(f"decisions/{answers['cancelled']['id']}/cancel")
    answers["open"] = sales.ask("refund", {"amount": 7})
    sealing.seal_pending()
    return {name: answer["id"] for name, answer in answers.items()}
