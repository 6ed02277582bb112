"""Walks every page and route as sales' admin, with finance's things as the arguments and then with sales' own."""

import re
from datetime import timedelta
from urllib.parse import unquote

import pytest
from django.urls import reverse

from approvals.insights import advice, tallies
from approvals.models import AdminToken, Agent, ChangeRequest, Connection, Event, Grant, Key, Person, Tool, Version
from approvals.models.channels import Target
from approvals.policy import exporting, people, snapshot
from tests.actors import TESTER
from tests.teams.conftest import FINANCE_ADMIN, SAM, browser_of, ok
from tests.views.conftest import person
from tests.views.test_access import ROUTES, try_once
from tests.views.tools.pages import text

MARK = "zebra"
QUERY = "?q=e&source=erp"


def things_of(firm, team, runtime, held, approver, **names):
    agent, api = Agent.objects.get(name=names["agent"]), firm.api(f"{names['agent']}-token", team=team)
    firm.vote(runtime.ask(*held), by=approver, grant_scope="call", grant_length=timedelta(hours=1))
    call = runtime.ask(held[0], held[1] | {"note": names["agent"]}, run="one")
    runtime.ask(f"unknown_{names['agent']}", {})
    ok(api.post("policy", json={"roles": {f"{names['role']}-2": {}}}, params={"comment": names["agent"]}))
    return names | {
        "team": team,
        "index": 0,
        "call": call["id"],
        "version": Version.objects.latest("number").number,
        "tool": Tool.objects.filter(source__name=names["source"]).earliest("pk").pk,
        "key": Key.objects.get(agent=agent).pk,
        "prefix": Key.objects.get(agent=agent).prefix,
        "token": AdminToken.objects.get(team=team).pk,
        "grant": Grant.objects.get(agent=agent).pk,
        "person": Person.objects.get(email=approver).pk,
        "connection": Connection.objects.create(
            person=Person.objects.get(email=approver), agent=agent, grant_id=team
        ).pk,
        "api": api,
    }


@pytest.fixture
def sides(firm):
    person("admin")
    theirs = things_of(
        firm,
        "finance",
        firm.payer,
        ("refund", {"amount": 900}),
        "zebra-cfo@example.com",
        agent="zebra-bot",
        role="zebra-role",
        group="zebra-group",
        source="zebra-bank",
    )
    ours = things_of(
        firm,
        "sales",
        firm.seller,
        ("reserve_stock", {"units": 900}),
        "lead@example.com",
        agent="seller",
        role="reader",
        group="leads",
        source="crm",
    )
    for _ in range(37):
        firm.payer.ask("wire_zebra", {"command": "pay"})
    firm.apply({"settings": {"second_person": True}})
    for side in (theirs, ours):
        waiting = side["api"].post(
            "policy",
            json={
                "roles": {
                    side["role"]: {
                        "permissions": [{"source": side["source"], "all": "allow"}, {"source": "erp", "read": "allow"}]
                    }
                },
                "approvers": {side["group"]: {"members": [f"{side['agent']}@example.com"]}},
            },
        )
        side["change"] = waiting.json()["id"]
    firm.work()
    tallies.catch_up()
    for name in ("seller", "zebra-bot"):
        advice.refresh_agent(name)
    links = {"approval link": "none", "setup link": "none", "made-up token": "none"}
    links["invitation link"] = "none"
    for side in (theirs, ours):
        # Last, so that no delivery is ever tried.
        target = Target.objects.create(kind="webhook", name=f"{side['agent']}-hook", team=side["team"], credentials={})
        side |= links | {"target": target.pk}
    return theirs, ours


def pages(side):
    for name, (guard, *arguments) in ROUTES.items():
        if guard != "public":
            yield guard, arguments, reverse(name, args=[side[each] for each in arguments])


def body(answer):
    if not answer.streaming:
        return answer.text
    return b"".join(answer).decode()


def leaks(content, path):
    """An address that the browser sent may come back."""
    for own in re.findall(rf"[\w-]*{MARK}[\w-]*", unquote(path)):
        content = content.replace(own, "")
    return re.findall(rf".{{0,60}}{MARK}.{{0,40}}", content, re.IGNORECASE)[:1]


@pytest.mark.filterwarnings("ignore:StreamingHttpResponse must consume")
def test_no_page_shows_or_changes_what_is_another_teams(sides):
    cookies, faults = browser_of(SAM).cookies, []
    for side in sides:
        for guard, arguments, path in pages(side):
            is_theirs = side is sides[0] and arguments
            for method, query in (("GET", ""), ("GET", QUERY), ("POST", "")):
                answer, changed = try_once(cookies, method, path + query)
                status, found = answer.status_code, [] if answer.streaming else leaks(answer.text, path)
                if status >= 500 or found or (changed and (is_theirs or method == "GET")):
                    faults.append((method, path, status, changed, found))
                elif guard.startswith("installation") and status != 403:
                    faults.append((method, path, status, "is not refused"))
                elif is_theirs and status == 200 and "Nothing was done" not in answer.text:
                    faults.append((method, path, status, "opens"))
                elif (
                    not is_theirs and status == 403 and not (guard.startswith("installation") or "/approvals/" in path)
                ):
                    faults.append((method, path, status, "is refused"))
    assert not faults, "\n".join(map(str, faults))


@pytest.mark.filterwarnings("ignore:StreamingHttpResponse must consume")
def test_the_walk_would_notice_and_no_download_leaks(sides):
    sam, finance = browser_of(SAM), browser_of(FINANCE_ADMIN)
    lists = ["overview", "agents", "roles", "tools", "tools-review", "tools-unknown", "sources", "activity", "changes"]
    lists += ["versions", "groups", "teams", "tokens", "notices", "inbox-others", "change-requests", "access-review"]
    lists += ["all-connections", "calls-csv", "calls-jsonl", "changes-csv", "changes-jsonl", "access-review-csv"]
    for name in [*lists, "policy-download"]:
        assert MARK in body(finance.get(reverse(name))), name
        assert leaks(body(sam.get(reverse(name))), "") == [], name


def test_a_shared_source_shows_its_tools_and_nothing_of_their_use(sides):
    sam, tool = browser_of(SAM), Tool.objects.get(name="refund").pk
    for path in ("/tools/sources/erp/", f"/tools/{tool}/", f"/activity/?tool={tool}"):
        answer = sam.get(path)
        assert (answer.status_code, leaks(answer.text, "")) == (200, [])
    assert "unread" not in sam.get("/tools/review/").text
    before = exporting.export(TESTER)
    for path in ("sync", "relay", "disconnect", "remove", "sharing", "sign-in"):
        sam.post(f"/tools/sources/erp/{path}/")
    assert sam.post("/tools/sources/erp/", {"url": "https://mcp.invalid/"}).status_code == 403
    assert (exporting.export(TESTER), ChangeRequest.objects.count()) == (before, 2)


def test_counts_and_search_cover_only_the_teams_calls(sides):
    sam = browser_of(SAM)
    chart = sam.get("/").context["chart"]
    assert chart.total == sam.get("/activity/").context["total"].count == 3
    assert "1 call is waiting" in text(sam.get("/"))
    for term in ("pay", sides[0]["call"]):
        assert sam.get("/activity/", {"q": term}).context["rows"] == []
    tried = sam.post(f"/agents/seller/try/?tool={sides[0]['tool']}", {"tool": sides[0]["tool"]})
    assert leaks(tried.text, "") == []


def test_no_route_shows_or_changes_what_is_another_teams(sides, firm):
    theirs, ours = sides
    api, before = ours["api"], (Event.objects.count(), snapshot.read_revision())
    finances = {"agents": "agent", "sources": "source", "tools": "tool", "calls": "call", "versions": "version"}
    finances["changes"] = "change"
    tried = 0
    for template, operations in ok(api.get("openapi.json"))["paths"].items():
        path = template.removeprefix("/api/admin/v1/")
        filled = path.replace("{prefix}", theirs["prefix"])
        filled = re.sub(r"\{\w+\}", lambda _: str(theirs[finances[path.partition("/")[0]]]), filled)  # noqa: B023
        for method in operations:
            answer = api.request(method, filled, json={} if method in ("post", "put") else None)
            assert leaks(answer.text, filled) == [], (method, path)
            if "{" in path:
                assert answer.status_code == (403 if method == "put" else 404), (method, path)
            elif path in ("stop", "resume"):
                assert answer.status_code == 403
            elif method == "get" and path != "policy/files":
                assert MARK in theirs["api"].get(path).text, path
            tried += 1
    assert tried > 25
    assert Event.objects.count() == before[0]
    assert people.has_admin()
