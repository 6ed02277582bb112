import io
import json

import pytest
from django.core.management import CommandError, call_command

from approvals.formats import codec
from approvals.management import base
from approvals.models import Call, Event
from approvals.policy import snapshot


@pytest.fixture
def replay(company, tmp_path, monkeypatch):
    """Runs `policy replay` on `company.policy`, and gives stdout and stderr."""
    monkeypatch.setattr(base, "prepare_database", lambda: None)

    def run(*options):
        path, out, err = tmp_path / "policy.json", io.StringIO(), io.StringIO()
        path.write_bytes(codec.encode(company.policy))
        call_command("policy", "replay", str(path), *options, stdout=out, stderr=err)
        return out.getvalue(), err.getvalue()

    return run


def test_the_command_reports_what_would_change_and_saves_nothing(company, replay, later):
    company.sales.ask("login", {"user": "ana", "password": "ana-secret"})
    later("3d")
    answer = company.sales.ask("reserve_stock", {"sku": "A", "units": 80})
    assert replay()[0] == "This changes nothing for any agent.\n"
    permissions = company.policy["agents"]["sales-assistant"]["permissions"]
    permissions[0]["rules"][0]["max"] = 50
    rule = {"argument": "password", "matches": ".*", "otherwise": "deny"}
    permissions.append({"source": "erp", "tool": "login", "rules": [rule]})
    before = snapshot.read_revision(), Call.objects.count(), Event.objects.count()

    text, progress = replay()
    assert "Calls replayed: 2. Decided differently: 1.\n  allow -> pending: 1\n" in text
    assert "People would be asked 1 more time." in text
    assert "sales-assistant, erp/login: 1, as a rule or limit tests a secret" in text
    assert "2 of 2" in progress
    found = json.loads(replay("--json")[0])
    assert [found[key] for key in ("calls", "changed", "asks", "cannot_judge")] == [2, 1, 1, 1]
    (example,) = found["examples"]
    assert (example["id"], example["after"]["message"]) == (answer["id"], "units is 80, above the limit of 50.")
    assert json.loads(replay("--json", "--days", "1")[0])["calls"] == 1
    assert (snapshot.read_revision(), Call.objects.count(), Event.objects.count()) == before


@pytest.mark.parametrize("days", ["0", "-1", "99999999999"])
def test_a_period_that_makes_no_sense_is_refused(replay, days):
    with pytest.raises(CommandError, match="--days must be"):
        replay("--days", days)
