"""Records a release's database and API, for later ones to replay.

    python manage.py shell -c 'from tests.compatibility.record import main; main("0.2.0")'

It needs TEST_POSTGRES_URL. To record another release than this checkout, name its commands in TEST_INSTALLED_BIN.
A recording is never made again or edited. Its key, token, links and secret key open nothing but the recording itself.
"""

import copy
import gzip
import json
import secrets
import subprocess
import tempfile
from pathlib import Path

import httpx2

from approvals.engine.fields import duration
from approvals.formats import codec
from tests import needs
from tests.company import BIG_ORDER, LEAD, POLICY, Runtime
from tests.installation import Installation, answer_by_link, eventually

SMALL_ORDER = {"sku": "Ñ-17", "units": 3}
LOGIN = {"user": "ana", "password": "correct-horse"}
HELD_LOGIN = {"user": "bo", "password": "battery-staple"}
CLAIMED_ORDER = {"sku": "A-18", "units": 200}
INVITED = "invited@example.com"
# So that nothing in a recording runs out.
LONG = "3650d"
INVITE = f"""
from django.core.management import call_command
from approvals.policy import people
people.INVITATION_LIFE *= 520
call_command("people", "invite", "{INVITED}", "--level", "auditor")
"""
ADMIN_PATHS = ["policy", "agents", "sources", "versions", "versions/1"]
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
    # The held call with a secret, the running grant, and the last 96 units of the limit, after which nothing fits.
    asking("erp__login", HELD_LOGIN, call_id="secret"),
    asking("erp__orders", {"operation": "create", "order": "2"}),
    asking("erp__reserve_stock", {"sku": "D", "units": 96}),
    asking("erp__reserve_stock", {"sku": "D", "units": 95}),
    asking("erp__reserve_stock", {"sku": "E", "units": 1}),
]


def converse(runtime, requests):
    call_id = ""
    for method, path, body in requests:
        response = runtime.http.request(method, f"/api/v1/{path.replace('{id}', call_id)}", json=body)
        call_id = response.json().get("id", call_id)
        yield {"request": [method, path, body], "status": response.status_code, "answer": response.json()}


def read_as_admin(url, token, paths):
    with httpx2.Client(base_url=f"{url}/api/admin/v1/", headers={"Authorization": f"Bearer {token}"}) as admin:
        return {path: admin.get(path).raise_for_status().json() for path in paths}


def main(version):
    for database in ("sqlite", "postgresql"):
        (target := Path(__file__).parent / f"{version}-{database}").mkdir()
        with tempfile.TemporaryDirectory() as folder, Installation(folder) as place:
            place.env |= {"LOGNAME": "operator", "TOOLCONTROL_SECRET_KEY": secrets.token_hex(32)}
            if database == "postgresql":
                place.use_postgres(needs.postgres())
            _record(place, target)


def _record(place, target):
    place.use_smtp()
    (place.folder / "policy.json").write_text(codec.dumps(_policy()))
    place.run("policy", "apply", "policy.json", "--comment", "The first.")
    (place.folder / "guard.yaml").write_text("settings: {second_person: true}")
    place.run("policy", "apply", "guard.yaml")
    sales = Runtime(place.url, place.run("keys", "create", "sales-assistant").stdout.strip())
    token = place.run("tokens", "create", "deploy", "--team", "sales").stdout.strip()
    place.serve()
    links = _make_history(place, sales)
    recording = {
        "secret_key": place.env["TOOLCONTROL_SECRET_KEY"],
        "key": sales.key,
        "token": token,
        "admin": read_as_admin(place.url, token, ADMIN_PATHS),
        "links": [link.removeprefix(place.url) for link in links],
        "invitation": place.run("shell", "--no-imports", "-c", INVITE).stdout.strip().removeprefix(place.url),
        "head": place.run("audit", "verify").stdout.split()[-1],
        "trail": [json.loads(line) for line in place.run("audit", "export").stdout.splitlines()],
        "policy": place.run("policy", "export").stdout,
    }
    _back_up(place, target)
    for link in links:
        answer_by_link(link, "approve")
    recording["conversation"] = list(converse(sales, REQUESTS))
    (target / "recording.json").write_text(json.dumps(recording, indent=1) + "\n")


def _policy():
    policy = copy.deepcopy(POLICY)
    policy["approvers"]["sales-leads"] |= {"expires_in": LONG, "use_within": LONG, "max_grant": LONG}
    policy["teams"] = {"sales": {"admins": ["sales-admin@example.com"]}}
    policy["sources"]["erp"]["shared_with"] = {"sales": ["read", "write", "send"]}
    policy["agents"]["sales-assistant"]["team"] = "sales"
    reserving = policy["agents"]["sales-assistant"]["permissions"][0]
    reserving["limits"] = [{"sum": "units", "max": 600, "per": LONG, "otherwise": "deny"}]
    return policy


def _make_history(place, sales):
    """Gives the links of the calls that it leaves held."""

    def hold(tool, arguments, **more):
        before = set(place.mailbox.links(LEAD))
        sales.ask(tool, arguments, **more)
        return eventually(lambda: set(place.mailbox.links(LEAD)) - before).pop()

    sales.http.headers["traceparent"] = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"
    sales.report(sales.ask("erp__reserve_stock", SMALL_ORDER, call_id="before"), "succeeded", {"reservation": 7})
    answer_by_link(hold("erp__login", LOGIN), "approve", "Fine.")
    answer_by_link(hold("erp__reserve_stock", CLAIMED_ORDER), "approve")
    sales.ask("erp__reserve_stock", CLAIMED_ORDER)
    grant = {"grant": "tool", "grant_length": f"{duration(LONG).total_seconds():.0f}s"}
    answer_by_link(hold("erp__orders", {"operation": "create", "order": "1"}), "approve", **grant)
    return [hold("erp__reserve_stock", BIG_ORDER, call_id="held"), hold("erp__login", HELD_LOGIN, call_id="secret")]


def _back_up(place, target):
    if url := place.env.get("TOOLCONTROL_DATABASE_URL"):
        subprocess.run(["pg_dump", "--format=custom", "--file", target / "db.dump", url], check=True)
    else:
        place.run("data", "backup", "copy.sqlite3")
        (target / "db.sqlite3.gz").write_bytes(gzip.compress((place.folder / "copy.sqlite3").read_bytes()))
