"""Records a release's database and API, for later ones to replay.

    python manage.py shell -c 'from tests.compatibility.record import main; main("0.2.0")'

A recording is never made again or edited. Its key, link and secret key open nothing but the recording itself.
"""

import copy
import gzip
import json
import tempfile
from pathlib import Path

from approvals.formats import codec
from tests.company import BIG_ORDER, LEAD, POLICY, Runtime
from tests.installation import Installation, answer_by_link, eventually

SMALL_ORDER = {"sku": "Ñ-17", "units": 3}
LOGIN = {"user": "ana", "password": "correct-horse"}
# These differ from one run to the next, or are prose.
VARYING = ("id", "created_at", "expires_at", "message", "detail", "content", "output", "error")


def verbatim(call):
    return "POST", "decisions", {"call": call}


def asking(tool, arguments, **more):
    return "POST", "decisions", {"tool": tool, "arguments": arguments, **more}


# `{id}` is the id in the latest answer that had one.
REQUESTS = [
    *(("GET", f"tools?format={name}", None) for name in ("mcp", "openai", "openai-responses", "anthropic", "gemini")),
    asking("erp__reserve_stock", SMALL_ORDER, call_id="before"),
    asking("erp__reserve_stock", BIG_ORDER, call_id="held"),
    asking("login", LOGIN, source="erp"),
    asking("erp__check_stock", {"sku": "A-17"}, context={"shop": 1}, on_behalf_of="rep@example.com", justification="x"),
    asking("erp__delete_customer", {"customer": "7"}),
    asking("erp__nothing", {}),
    asking("erp__reserve_stock", {"sku": "A-17", "units": "3"}),
    asking("erp__reserve_stock", {"sku": "A-17", "units": 6000}),
    asking("erp__query", {"statement": "SELECT 1"}),
    *[asking("erp__reserve_stock", {"sku": "B", "units": 1}, call_id="new", attempt="a")] * 2,
    ("POST", "decisions/{id}/outcome", {"status": "unknown"}),
    asking("erp__reserve_stock", {"sku": "B", "units": 1}, accept_edits=False, wait=0),
    ("GET", "decisions/{id}?wait=0", None),
    ("POST", "decisions/{id}/cancel", None),
    ("POST", "decisions/{id}/outcome", {"status": "failed"}),
    asking("erp__reserve_stock", {"sku": "C", "units": 1}, call_id="new"),
    verbatim({"id": "1", "type": "function", "function": {"name": "erp__refund", "arguments": '{"amount": 5}'}}),
    verbatim({"type": "function_call", "call_id": "2", "name": "erp__refund", "arguments": "{"}),
    verbatim({"type": "tool_use", "id": "3", "name": "erp__orders", "input": {"operation": "cancel"}}),
    verbatim({"functionCall": {"name": "erp__orders", "args": {"operation": "get"}}}),
    ("POST", "decisions", {"tool": 7}),
    ("GET", "decisions/00000000-0000-0000-0000-000000000000", None),
]


def converse(runtime, requests):
    call_id = ""
    for method, path, body in requests:
        response = runtime.http.request(method, f"/api/v1/{path.replace('{id}', call_id)}", json=body)
        call_id = response.json().get("id", call_id)
        yield {"request": [method, path, body], "status": response.status_code, "answer": response.json()}


def main(version):
    (target := Path(__file__).parent / version).mkdir()
    policy = copy.deepcopy(POLICY)
    policy["approvers"]["sales-leads"] |= {"expires_in": "3650d", "use_within": "3650d"}
    with tempfile.TemporaryDirectory() as folder, Installation(folder) as place:
        place.use_smtp()
        (place.folder / "policy.json").write_text(codec.dumps(policy))
        place.env["LOGNAME"] = "operator"
        place.run("policy", "apply", "policy.json")
        sales = Runtime(place.url, place.run("keys", "create", "sales-assistant").stdout.strip())
        place.serve()
        sales.report(sales.ask("erp__reserve_stock", SMALL_ORDER, call_id="before"), "succeeded", {"reservation": 7})
        sales.ask("erp__login", LOGIN)
        answer_by_link(eventually(lambda: place.mailbox.links(LEAD))[0], "approve", "Fine.")
        sales.ask("erp__reserve_stock", BIG_ORDER, call_id="held")
        link = eventually(lambda: place.mailbox.links(LEAD)[1:])[0]
        recording = {
            "secret_key": (place.folder / "data/secret-key").read_text(),
            "key": sales.key,
            "link": link.removeprefix(place.url),
            "head": place.run("audit", "verify").stdout.split()[-1],
            "trail": [json.loads(line) for line in place.run("audit", "export").stdout.splitlines()],
            "policy": place.run("policy", "export").stdout,
        }
        place.run("data", "backup", "copy.sqlite3")
        (target / "db.sqlite3.gz").write_bytes(gzip.compress((place.folder / "copy.sqlite3").read_bytes()))
        answer_by_link(link, "approve")
        recording["conversation"] = list(converse(sales, REQUESTS))
    (target / "recording.json").write_text(json.dumps(recording, indent=1) + "\n")
