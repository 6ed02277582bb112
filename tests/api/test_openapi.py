import re

import httpx2
import jsonschema_rs

from tests.calls.steps import SMALL_ORDER, order
from tests.company import BIG_ORDER


def test_the_document_needs_no_key(empty):
    assert httpx2.get(f"{empty}/api/v1/openapi.json", verify=False).json()["openapi"] == "3.1.0"


def test_every_documented_answer_occurs_and_matches_the_document(company):
    sales, responses = company.sales, []
    document = sales.get("openapi.json").json()
    sales.http.event_hooks["response"] = [responses.append]

    allowed, denied = order(company, SMALL_ORDER, call_id="a"), sales.ask("nothing")
    verbatim = {"type": "tool_use", "id": "b", "name": "reserve_stock", "input": BIG_ORDER}
    held = sales.ask(call=verbatim)
    company.vote(held, comment="Yes")
    for call in (allowed, denied, held, {"id": "missing"}):
        for wait in (0, -1):
            sales.get(f"decisions/{call['id']}", wait=wait)
        for body in ({"status": "succeeded", "result": [1]}, {}):
            sales.post(f"decisions/{call['id']}/outcome", body)
        sales.post(f"decisions/{call['id']}/cancel")
    order(company, SMALL_ORDER, call_id="a")
    for body in ({}, {"tool": "other", "call_id": "a"}):
        sales.post("decisions", body)
    for format in ("mcp", "none"):
        sales.get("tools", format=format)
    for path in ("decisions", f"decisions/{held['id']}/outcome"):
        sales.post(path, "x" * 2**22)
    del sales.http.headers["Authorization"]
    documented = set()
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            sales.http.request(method, path.format(id=held["id"]))
            documented |= {(path, status) for status in operation["responses"] if status not in ("429", "503")}

    # The document lets later releases add fields, but this release must send none that it leaves out.
    for schema in document["components"]["schemas"].values():
        schema["additionalProperties"] = False
    seen = set()
    for response in responses:
        path, status = re.sub("decisions/[^/]+", "decisions/{id}", response.url.path), str(response.status_code)
        described = document["paths"][path][response.request.method.lower()]["responses"][status]
        schema = described["content"][response.headers["content-type"]]["schema"] | {
            "components": document["components"]
        }
        jsonschema_rs.validator_for(schema, validate_formats=True, offline=True).validate(response.json())
        seen.add((path, status))
    assert seen == documented
