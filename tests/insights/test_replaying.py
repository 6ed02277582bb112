import copy
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from approvals import clock
from approvals.insights import impact, replaying, simulation
from approvals.insights.impact import Transition
from approvals.insights.replaying import Replay, replay
from approvals.policy import snapshot, switches
from tests.actors import TESTER
from tests.company import BIG_ORDER, CFO


@pytest.fixture
def sales(company):
    """The sales assistant's entry in the candidate policy."""
    company.policy = copy.deepcopy(company.policy)
    return company.policy["agents"]["sales-assistant"]


def policies(company, **options):
    return snapshot.current().policy, company.apply(dry_run=True, **options).after


def reserve(company, *amounts):
    return [company.sales.ask("reserve_stock", {"sku": f"S{n}", "units": units}) for n, units in enumerate(amounts)]


def test_a_moved_bound_changes_just_the_calls_between(company, sales):
    _, middle, _, _ = reserve(company, 10, 80, 300, 400)
    company.outsider.ask("erp__check_stock", {"sku": "A"})
    rules = sales["permissions"][0]["rules"]
    rules[0]["max"], rules[1]["max"] = 50, 200
    candidates = policies(company)
    with CaptureQueriesContext(connection) as queries:
        found = replay(*candidates)
    assert all("SELECT" in query["sql"] for query in queries)
    assert (found.agents, found.total, found.read, found.asks) == (["sales-assistant"], 4, 4, -1)
    assert found.transitions == [Transition("pending", "deny", 2), Transition("allow", "pending", 1)]
    assert [(shift.tool, shift.count) for shift in found.shifts] == [("reserve_stock", 2), ("reserve_stock", 1)]
    example = found.examples[0]
    assert (example.id, str(example.after.notes[0])) == (middle["id"], "units is 80, above the limit of 50.")


def test_the_same_policy_reads_nothing(company):
    reserve(company, 10)
    found = replay(*policies(company))
    assert (found.agents, found.total, found.changed) == ([], 0, 0)


@pytest.mark.parametrize(
    ("change", "transition"),
    [
        (lambda p: p["roles"]["erp-user"]["permissions"][0].update(read="ask"), ("allow", "pending")),
        (lambda p: p["sources"]["erp"]["tools"]["check_stock"].update(actions=["delete"]), ("allow", "deny")),
        (lambda p: p["approvers"]["finance"].update(quorum=2), ("pending", "deny")),
        (lambda p: p["agents"]["outsider"].update(roles=["erp-user"]), ("deny", "allow")),
    ],
)
def test_roles_tools_and_groups_all_count_even_while_stopped(company, change, transition):
    company.sales.ask("check_stock", {"sku": "A"})
    company.sales.ask("refund", {"amount": 1})
    company.outsider.ask("check_stock", {"sku": "A"})
    switches.set_paused(TESTER, "sales-assistant", True)
    change(company.policy)
    assert replay(*policies(company)).transitions == [Transition(*transition, 1)]


def test_archiving_an_agent_denies_its_calls(company):
    reserve(company, 10)
    del company.policy["agents"]["sales-assistant"]
    assert replay(*policies(company, prune=True)).examples[0].after.reason == "agent_archived"


def test_a_new_limit_is_simulated_as_the_live_path_then_enforces_it(company, sales, later, monkeypatch):
    monkeypatch.setattr(impact, "EXAMPLES_EACH", 50)

    def day():
        answers = []
        for units in (60, 30, 20, 10, 70, 5, 99, 40):
            answers.append(company.sales.ask("reserve_stock", {"sku": "A", "units": units}))
            later("25m")
        return answers

    first = day()
    sales["permissions"][0]["limits"] = [{"sum": "units", "max": 100, "per": "1h", "otherwise": "deny"}]
    predicted = {example.id for example in replay(*policies(company)).examples}
    company.apply()
    later("1d")
    denied = [answer["decision"] == "deny" for answer in day()]
    assert (denied, sum(denied)) == ([answer["id"] in predicted for answer in first], 2)


def test_calls_before_the_period_use_up_limits_and_are_not_reported(company, sales, later):
    reserve(company, 1, 2, 3)
    later("1h")
    (last,) = reserve(company, 4)
    sales["permissions"][0]["limits"] = [{"calls": 2, "per": "1d", "otherwise": "deny"}]
    found = replay(*policies(company), since=clock.now() - timedelta(minutes=5))
    assert (found.total, found.read, [example.id for example in found.examples]) == (1, 1, [last["id"]])


def test_a_rejected_call_uses_up_no_limit_and_its_repeat_asks_nobody(company, sales):
    company.vote(company.sales.ask("reserve_stock", BIG_ORDER), approve=False)
    assert company.sales.ask("reserve_stock", BIG_ORDER)["reason"] == "rejected"
    reserve(company, 1)
    sales["permissions"][0]["limits"] = [{"calls": 1, "per": "1d", "otherwise": "deny"}]
    assert replay(*policies(company)).changed == 0
    sales["permissions"][0].update(limits=[], rules=[])
    assert replay(*policies(company)).asks == -1


def test_calls_under_a_grant_asked_nobody(company, sales):
    held = company.sales.ask("refund", {"amount": 1})
    company.vote(held, by=CFO, grant_scope="tool", grant_length=timedelta(hours=1))
    assert company.sales.ask("refund", {"amount": 2})["reason"] == "granted"
    sales["permissions"][2]["send"] = "allow"
    assert replay(*policies(company)).asks == -1


@pytest.mark.parametrize(("argument", "changed", "why"), [("user", 1, []), ("password", 0, ["secret_rule"])])
def test_a_rule_on_a_secret_cannot_be_judged(company, sales, argument, changed, why):
    company.sales.ask("login", {"user": "ana", "password": "ana-secret"})
    rules = [{"argument": argument, "matches": "ana.*", "otherwise": "ask"}]
    sales["permissions"].append({"source": "erp", "tool": "login", "write": "allow", "rules": rules})
    found = replay(*policies(company))
    assert (found.changed, [group.why for group in found.unjudged]) == (changed, why)


def test_a_secret_that_failed_its_schema_is_not_taken_for_valid(company, sales):
    short = company.sales.ask("login", {"user": "ana", "password": "short"})
    sales["permissions"].append({"source": "erp", "tool": "login", "write": "allow"})
    found = replay(*policies(company))
    assert (found.changed, found.unjudged[0].why, found.unjudged[0].example_id) == (0, "secret_schema", short["id"])


def test_arguments_that_were_not_json_stay_denied(company, sales):
    company.sales.ask(call={"id": "c", "type": "function", "function": {"name": "erp__orders", "arguments": "{"}})
    sales["never"], sales["permissions"] = [], [{"source": "erp", "all": "allow"}]
    found = replay(*policies(company))
    assert (found.read, found.changed) == (1, 0)


def test_slices_add_up_to_the_whole(company, sales, monkeypatch):
    reserve(company, 10, 20, 30, 40, 50, 60, 70)
    company.outsider.ask("check_stock", {"sku": "A"})
    company.policy["agents"]["outsider"]["roles"] = ["erp-user"]
    sales["permissions"][0]["limits"] = [{"sum": "units", "max": 100, "per": "1h", "otherwise": "deny"}]
    whole = replay(*policies(company))
    monkeypatch.setattr(replaying, "SLICE", 2)
    running, seen = Replay(*policies(company)), []
    reserve(company, 5)
    while not running.done:
        running.advance(0)
        seen.append(running.impact.read)
    assert (running.impact, whole.changed, seen) == (whole, 4, [1, 3, 5, 7, 8])


def test_a_limits_window_stays_small_and_keeps_its_total():
    window, period = simulation.Window(), 10**9
    for at in range(0, period, 20_000):
        window.add(at, period, 1)
    assert len(window.entries) <= 2 * simulation.WINDOW_SIZE
    assert (window.used(period - 1, period), window.used(2 * period, period)) == (50_000, 0)
