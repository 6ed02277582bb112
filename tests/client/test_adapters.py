import asyncio
import importlib
import json
import subprocess
import sys
from contextlib import suppress
from decimal import Decimal

import pytest
from toolcontrol_client import Client, Unavailable

from approvals.formats import codec
from approvals.models import Call
from tests.client.conftest import environment, held, outcomes
from tests.company import BIG_ORDER, CFO
from tests.installation import ROOT

FRAMEWORKS = ["openai_agents.App", "langchain.App", "pydantic_ai.App"]
SMALL, BIG, BIGGER, TOO_BIG = (("reserve_stock", {"sku": "A-17", "units": units}) for units in (3, 300, 400, 9000))
LONG = "100.000000000000000001"


def load(name):
    """Late, since the frameworks take seconds to import."""
    module, _, app = name.partition(".")
    return getattr(importlib.import_module(f"tests.client.frameworks.with_{module}"), app)


@pytest.fixture(params=[*FRAMEWORKS, "langchain.AsyncApp", "langchain.GraphApp"])
def make(request, client, tmp_path):
    return lambda client=client, **options: load(request.param)(client, tmp_path, **options)


@pytest.mark.parametrize("source", ["erp", None])
def test_hidden_tools_are_not_shown_and_do_not_run_when_called_anyway(make, source):
    app = make(source=source)
    ending = app.start([("delete_customer", {"customer": "C-9"}), ("unregistered", {})])
    assert app.seen == ["check_stock", "reserve_stock", "refund"]
    assert ending.results.keys() == {"c1", "c2"}
    assert app.ran() == []


def test_parallel_calls_are_each_allowed_denied_edited_or_rejected(make, company, background):
    app = make()
    waiting = background(app.start, [SMALL, TOO_BIG, BIG, BIGGER])
    big, bigger = sorted(held(2), key=lambda call: call["arguments"]["units"])
    company.vote(big, arguments=BIG_ORDER | {"units": 250})
    company.vote(bigger, approve=False, comment="Not this week")
    results = waiting.result(60).results
    assert app.ran() == ["reserved 250", "reserved 3"]
    assert results["c1"] == "reserved 3"
    assert "above the limit of 5000" in results["c2"]
    assert results["c3"].startswith("reserved 250\n\nA person approved this call. They changed its arguments")
    assert "Not this week" in results["c4"]
    assert sorted(outcome["result"] for outcome in outcomes()) == app.ran()


def test_a_wait_that_runs_out_tells_the_model(make):
    app = make(wait=0.05)
    ending = app.start([BIG])
    assert "a person has been asked" in ending.results["c1"]
    assert (ending.paused, app.ran()) == ([], [])


@pytest.mark.parametrize("approve", [False, True])
def test_a_paused_run_goes_on_only_when_the_server_says_so(make, company, approve):
    app = make(pause=True)
    assert len(app.start([SMALL, BIG]).paused) == 1
    assert len(make(pause=True).resume().paused) == 1
    company.vote(*held(), arguments=BIG_ORDER | {"units": 250})
    ending = make(pause=True).resume(approve)
    assert (ending.paused, ending.results["c1"]) == ([], "reserved 3")
    assert ending.results["c2"].startswith("reserved 250")
    assert app.ran() == ["reserved 250", "reserved 3"]
    assert Call.objects.count() == 2


def test_the_frameworks_own_approval_runs_nothing(make):
    app = make(pause=True)
    app.start([BIG])
    ending = make(pause=True).resume(approve=True)
    assert ending.paused or "a person has been asked" in ending.results["c1"]
    assert app.ran() == []


def test_an_edit_keeps_every_digit(make, company):
    app = make(pause=True)
    app.start([("refund", {"amount": 19.9})])
    company.vote(*held(), by=CFO, arguments={"amount": Decimal(LONG)})
    app.resume()
    assert app.ran() == [f"refunded {LONG}"]


def test_a_tool_that_raises_is_reported_as_failed(make):
    with suppress(RuntimeError):
        make().start([("check_stock", {"sku": "A-17"})])
    assert outcomes() == [{"status": "failed", "result": "RuntimeError: The ERP is down."}]


def test_an_outage_during_a_run_blocks_the_call_and_one_before_it_is_raised(make, company, faulty):
    faulty.behind, faulty.script = company.url, ["pass", (500, "", {})]
    with Client(faulty.url, company.sales.key) as client:
        app = make(client)
        assert "nothing is allowed" in app.start([SMALL]).results["c1"]
        with pytest.raises(Unavailable):
            make(client).start([SMALL])
    assert app.ran() == []


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_another_process_resumes_a_paused_run(framework, client, company, tmp_path):
    app = load(framework)(client, tmp_path, pause=True)
    assert len(app.start([SMALL, BIG, BIGGER]).paused) == 2
    big, bigger = sorted(held(2), key=lambda call: call["arguments"]["units"])
    company.vote(big)
    company.vote(bigger, approve=False, comment="Not this week")
    code = f"""
import json, toolcontrol_client
from {type(app).__module__} import App
print(json.dumps(App(toolcontrol_client.Client(), {str(tmp_path)!r}, pause=True).resume().results))"""
    env = environment(company.url, company.sales.key)
    results = json.loads(subprocess.check_output([sys.executable, "-c", code], env=env, cwd=ROOT))
    assert results["c2"] == "reserved 300"
    assert "Not this week" in results["c3"]
    assert app.ran() == ["reserved 3", "reserved 300"]


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_a_frameworks_tools_can_be_imported_and_then_called(framework, client, company, tmp_path):
    app = load(framework)(client, tmp_path, source="shop")
    app.write_definitions(tmp_path / "tools.json")
    definitions = codec.loads((tmp_path / "tools.json").read_bytes())["tools"]
    company.policy["sources"]["shop"] = {"definitions": definitions, "tools": {"unregistered": {"actions": ["read"]}}}
    company.policy["agents"]["sales-assistant"]["permissions"].append({"source": "shop", "read": "allow"})
    company.apply()
    app.start([("unregistered", {})])
    assert app.seen == app.ran() == ["unregistered"]


@pytest.mark.parametrize("framework", ["openai_agents.App", "pydantic_ai.App"])
def test_a_models_own_digits_reach_the_approver_and_the_tool(framework, client, company, tmp_path, background):
    app = load(framework)(client, tmp_path)
    waiting = background(app.start, [("refund", f'{{"amount": {LONG}}}')])
    [call] = held()
    company.vote(call, by=CFO)
    waiting.result(60)
    assert app.ran() == [f"refunded {call['arguments']['amount']}"] == [f"refunded {LONG}"]


@pytest.mark.parametrize("framework", ["langchain.App", "langchain.AsyncApp", "pydantic_ai.App"])
def test_an_unchecked_tool_is_left_alone(framework, client, tmp_path):
    app = load(framework)(client, tmp_path, unchecked=["unregistered"])
    app.start([("unregistered", {})])
    assert "unregistered" in app.seen
    assert (app.ran(), Call.objects.count()) == (["unregistered"], 0)


def test_an_openai_tools_own_approval_comes_first_and_does_not_replace_the_servers(client, tmp_path):
    app = load("openai_agents.App")(client, tmp_path, pause=True)
    app.tool_options = {"needs_approval": True}
    assert app.start([SMALL, TOO_BIG]).paused == ["c1", "c2"]
    app.resume(approve=True)
    assert app.ran() == ["reserved 3"]


def test_an_outage_leaves_an_openai_run_paused(company, faulty, tmp_path):
    faulty.behind, faulty.script = company.url, ["pass"]
    with Client(faulty.url, company.sales.key) as client:
        app = load("openai_agents.App")(client, tmp_path, pause=True)
        app.start([BIG])
        company.vote(*held())
        faulty.script = ["pass", (500, "", {}), "pass"]
        assert app.resume().paused == ["c1"]
        assert app.resume().results == {"c1": "reserved 300"}


def test_an_openai_call_that_was_released_a_while_ago_is_checked_again(client, company, tmp_path, monkeypatch):
    app = load("openai_agents.App")(client, tmp_path, pause=True)
    monkeypatch.setattr("toolcontrol_client.openai_agents._FRESH", 0)
    app.start([BIG])
    company.vote(*held())
    assert app.resume().results == {"c1": "reserved 300"}
    assert Call.objects.get().events.filter(kind="call.repeated").count() == 1


def test_an_openai_tool_invoked_without_its_guardrails_is_still_checked(client, tmp_path):
    app = load("openai_agents.App")(client, tmp_path)
    from agents import WebSearchTool
    from agents.tool_context import ToolContext
    from toolcontrol_client.openai_agents import guard

    text = json.dumps(TOO_BIG[1])
    context = ToolContext(None, tool_name="reserve_stock", tool_call_id="c1", tool_arguments=text)
    assert "above the limit" in asyncio.run(guard(client, "erp", app.tools())[1].on_invoke_tool(context, text))
    with pytest.raises(TypeError, match="WebSearchTool"):
        guard(client, "erp", [WebSearchTool()])
