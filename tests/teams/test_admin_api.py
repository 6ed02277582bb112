import json
import os
import re
import threading
from collections import Counter

import httpx2
import pytest
import schemathesis
from django.db import connection
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode, checks

from approvals import changes
from approvals.formats import codec
from approvals.models import AdminToken, Call, Event, Tool
from approvals.policy import exporting
from tests.actors import TESTER
from tests.company import Runtime
from tests.management.shell import Shell
from tests.teams.conftest import SAM, browser_of, ok

EXAMPLES = int(os.environ.get("TEST_API_EXAMPLES", "12"))
TRACE = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"


def status(firm, token, path="/api/admin/v1/policy"):
    return httpx2.get(firm.url + path, headers={"Authorization": f"Bearer {token}"} if token else {}).status_code


def test_a_token_is_hashed_named_in_the_trail_and_ends(firm, tmp_path, later):
    shell = Shell(tmp_path)
    token, brief = (shell.run("tokens", "create", *more).strip() for more in (["ci"], ["brief", "--expires-in", "1h"]))
    assert token[-20:] not in str([*AdminToken.objects.values()]) + shell.run("audit", "export")
    assert [status(firm, each) for each in (token, brief, "", firm.seller.key, token[:-1])] == [200, 200, 401, 401, 401]
    assert status(firm, token, "/api/v1/tools") == 401
    httpx2.post(f"{firm.url}/api/admin/v1/agents/seller/pause", headers={"Authorization": f"Bearer {token}"})
    assert Event.objects.get(kind="agent.paused").actor == "token:ci"
    later("2h")
    shell.run("tokens", "revoke", "ci")
    assert [status(firm, each) for each in (token, brief)] == [401, 401]
    assert [line.split()[3] for line in shell.run("tokens", "list").splitlines()[1:]] == ["expired", "revoked"]


def test_a_token_from_the_dashboard_is_its_makers_teams_and_can_be_revoked_there(firm):
    sam = browser_of(SAM)
    token = sam.post("/settings/tokens/", {"name": "ci", "days": 30, "team": ""}).context["secret"]
    row = AdminToken.objects.get()
    assert (row.team, row.sponsor, status(firm, token)) == ("sales", SAM, 200)
    assert token not in sam.get("/settings/tokens/").text
    sam.post(f"/settings/tokens/{row.pk}/revoke/")
    assert status(firm, token) == 401


def test_a_token_cannot_vote(firm):
    api, held = firm.api(), firm.seller.ask("reserve_stock", {"units": 200})
    for path in (f"/approvals/{held['id']}/", f"/api/admin/v1/calls/{held['id']}", f"/api/v1/decisions/{held['id']}"):
        assert api.post(firm.url + path, data={"verdict": "approve"}).status_code in (302, 401, 403, 405)
    assert firm.seller.status(held) == "pending"


def test_a_read_only_token_plans_and_changes_nothing(firm):
    api, before = firm.api(read_only=True), exporting.export(TESTER)
    assert ok(api.post("policy?dry_run=true", json=firm.seller_up_to(500)))["changes"][0]["kind"] == "agent.changed"
    changing = ["policy", "stop", "agents/seller/keys", "agents/seller/pause", "versions/1/restore"]
    assert {api.post(path, json={}).status_code for path in changing} == {403}
    assert exporting.export(TESTER) == before


def test_a_misspelled_dry_run_and_a_stale_plan_change_nothing(firm):
    api, file = firm.api(), firm.seller_up_to(500)
    assert [api.post(f"policy?{query}", json=file).status_code for query in ("dryrun=true", "dry_run=maybe")] == [
        400
    ] * 2
    plan = ok(api.post("policy?dry_run=true", json=file))["plan"]
    firm.apply(firm.seller_up_to(50))
    assert api.post("policy", json=file, params={"plan": plan}).status_code == 409
    assert firm.reserving(60) == "pending"


def test_an_agent_is_provisioned_from_nothing(firm):
    api = firm.api(team="sales")
    ok(api.post("policy", json={"sources": {"notes": {"definitions": [{"name": "jot"}]}}}))
    [tool] = ok(api.get("tools", params={"source": "notes", "state": "unreviewed"}))["items"]
    assert api.post(f"tools/{tool['id']}/review", json={"meaning": "another"}).status_code == 409
    ok(api.post(f"tools/{tool['id']}/review", json={"meaning": tool["meaning"], "settings": {"actions": ["write"]}}))
    assert (
        ok(api.put("agents/scribe", json={"permissions": [{"source": "notes", "write": "allow"}]}))["team"] == "sales"
    )
    firm.runtimes.append(scribe := Runtime(firm.url, ok(api.post("agents/scribe/keys"))["key"]))
    call = scribe.ask("jot", {})
    assert ok(api.get(f"calls/{call['id']}"))["decision"] == "allow"
    ok(api.post("agents/scribe/pause"))
    assert scribe.ask("jot", {})["reason"] == "agent_paused"
    [key] = ok(api.get("agents/scribe/keys"))["items"]
    assert ok(api.delete(f"agents/scribe/keys/{key['prefix']}"))["state"] == "revoked"
    assert scribe.get("tools").status_code == 401


def test_every_reference_in_the_document_leads_somewhere(firm):
    text = firm.api().get("openapi.json").text
    known = {f"#/components/schemas/{name}" for name in json.loads(text)["components"]["schemas"]}
    assert set() < set(re.findall(r'"\$ref": ?"([^"]+)"', text)) <= known


def test_numbers_stay_exact(firm):
    api = firm.api()
    body = json.dumps(firm.seller_up_to(123)).replace("123", "100.000000000000000001")
    ok(api.post("policy", content=body))
    assert "100.000000000000000001" in api.get("policy").text


def test_pages_give_each_row_once(firm):
    api, seen, after = firm.api(), [], ""
    while after is not None:
        page = ok(api.get("tools", params={"limit": 3, "after": after}))
        seen, after = seen + [tool["id"] for tool in page["items"]], page["next"]
    assert seen == sorted(Tool.objects.values_list("pk", flat=True))


def follow(api, after="", limit=2):
    items = []
    while (page := ok(api.get("audit", params={"after": after, "limit": limit})))["items"]:
        items, after = items + page["items"], page["next"]
    return items, page["next"]


def test_the_feed_and_the_command_share_their_records_and_cursor(firm, tmp_path):
    api, shell = firm.api(), Shell(tmp_path)
    firm.vote(firm.seller.ask("reserve_stock", {"units": 200}))
    items, cursor = follow(api)
    assert sorted(map(codec.canonical, items)) == sorted(
        codec.canonical(json.loads(line)) for line in shell.run("audit", "export").splitlines()
    )
    shell.run("audit", "export", "--after", "0")
    assert shell.errors.strip() == f"Next: {cursor}"
    call = firm.seller.ask("check_stock", {})
    assert [item["id"] for item in follow(api, cursor)[0]] == [call["id"]]
    assert [json.loads(line)["id"] for line in shell.run("audit", "export", "--after", cursor).splitlines()] == [
        call["id"]
    ]
    assert [api.get(f"audit?after={bad}").status_code for bad in ("x", "999999999999.1")] == [400, 409]


def test_the_feed_misses_no_record_that_commits_after_a_later_one(firm):
    if connection.vendor != "postgresql":
        pytest.skip("SQLite has one writer at a time")
    api, written, release = firm.api(), threading.Event(), threading.Event()
    cursor = follow(api)[1]

    def slow():
        with changes.recording():
            changes.record(TESTER, "test.slow")
            written.set()
            release.wait(60)
        connection.close()

    writer = threading.Thread(target=slow)
    writer.start()
    written.wait(60)
    with changes.recording():
        changes.record(TESTER, "test.quick")
    threading.Timer(0.5, release.set).start()
    first, cursor = follow(api, cursor)
    writer.join()
    assert [item["kind"] for item in first + follow(api, cursor)[0]] == ["test.slow", "test.quick"]


@pytest.mark.parametrize(
    ("sent", "kept"), [(TRACE, TRACE), (TRACE.upper(), None), ("00-" + "0" * 32 + TRACE[35:], None)]
)
def test_a_runtimes_traceparent_is_kept_with_its_call(firm, admin, sent, kept):
    firm.seller.http.headers["traceparent"] = sent
    call = firm.seller.ask("check_stock", {})
    assert (call["decision"], Call.objects.get().traceparent) == ("allow", kept)
    assert ok(firm.api().get(f"calls/{call['id']}"))["traceparent"] == kept
    assert len(admin.get("/activity/", {"q": TRACE.split("-")[1]}).context["rows"]) == bool(kept)


@pytest.mark.parametrize("mode", [GenerationMode.POSITIVE, GenerationMode.NEGATIVE])
def test_generated_requests_get_the_answers_that_the_document_describes(firm, mode):
    api, call = firm.api(), firm.seller.ask("check_stock", {})
    schema = schemathesis.openapi.from_url(f"{firm.url}/api/admin/v1/openapi.json")
    schema.config.generation.update(with_security_parameters=False, allow_extra_parameters=False)
    real = {"agents": "seller", "sources": "crm", "tools": Tool.objects.first().pk, "calls": call["id"], "versions": 1}
    wanted = [
        checks.not_a_server_error,
        checks.status_code_conformance,
        checks.content_type_conformance,
        checks.response_schema_conformance,
        checks.negative_data_rejection,
    ]
    seen = Counter()
    # Archiving comes last, or the others would find no agent.
    for operation in sorted((each.ok() for each in schema.get_all_operations()), key=lambda o: o.method == "delete"):
        if mode is GenerationMode.NEGATIVE and not (operation.query or operation.body):
            continue

        @settings(max_examples=EXAMPLES, suppress_health_check=list(HealthCheck))
        @given(operation.as_strategy(mode), st.booleans())
        def exchange(case, use_real):
            thing = real.get(case.path.split("/")[4])
            if use_real and thing and case.path_parameters and mode is GenerationMode.POSITIVE:
                case.path_parameters[next(iter(case.path_parameters))] = thing
            response = case.call(headers={"Authorization": api.headers["Authorization"]})
            case.validate_response(response, checks=wanted)
            seen[response.status_code] += 1

        exchange()
    assert ({200, 404, 422} if mode is GenerationMode.POSITIVE else {400}) <= seen.keys() and 401 not in seen, seen
