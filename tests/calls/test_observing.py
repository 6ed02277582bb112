"""An observing agent is allowed what policy would hold or deny, and nothing that is not policy's to give."""

import pytest
from django.core import mail

from approvals.calls.cases import Question
from approvals.calls.trial import try_call
from approvals.engine.verdicts import ToolCall
from approvals.insights.replaying import replay
from approvals.models import Call, Delivery, Hold
from approvals.policy import editing, snapshot, switches
from tests.actors import TESTER
from tests.calls.steps import APPROVED, HELD, PERMITTED, SMALL_ORDER, SPENT, agent, change, order, permission, said
from tests.calls.steps import redescribe as change_definition
from tests.client.conftest import background  # noqa: F401
from tests.company import BIG_ORDER
from tests.installation import eventually
from tests.serving.test_commits import CALLS, together  # noqa: F401

OBSERVED = ("allow", "observed")


def observe(company, **settings):
    change(company, agent(company), mode="observe", **settings)


def would(answer):
    assert said(answer) == OBSERVED
    return said(answer["would"])


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("reserve_stock", BIG_ORDER),
        ("reserve_stock", {"sku": "A-17", "units": 9000}),
        ("reserve_stock", {"sku": 17}),
        ("delete_customer", {"customer": "C-1"}),
        ("no_such_tool", {"any": [1]}),
    ],
)
def test_it_is_told_what_enforcing_answers(company, tool, arguments):
    observe(company, never=[])
    answer = company.sales.ask(tool, arguments)
    company.work()
    assert answer["arguments"] == arguments
    assert answer["message"].startswith("This agent is being observed")
    assert (Hold.objects.count(), Delivery.objects.count(), mail.outbox) == (0, 0, [])
    call = Call.objects.get()
    assert (call.decision, call.reason, call.status, call.would) == (*OBSERVED, "allowed", answer["would"])
    assert company.sales.report(answer)["outcome"]["status"] == "succeeded"
    editing.set_mode(TESTER, "sales-assistant", "enforce")
    assert said(company.sales.ask(tool, arguments)) == would(answer)


def test_what_policy_permits_is_answered_as_ever(company):
    observe(company)
    answer = order(company, SMALL_ORDER)
    assert (said(answer), answer["mode"], "would" in answer) == (PERMITTED, "observe", False)


def test_the_stop_switches_are_enforced(company):
    observe(company, never=[])
    switches.set_stopped(TESTER, True)
    assert said(order(company)) == ("deny", "agent_paused")
    switches.set_stopped(TESTER, False)
    switches.set_paused(TESTER, "sales-assistant", True)
    assert said(company.sales.ask("anything", {})) == ("deny", "agent_paused")
    assert company.sales.tools() == []


@pytest.mark.parametrize(
    ("tool", "arguments", "reason"),
    [
        ("delete_customer", {"customer": "C-1"}, "not_permitted"),
        ("orders", {"operation": "cancel"}, "not_permitted"),
        ("orders", {"operation": "archive"}, "not_permitted"),
        ("orders", {"operation": "get", "Operation": "cancel"}, "invalid_arguments"),
        ("query", {"statement": "DELETE FROM orders"}, "not_permitted"),
        ("no_such_tool", {}, "unknown_tool"),
        ("check_stock", {"sku": "A-17"}, "unreviewed_tool"),
    ],
)
def test_never_is_enforced_and_unknown_actions_are_all_four(company, tool, arguments, reason):
    observe(company)
    company.policy["sources"]["erp"]["tools"].pop("check_stock")
    change_definition(company, "check_stock")
    assert said(company.sales.ask(tool, arguments)) == ("deny", reason)
    observe(company, never=[])
    assert would(company.sales.ask(tool, arguments)) == ("deny", reason)


@pytest.mark.parametrize("name", ["erp__reserve_stock", "erp__delete_customer", "no_such_tool"])
def test_arguments_that_cannot_be_read_are_denied(company, name):
    observe(company, never=[])
    call = {"type": "function_call", "name": name, "arguments": '{"units": 3', "call_id": "c1"}
    answer = company.sales.ask(call=call)
    assert (said(answer), "tool_result" in answer) == (("deny", "invalid_arguments"), True)


@pytest.mark.parametrize(
    "call",
    [
        {"id": "c1", "type": "function", "function": {"name": "ship", "arguments": '{"to": "Oslo"}'}},
        {"type": "function_call", "name": "ship", "arguments": '{"to": "Oslo"}', "call_id": "c1"},
        {"type": "tool_use", "id": "c1", "name": "ship", "input": {"to": "Oslo"}},
        {"functionCall": {"name": "ship", "args": {"to": "Oslo"}}},
    ],
)
def test_each_providers_shape_is_observed(company, call):
    observe(company, never=[])
    answer = company.sales.ask(call=call, source="freight")
    assert would(answer) == ("deny", "unknown_tool")
    assert (answer["source"], answer["arguments"], "tool_result" in answer) == ("freight", {"to": "Oslo"}, False)


def test_an_unknown_tools_secrets_are_run_with_and_not_kept(company):
    observe(company, never=[])
    answer = company.sales.ask("sign_in", {"password": "correct horse"})
    company.sales.report(answer, result="correct horse")
    call = Call.objects.get()
    assert answer["arguments"] == {"password": "correct horse"}
    assert "horse" not in repr([call.arguments, call.notes, *call.events.values_list("detail")])


def test_a_personal_link_is_still_refused(company):
    order(company)
    link = company.url + company.link("lead@example.com")
    observe(company, never=[])
    assert said(company.sales.ask("fetch", {"url": link})) == ("deny", "personal_link")


@pytest.mark.parametrize("tool", ["erp__reserve_stock", "erp__delete_customer", "no_such_tool"])
def test_a_call_id_runs_once_and_a_lost_allow_is_given_again_until_policy_is_enforced(company, tool):
    observe(company, never=[])
    first = company.sales.ask(tool, BIG_ORDER, call_id="c1", attempt="a1")
    assert company.sales.ask(tool, BIG_ORDER, call_id="c1", attempt="a1") == first
    assert said(company.sales.ask(tool, BIG_ORDER, call_id="c1", attempt="a2")) == SPENT
    editing.set_mode(TESTER, "sales-assistant", "enforce")
    assert said(company.sales.ask(tool, BIG_ORDER, call_id="c1", attempt="a1")) == SPENT


def test_a_call_that_waits_is_released_when_observing_begins(company, background):  # noqa: F811
    waiting = background(order, company, wait=60)
    held = eventually(Call.objects.filter(status="pending").first)
    observe(company)
    answer = waiting.result()
    assert (answer["id"], would(answer)) == (str(held.uuid), HELD)
    assert company.sales.status(answer) == "allowed"


def test_what_people_decided_before_observing_began_stands(company):
    approved, rejected = order(company, accept_edits=True), order(company, {"sku": "B-4", "units": 400})
    company.vote(approved, arguments={"sku": "A-17", "units": 200})
    company.vote(rejected, approve=False)
    observe(company)
    answer = order(company, accept_edits=True)
    assert (said(answer), answer["arguments"]["units"]) == (APPROVED, 200)
    assert said(order(company, {"sku": "B-4", "units": 400})) == ("deny", "rejected")


def test_observed_calls_use_up_limits_since_they_ran(company):
    permission(company, "reserve_stock")["limits"] = [{"sum": "units", "max": 320, "per": "1h", "otherwise": "deny"}]
    observe(company, never=[])
    company.sales.ask("no_such_tool", {})
    assert would(order(company)) == HELD
    assert would(order(company, {"sku": "B-4", "units": 30})) == ("deny", "limit_reached")
    # Another period makes a new meter, which counts from the record.
    permission(company, "reserve_stock")["limits"][0] |= {"max": 334, "per": "2h"}
    change(company, agent(company), mode="enforce")
    assert said(order(company, SMALL_ORDER)) == ("deny", "limit_reached")
    assert said(order(company, {"sku": "B-4", "units": 4})) == PERMITTED


def test_it_is_shown_every_tool_of_its_sources_that_never_leaves_open(company):
    observe(company, roles=[])
    listing = company.sales.get("tools").json()
    tools = {tool["name"]: tool for tool in listing["tools"]}
    assert listing["mode"] == "observe"
    assert "erp__check_stock" in tools and "erp__delete_customer" not in tools
    assert tools["erp__orders"]["inputSchema"]["properties"]["operation"]["enum"] == ["get", "list", "create"]
    assert "mode" not in company.outsider.get("tools").json()


def test_trying_a_call_gives_both_answers(company):
    observe(company)
    verdict = try_call("sales-assistant", ToolCall("reserve_stock", BIG_ORDER))
    assert (verdict.reason, verdict.would.reason) == ("observed", "approval_required")


def test_replay_shows_what_a_switch_of_mode_does_and_otherwise_what_policy_says(company):
    observe(company)
    order(company)
    observing = snapshot.current().policy

    def replayed():
        impact = replay(observing, company.apply(dry_run=True).after)
        return impact.observing, [(each.before, each.after) for each in impact.transitions]

    agent(company)["mode"] = "enforce"
    assert replayed() == ([], [("allow", "pending")])
    agent(company)["mode"] = "observe"
    permission(company, "reserve_stock")["rules"] = []
    assert replayed() == (["sales-assistant"], [("pending", "allow")])


def test_observed_calls_share_one_commit(company, together):  # noqa: F811
    observe(company, never=[])
    answers = together(*(Question(company.sales.caller, call) for call in CALLS))
    assert ([answer.reason for answer in answers[-3:]], together.alone) == (["observed"] * 3, [])
    assert len({call.created_at for call in Call.objects.all()}) == 1
