from decimal import Decimal

import pytest

from approvals.engine.decide import decide
from approvals.engine.facts import Assumed
from approvals.engine.verdicts import ToolCall
from approvals.errors import Conflict, Refused
from approvals.insights import advice, costs, study
from approvals.models import Call, Event, Tool
from approvals.policy import snapshot, switches
from tests.actors import TESTER, admin_named
from tests.company import CFO


@pytest.fixture(autouse=True)
def little_history(monkeypatch):
    monkeypatch.setattr(study, "MIN_CALLS", 3)
    monkeypatch.setattr(study, "MIN_APPROVALS", 4)


@pytest.fixture
def sales(company):
    return company.policy["agents"]["sales-assistant"]


def agent():
    policy = snapshot.current().policy
    return policy, policy.agents["sales-assistant"]


def found(kind, days=30):
    return [finding for finding in advice.findings_for(*agent(), days) if finding.kind == kind]


def decision(tool, **arguments):
    return decide(*agent(), ToolCall(tool, arguments), Assumed(used=None)).decision


def read_for_days(company, later, days=4):
    for _ in range(days):
        company.sales.ask("check_stock", {"sku": "A"})
        later("1d")


def approve(company, tool, calls, **ballot):
    for arguments in calls:
        company.vote(company.sales.ask(tool, arguments), **ballot)


def add_tool(company, name, actions, description="", **properties):
    schema = {"type": "object", "properties": {key: {"type": kind} for key, kind in properties.items()}}
    source = company.policy["sources"]["erp"]
    source["definitions"].append({"name": name, "description": description, "inputSchema": schema})
    source["tools"][name] = {"actions": actions}


def test_context_cost_adds_up_what_is_listed_and_a_budget_warns(company, sales):
    listed = [tool["name"].removeprefix("erp__") for tool in company.sales.tools()]
    tokens = sum(Tool.objects.filter(name__in=listed).values_list("tokens", flat=True))
    switches.set_paused(TESTER, "sales-assistant", True)
    assert costs.context_cost(*agent()).sources == (costs.SourceCost("erp", 7, tokens),)
    for budget, warned in ((tokens, []), (tokens - 1, [tokens])):
        sales["token_budget"] = budget
        company.apply()
        assert [finding.tokens for finding in found("over_budget")] == warned
        assert costs.context_cost(*agent()).over_budget == bool(warned)


def test_nothing_is_called_unused_on_too_little_history(company, later):
    for _ in range(5):
        company.sales.ask("check_stock", {"sku": "A"})
    later("10d")
    assert advice.findings_for(*agent()) == []


def test_removing_unused_tools_saves_what_it_said_and_keeps_the_rest(company, later):
    company.sales.ask("reserve_stock", {"sku": "A", "units": 1})
    read_for_days(company, later)
    (unused,) = found("unused")
    assert (unused.tools, unused.calls, unused.days) == (("email_customer", "login", "orders", "query", "refund"), 5, 4)
    before, role = costs.context_cost(*agent()).tokens, agent()[0].roles["erp-user"].spec
    advice.apply_advice(admin_named("admin"), unused.key, version=unused.version)
    assert [tool["name"] for tool in company.sales.tools()] == ["erp__check_stock", "erp__reserve_stock"]
    assert (before - costs.context_cost(*agent()).tokens, agent()[0].roles["erp-user"].spec) == (unused.tokens, role)
    assert (decision("reserve_stock", sku="A", units=101), found("unused")) == ("pending", [])
    assert Event.objects.latest("pk").kind == "advice.applied"


def test_the_period_decides_what_counts_as_used(company, later):
    company.sales.ask("orders", {"operation": "list"})
    later("10d")
    read_for_days(company, later)
    assert ["orders" in found("unused", days)[0].tools for days in (7, 30)] == [True, False]


def test_what_was_only_just_granted_is_not_called_unused(company, sales, later):
    read_for_days(company, later)
    sales["never"] = []
    company.policy["roles"]["erp-user"]["permissions"][0]["delete"] = "ask"
    add_tool(company, "list_prices", ["read"])
    company.apply()
    assert ({"delete_customer", "list_prices"} & set(found("unused")[0].tools), found("only_reads")) == (set(), [])
    read_for_days(company, later)
    assert {"delete_customer", "list_prices"} <= set(found("unused")[0].tools)


def test_an_agent_that_only_reads_can_be_barred_from_deleting(company, sales, later):
    sales.update(never=[], permissions=[{"source": "erp", "delete": "allow"}])
    company.apply()
    read_for_days(company, later)
    (finding,) = found("only_reads")
    assert finding.fix(agent()[1].spec).stated() == agent()[1].spec.stated() | {"never": ["delete"]}
    company.sales.ask("orders", {"operation": "cancel"})
    assert found("only_reads") == []


def test_an_open_ended_tool_with_no_rule_is_made_to_ask_and_its_neighbours_are_not(company, sales):
    add_tool(company, "run_shell", ["write"], "Run a shell command.", command="string")
    limits = [{"calls": 1, "per": "1h", "otherwise": "deny"}]
    entry = {"source": "erp", "tool": ["run_shell", "login"], "write": "allow", "limits": limits}
    sales["permissions"].append(entry)
    company.apply()
    (finding,) = found("open_ended")
    assert (finding.tool, finding.takes, finding.actions) == ("run_shell", "shell", ("write",))
    advice.apply_advice(admin_named("admin"), finding.key)
    assert (decision("run_shell", command="ls"), company.sales.ask("login", {})["decision"]) == ("pending", "allow")
    assert company.sales.ask("run_shell", {"command": "ls"})["reason"] == "limit_reached"
    entry.update(tool="run_shell", rules=[{"argument": "command", "commands": ["ls"], "otherwise": "deny"}])
    company.apply()
    assert found("open_ended") == []


def test_always_approved_proposes_a_rule_that_covers_them_and_no_more(company):
    approve(company, "refund", [{"order": f"O{n}", "amount": Decimal(f"{n}.50")} for n in range(3)], by=CFO)
    assert found("always_approved") == []
    approve(company, "refund", [{"amount": 2}], by=CFO)
    (finding,) = found("always_approved")
    assert finding.fix.add_rules == ({"argument": "amount", "min": 0, "max": Decimal("2.50"), "otherwise": "ask"},)
    advice.refresh()
    assert advice.top_findings(TESTER, 5) == [finding]
    advice.apply_advice(admin_named("admin"), finding.key, version=advice.top_findings(TESTER, 1)[0].version)
    assert [decision("refund", amount=amount) for amount in (2, 3, -1)] == ["allow", "pending", "pending"]
    assert (agent()[1].access("erp", "refund").group, advice.top_findings(TESTER, 5)) == ("finance", [])


@pytest.mark.parametrize("ballot", [{"approve": False}, {"arguments": {"amount": 1}}])
def test_one_rejection_or_edit_is_not_always_approved(company, ballot):
    approve(company, "refund", [{"amount": n} for n in range(5)], by=CFO)
    company.vote(company.sales.ask("refund", {"amount": 9}, accept_edits=True), by=CFO, **ballot)
    assert found("always_approved") == []


def test_a_rule_that_people_always_overrule_is_widened_for_that_tool_only(company, sales):
    add_tool(company, "release_stock", ["write"], sku="string", units="integer")
    rule = {"argument": "units", "max": 100, "actions": ["write"], "otherwise": "ask"}
    sales["permissions"] = [{"source": "erp", "write": "allow", "rules": [rule]}]
    company.apply()
    approve(company, "reserve_stock", [{"sku": "A", "units": units} for units in (120, 150, 110, 140)])
    advice.apply_advice(admin_named("admin"), found("always_approved")[0].key)
    assert [decision("reserve_stock", sku="B", units=units) for units in (150, 151)] == ["allow", "pending"]
    assert decision("release_stock", sku="B", units=101) == "pending"


def test_an_id_gets_no_range_and_is_listed_if_it_keeps_coming_up(company):
    add_tool(company, "close_ticket", ["write"], ticket_id="integer", project_id="integer", hours="integer")
    company.apply()
    approve(company, "close_ticket", [{"ticket_id": 100 + n, "project_id": 7, "hours": n} for n in range(4)])
    assert found("always_approved")[0].fix.add_rules == (
        {"argument": "project_id", "one_of": [7], "otherwise": "ask"},
        {"argument": "hours", "min": 0, "max": 3, "otherwise": "ask"},
    )


def test_a_range_that_someone_gave_an_id_is_not_stretched(company, sales):
    add_tool(company, "close_ticket", ["write"], ticket_id="integer")
    rule = {"argument": "ticket_id", "max": 10, "otherwise": "ask"}
    sales["permissions"].append({"source": "erp", "tool": "close_ticket", "write": "allow", "rules": [rule]})
    company.apply()
    approve(company, "close_ticket", [{"ticket_id": 100 + n} for n in range(4)])
    assert found("always_approved")[0].fix is None


def test_an_attempt_with_no_actions_on_record_is_not_taken_for_a_read(company, sales, later):
    sales["never"] = []
    sales["permissions"].append({"source": "erp", "delete": "allow"})
    company.apply()
    read_for_days(company, later)
    assert found("only_reads")
    attempt = company.sales.ask("delete_customer", {"customer": "c"})
    Call.objects.filter(uuid=attempt["id"]).update(actions="")
    assert not found("only_reads")


def test_a_partners_domain_is_added_to_the_list(company):
    approve(company, "email_customer", [{"to": f"Buyer <p{n}@partner.example>"} for n in range(4)])
    (rule,) = found("always_approved")[0].fix.add_rules
    assert rule["email_domains"] == ["example.com", "partner.example"]


def test_no_fix_allows_outright_or_edits_a_role(company, sales):
    rule = {"argument": "amount", "max": 1, "otherwise": "ask"}
    entry = {"source": "erp", "tool": "refund", "send": "allow", "rules": [rule]}
    company.policy["roles"]["erp-user"]["permissions"].append(entry)
    sales["permissions"] = []
    company.apply()
    approve(company, "refund", [{"amount": n} for n in range(2, 6)])
    approve(company, "orders", [{"operation": "create", "order": f"O{n}"} for n in range(4)])
    assert [finding.fix for finding in found("always_approved")] == [None, None]
    with pytest.raises(Refused, match="no change"):
        advice.apply_advice(admin_named("admin"), found("always_approved")[0].key)


def test_a_fix_that_has_changed_since_it_was_shown_is_refused(company):
    approve(company, "refund", [{"amount": n} for n in range(4)], by=CFO)
    (shown,) = found("always_approved")
    approve(company, "refund", [{"amount": 9000}], by=CFO)
    with pytest.raises(Conflict, match="has changed"):
        advice.apply_advice(admin_named("admin"), shown.key, version=shown.version)
    with pytest.raises(Conflict, match="no longer applies"):
        advice.apply_advice(admin_named("admin"), "no\0such key")
    assert decision("refund", amount=1) == "pending"


def test_repeated_bad_arguments_come_with_the_commonest_complaint(company):
    for arguments in [{"units": 1}] * 4 + [{"sku": "A", "units": "1"}, {"sku": "A", "units": 1}]:
        company.sales.ask("reserve_stock", arguments)
    (finding,) = found("bad_arguments")
    assert (finding.invalid, finding.calls, "sku" in finding.problem) == (5, 6, True)


def test_look_alikes_count_only_when_the_agent_sees_both(company, sales):
    add_tool(company, "check_stocks", ["send"])
    company.apply()
    assert found("lookalikes") == []
    sales["permissions"].append({"source": "erp", "tool": "check_stocks", "send": "ask"})
    company.apply()
    (pair,) = found("lookalikes")[0].pairs
    assert (pair.first, pair.second, pair.actions_differ) == (("erp", "check_stock"), ("erp", "check_stocks"), True)


def test_stored_advice_changes_no_policy_and_stays_dismissed(company, sales, later, django_assert_num_queries):
    add_tool(company, "check_stocks", ["read"])
    sales.update(token_budget=1, never=[], permissions=[{"source": "erp", "all": "allow"}])
    company.apply()
    read_for_days(company, later)
    revision = snapshot.read_revision()
    advice.refresh()
    with django_assert_num_queries(1):
        top = advice.top_findings(TESTER, 10)
    assert [finding.kind for finding in top] == ["open_ended", "only_reads", "over_budget", "unused", "lookalikes"]
    assert (top, snapshot.read_revision()) == (advice.findings_for(*agent()), revision)
    assert advice.top_findings(TESTER, 10, agent()[0].catalogue.get("erp", "query")) == top[:1]
    advice.dismiss_advice(admin_named("admin"), top[0].key)
    assert advice.top_findings(TESTER, 10) == advice.findings_for(*agent()) == top[1:]
    advice.restore_advice(admin_named("admin"), "sales-assistant")
    assert advice.top_findings(TESTER, 10) == top


def test_the_worker_follows_policy_at_once_and_use_after_a_while(company, sales, later):
    def stored():
        advice.refresh_stale(60)
        return [finding.kind for finding in advice.top_findings(TESTER, 10)]

    assert stored() == []
    sales["token_budget"] = 1
    company.apply()
    assert stored() == ["over_budget"]
    for _ in range(5):
        company.sales.ask("reserve_stock", {})
    assert stored() == ["over_budget"]
    later("11m")
    assert stored() == ["over_budget", "bad_arguments"]
