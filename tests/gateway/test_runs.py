import json

import pytest

from approvals.gateway import results
from approvals.models import Call
from tests.gateway.conftest import PERMISSION


@pytest.mark.parametrize(
    ("meta", "header", "run"),
    [("a", None, "a"), (None, "Grüße", "Grüße"), ("a", "b", "a"), (None, None, None)],
)
def test_the_run_comes_from_meta_or_else_the_header(clerk, meta, header, run):
    headers = {"Toolcontrol-Run": header.encode()} if header else {}
    result = clerk.call("shop__look", meta={"toolcontrol/run": meta}, headers=headers)
    assert Call.objects.get(uuid=result.about["id"]).run == run


@pytest.mark.parametrize("run", [7, "x" * 513, "a\0"])
def test_a_call_with_a_bad_run_is_not_run(clerk, run):
    result = clerk.call("shop__look", meta={"toolcontrol/run": run})
    assert result["isError"]
    assert "A run is named by" in result.text
    assert not Call.objects.exists()


@pytest.mark.parametrize("structured", [False, True])
def test_a_result_too_long_for_the_trail_serves_the_very_next_call(front, clerk, shop, structured):
    rules = [{"lookup": "order.total", "one_of": [80.1], "otherwise": "deny"}]
    paying = {"source": "shop", "tool": "pay", "send": "allow", "lookups": {"order": {"tool": "look", "same": []}}}
    front.employ(permissions=[PERMISSION, paying | {"rules": rules}])
    order, run = {"notes": "long " * 20_000, "total": 80.1}, {"toolcontrol/run": "r"}
    result = {"content": [], "structuredContent": order} if structured else results.text(json.dumps(order))
    assert "Look the order up with look first." in clerk.call("shop__pay", meta=run).text
    shop.order(reply={"result": result})
    clerk.call("shop__look", meta=run)
    shop.order()
    assert clerk.call("shop__pay", meta=run).about["reason"] == "permitted"


@pytest.mark.parametrize("place", ["meta", "headers"])
def test_a_clients_traceparent_is_kept_with_its_call(clerk, place):
    trace = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"
    clerk.call("shop__look", **{place: {"traceparent": trace}})
    assert Call.objects.get().traceparent == trace
