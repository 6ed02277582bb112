import pytest

from approvals.insights import advice
from approvals.policy import snapshot
from tests.actors import TESTER
from tests.calls.shop import Shop
from tests.views.agents.test_previews import words
from tests.views.conftest import admin  # noqa: F401

INSIDE = {"argument": "to", "email_domains": ["example.com"]}


@pytest.fixture
def shop(company):
    shop = Shop(company)
    shop.change(shop.refunding, send="ask")
    shop.change(shop.mailing, rules=[])
    return shop


def found():
    policy = snapshot.current().policy
    return [each for each in advice.findings_for(policy, policy.agents["support"]) if each.kind == "can_leak"]


def test_one_click_makes_a_tainted_run_ask_before_it_sends_in_any_source(shop, admin):  # noqa: F811
    shop.policy["agents"]["support"]["permissions"].append({"source": "erp", "tool": "email_customer", "send": "allow"})
    shop.change({})
    advice.refresh_agent("support")
    [finding] = found()
    assert advice.top_findings(TESTER, 1) == [finding]
    told = words(admin.get("/agents/support/advice/"))
    assert "untrusted text with read_ticket" in told
    assert "sends with email_customer and send_mail" in told
    assert "send_mail in shop · Added: Ask when the run has taken in untrusted text." in told
    admin.post("/agents/support/advice/", {"apply": "", "key": finding.key, "version": finding.version})
    assert found() == []
    assert shop.mail()["decision"] == "allow"
    shop.ask("read_ticket")
    assert shop.mail()["decision"] == shop.ask("email_customer")["decision"] == "pending"


@pytest.mark.parametrize(
    ("mailing", "is_open"),
    [
        ({"send": "ask"}, False),
        ({"rules": [INSIDE | {"otherwise": "deny"}]}, False),
        ({"rules": [{"any_of": [{"untainted": True}, INSIDE], "otherwise": "ask"}]}, False),
        ({"rules": [{"any_of": [{"untainted": True}, {"hours": "09:00-17:00"}], "otherwise": "ask"}]}, True),
        ({"rules": [{"untainted": True, "actions": ["write"], "otherwise": "ask"}]}, True),
    ],
)
def test_it_is_said_only_while_sending_is_free(shop, mailing, is_open):
    shop.change(shop.mailing, **mailing)
    assert bool(found()) == is_open


def test_an_agent_needs_untrusted_text_and_private_data_to_leak(shop):
    shop.change(shop.reading, tool=["read_ticket"])
    assert found()[0].private == ("read_ticket",)
    shop.policy["sources"]["shop"]["definitions"].append({"name": "web_search", "inputSchema": {"type": "object"}})
    shop.tools["web_search"] = {"actions": ["read"], "untrusted": True}
    for tools in (["web_search"], ["get_order"]):
        shop.change(shop.reading, tool=tools)
        assert found() == []


def test_it_warns_when_the_agent_names_no_runs(shop):
    assert not found()[0].lacks_runs
    shop.ask("get_order", run=None)
    assert found()[0].lacks_runs
    shop.ask("get_order")
    assert not found()[0].lacks_runs


def test_what_the_provider_fetches_taints_no_run_so_the_fix_always_asks(shop):
    shop.policy["sources"]["shop"]["definitions"].append({"type": "web_search_20250305", "name": "web_search"})
    shop.change(shop.tools, web_search={"actions": ["read"], "untrusted": True})
    advice.apply_advice(TESTER, found()[0].key)
    assert found() == []
    assert shop.mail()["decision"] == "pending"
