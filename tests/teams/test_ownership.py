import pytest

from approvals.engine.fields import duration
from approvals.models import Agent, Delivery, Person, Source
from approvals.models.channels import Target
from approvals.notifications import targets
from approvals.policy import exporting, snapshot
from tests.actors import TESTER
from tests.teams.conftest import FINANCE_ADMIN, SAM, actor, browser_of, ok
from tests.views.conftest import person
from tests.views.tools.pages import text, values

ALL_OF_ERP = [{"source": "erp", "all": "allow"}]


@pytest.mark.parametrize(
    "file",
    [
        {"agents": {"zebra-bot": {"team": "finance", "permissions": ALL_OF_ERP}}},
        {"agents": {"zebra-bot": {"team": "sales"}}},
        {"agents": {"zebra-bot": {}}},
        {"agents": {"new": {"team": "finance"}}},
        {"agents": {"seller": {"team": "finance"}}},
        {"agents": {"seller": {"permissions": ALL_OF_ERP}}},
        {"agents": {"seller": {"permissions": [{"source": "zebra-bank", "read": "allow"}]}}},
        {"roles": {"reader": {"permissions": [{"source": "erp", "send": "ask"}]}}},
        {"roles": {"zebra-role": {}}},
        {"approvers": {"zebra-group": {"members": [SAM]}}},
        {"sources": {"erp": {"team": "sales"}}},
        {"sources": {"erp": {"team": "finance", "shared_with": {"sales": ["read", "write", "send"]}}}},
        {"sources": {"erp": {"team": "finance", "tools": {"refund": {"actions": ["read"]}}}}},
        {"sources": {"own": {"mcp": {"command": "true"}}}},
        {"sources": {"own": {"mcp": {"url": "http://127.0.0.1:9/mcp"}}}},
        {"sources": {"own": {"mcp": {"url": "https://localhost:9/mcp"}}}},
        {"sources": {"own": {"mcp": {"url": "https://mcp.invalid/", "headers": {"X": "${env:HOME}"}}}}},
        {"teams": {"finance": {"admins": [SAM]}}},
        {"teams": {"sales": {"admins": [SAM, "friend@example.com"]}}},
        {"settings": {"second_person": True}},
    ],
    ids=str,
)
def test_a_file_that_reaches_beyond_the_team_is_refused_whole(firm, file):
    api, before = firm.api(team="sales"), exporting.export(TESTER)
    file = file | {"approvers": {"harmless": {}} | file.get("approvers", {})}
    for query in ({}, {"dry_run": "true"}):
        answer = api.post("policy", json=file, params=query)
        assert (answer.status_code, answer.headers["content-type"]) == (403, "application/problem+json"), answer.text
    assert exporting.export(TESTER) == before
    assert firm.payer.ask("refund", {"amount": 99_998})["decision"] == "pending"


@pytest.mark.parametrize("stated", [{"roles": ["zebra-role"]}, {"approvers": "zebra-group"}])
def test_another_teams_role_or_group_is_like_one_that_does_not_exist(firm, stated):
    api = firm.api(team="sales")
    theirs = api.post("policy", json=firm.seller_with(**stated))
    made_up = api.post("policy", content=theirs.request.content.replace(b"zebra", b"tapir"))
    assert theirs.status_code == made_up.status_code == 422
    assert theirs.text.replace("zebra", "tapir") == made_up.text


def test_an_export_applies_again_unchanged_and_pruning_keeps_to_the_team(firm):
    firm.apply({"agents": {"loose": {}, "spare": {"team": "sales"}}})
    api = firm.api(team="sales")
    exported = ok(api.get("policy"))
    assert exported["sources"]["erp"] == {"team": "finance", "shared_with": {"sales": ["read", "write"]}}
    assert ok(api.post("policy", json=exported))["changes"] == []
    ok(api.post("policy?prune=true", json=firm.seller_with()))
    assert list(Agent.objects.filter(archived=True).values_list("name", flat=True)) == ["spare"]
    firm.apply({"agents": {"another": {}}}, prune=True)
    assert sorted(snapshot.current().policy.agents) == ["another", "seller", "zebra-bot"]


def test_what_a_teams_admin_makes_is_the_teams(firm):
    ok(firm.api(team="sales").post("policy", json={"agents": {"new": {}}, "sources": {"own": {"definitions": []}}}))
    assert (Agent.objects.get(name="new").team, Source.objects.get(name="own").team) == ("sales", "sales")


def share(firm, *actions):
    firm.policy["sources"]["erp"]["shared_with"] = {"sales": list(actions)} if actions else {}
    firm.apply({"sources": {"erp": firm.policy["sources"]["erp"]}})


@pytest.mark.parametrize(
    "stated",
    [{"permissions": ALL_OF_ERP}, {"permissions": [], "roles": ["zebra-role"]}, {"mode": "observe"}],
    ids=["permission", "role", "observing"],
)
def test_the_share_holds_at_decision_time(firm, stated):
    firm.apply(firm.seller_with(**stated))
    assert firm.reserving(1) == "allow"
    assert firm.seller.ask("refund", {"amount": 1})["decision"] == "deny"
    share(firm, "read")
    assert (firm.reserving(2), firm.seller.ask("check_stock", {})["decision"]) == ("deny", "allow")
    assert [tool["name"] for tool in firm.seller.tools() if "erp" in tool["name"]] == ["erp__check_stock"]


@pytest.mark.parametrize(
    ("tool", "source"),
    [("wire_zebra", None), ("zebra-bank__new_zebra", None), ("made_up", "zebra-bank"), ("unread", "erp")],
)
def test_observing_opens_nothing_that_may_lie_beyond_the_share(firm, tool, source):
    firm.apply(firm.seller_with(mode="observe"))
    assert firm.seller.ask(tool, {}, source=source)["decision"] == "deny"
    assert firm.seller.ask("made_up", {}, source="crm")["decision"] == "allow"


def test_neither_a_grant_nor_an_approval_outlasts_the_share(firm):
    approved = firm.seller.ask("reserve_stock", {"units": 200})
    firm.vote(approved, grant_scope="tool", grant_length=duration("1h"))
    assert firm.reserving(300) == "allow"
    share(firm, "read")
    assert (firm.reserving(200), firm.reserving(400)) == ("deny", "deny")


def test_a_rollback_does_not_pass_the_share(firm):
    api = firm.api(team="sales")
    first = ok(api.get("versions"))["items"][0]["number"]
    ok(api.post("policy", json=firm.seller_with(permissions=[])))
    share(firm, "read")
    assert ok(api.post(f"versions/{first}/restore"))["warnings"] != []
    assert firm.reserving(1) == "deny"
    assert firm.seller.ask("add_note", {})["decision"] == "allow"


def test_a_teams_webhook_hears_only_of_its_own_calls(firm):
    for who, name in ((actor(SAM), "sales"), (actor(FINANCE_ADMIN), "finance"), (TESTER, "all")):
        targets.add_webhook(who, name, "https://hooks.invalid/")
    firm.reserving(200)
    assert sorted(Delivery.objects.exclude(target=None).values_list("target__name", flat=True)) == ["all", "sales"]


def test_someone_taken_off_a_team_loses_it_and_their_tokens(firm):
    api, browser = firm.api(by=actor(SAM), team="sales"), browser_of(SAM)
    assert browser.get("/agents/seller/").status_code == 200
    firm.apply({"teams": {"sales": {}}})
    assert (browser.get("/agents/seller/").status_code, api.get("policy").status_code) == (403, 401)


def test_a_teams_admin_does_their_work_in_the_dashboard(firm):
    sam = browser_of(SAM)
    made = sam.post("/agents/-/new/", {"name": "helper", "start": "ask", "sources": ["erp", "crm"]})
    assert made.url == "/agents/helper/"
    assert Agent.objects.get(name="helper").spec["permissions"][0] == {"source": "erp", "read": "allow", "write": "ask"}
    assert "not shared" in text(sam.get("/agents/helper/"))
    assert "tc_" in sam.post("/agents/helper/keys/").text
    sam.post("/agents/helper/pause/")
    assert Agent.objects.get(name="helper").paused

    form = {"name": "desk", "members": SAM, "quorum": 1, "expires_in": "1h", "use_within": "1h", "max_grant": "1h"}
    assert sam.post("/settings/groups/-/new/", form | {"version": "{}"}).status_code == 302
    assert snapshot.current().policy.groups["desk"].spec.team == "sales"
    sam.post("/settings/notices/webhooks/new/", {"name": "hook", "url": "https://hooks.invalid/"})
    assert Target.objects.get().team == "sales"

    previewed = sam.post("/tools/import/", {"source": "notes", "text": '[{"name": "jot"}]'})
    sam.post("/tools/import/", {"previewed": values(previewed, "previewed")[0]})
    assert Source.objects.get(name="notes").team == "sales"
    assert sam.post("/tools/import/", {"source": "erp", "text": '[{"name": "jot"}]'}).status_code == 403

    version = values(sam.get("/tools/sources/crm/sharing/"), "version")[0]
    sam.post("/tools/sources/crm/sharing/", {"version": version, "other": "finance", "other_actions": ["read"]})
    assert Source.objects.get(name="crm").shared_with == {"finance": ["read"]}
    assert sam.post("/agents/-/stop/").status_code == 403


def test_an_admin_of_two_teams_says_whose_a_new_thing_is(firm):
    firm.apply({"teams": {"finance": {"admins": [SAM]}}})
    sam = browser_of(SAM)
    assert sam.post("/roles/-/new/", {"name": "both", "start": "nothing"}).status_code == 422
    sam.post("/roles/-/new/", {"name": "both", "start": "nothing", "team": "finance"})
    assert snapshot.current().policy.roles["both"].team == "finance"
    previewed = sam.post("/tools/import/", {"source": "notes", "text": '[{"name": "jot"}]', "team": "finance"})
    sam.post("/tools/import/", {name: values(previewed, name)[0] for name in ("previewed", "team")})
    assert Source.objects.get(name="notes").team == "finance"


def test_an_auditor_who_administers_a_team_sees_all_and_changes_only_its_own(firm):
    firm.apply({"teams": {"sales": {"admins": [person("auditor").email]}}})
    browser = browser_of("auditor@example.com")
    assert ['name="paused"' in browser.get(f"/agents/{name}/").text for name in ("seller", "zebra-bot")] == [
        True,
        False,
    ]
    for name in ("seller", "zebra-bot"):
        browser.post(f"/agents/{name}/pause/")
    assert list(Agent.objects.filter(paused=True).values_list("name", flat=True)) == ["seller"]


def test_the_installations_admin_makes_a_team_and_gives_it_things(firm, admin):
    assert admin.post("/settings/teams/-/new/", {"name": "ops", "admins": "o@example.com", "version": "{}"}).url
    assert "o@example.com has no password yet" in text(admin.get("/settings/teams/ops/"))
    assert Person.objects.get(email="o@example.com").teams == ["ops"]
    stale = values(admin.get("/tools/sources/crm/sharing/"), "version")[0]
    admin.post("/tools/sources/crm/sharing/", {"version": stale, "team": "sales", "with ops": ["read"]})
    assert admin.post("/tools/sources/crm/sharing/", {"version": stale, "team": "ops"}).status_code == 409
    assert "still owns or is given crm" in admin.post("/settings/teams/ops/delete/", follow=True).text
    fresh = values(admin.get("/tools/sources/crm/sharing/"), "version")[0]
    admin.post("/tools/sources/crm/sharing/", {"version": fresh, "team": "sales"})
    assert admin.post("/settings/teams/ops/delete/").url == "/settings/teams/"
    assert Person.objects.get(email="o@example.com").teams == []


def test_with_no_teams_no_form_asks_for_one(company, admin):
    paths = ["/agents/-/new/", "/agents/outsider/settings/", "/settings/groups/finance/", "/tools/sources/erp/"]
    paths += ["/settings/notices/webhooks/new/", "/tools/import/", "/tools/connect/", "/settings/tokens/"]
    assert [path for path in paths if "team" in text(admin.get(path)).lower()] == []


def test_a_teams_admin_observes_an_agent_and_takes_its_proposal(firm):
    firm.apply(firm.seller_with(mode="observe", permissions=[{"source": "crm", "all": "ask"}], roles=[]))
    for number in range(30):
        for tool, source in (("check_stock", "erp"), ("refund", "erp"), ("get_lead", "crm")):
            firm.seller.ask(tool, {"n": number}, source=source)
    sam = browser_of(SAM)
    page = sam.get("/agents/seller/proposal/")
    form = {name: values(page, name) for name in ("last_call", "version", "line")}
    assert sam.post("/agents/seller/proposal/", form | {"enforce": ""}).status_code == 302
    asked = [firm.seller.ask(tool, {})["decision"] for tool in ("erp__check_stock", "erp__refund", "crm__get_lead")]
    assert (asked, Source.objects.get(name="crm").team) == (["allow", "deny", "allow"], "sales")
