import re
from datetime import timedelta

import pytest

from approvals import clock
from approvals.errors import Refused
from approvals.models import Agent, ChangeRequest, Person, Tool, Version
from approvals.policy import exporting, people, snapshot, versions
from approvals.upstreams import store
from tests.actors import TESTER
from tests.teams.conftest import FINANCE_ADMIN, SAM, SUE, actor, browser_of, ok
from tests.views.conftest import person
from tests.views.tools.pages import text, values

ADMIN, OTHER = "admin@example.com", "other@example.com"


@pytest.fixture(autouse=True)
def guarded(firm):
    person("admin"), person("admin", "other")
    firm.apply({"settings": {"second_person": True}})


def page_of_newest():
    return f"/approvals/changes/{ChangeRequest.objects.latest('pk').uuid}/"


def answer(email, verdict="approve", seen=None):
    seen = versions.latest_number() if seen is None else seen
    return browser_of(email).post(page_of_newest(), {"verdict": verdict, "seen": seen})


def test_a_loosening_waits_for_another_admin_who_is_mailed_and_sees_the_diff_and_replay(firm):
    firm.vote(firm.seller.ask("reserve_stock", {"units": 200}), approve=False)
    api = firm.api(by=actor(SAM), team="sales")
    asked = [api.post("policy?comment=Busy+season", json=firm.seller_up_to(500)) for _ in range(2)]
    assert [each.status_code for each in asked] == [202, 202] and ChangeRequest.objects.count() == 1
    assert firm.reserving(300) == "pending"
    assert [len(firm.mail(each)) for each in (SUE, SAM, ADMIN, FINANCE_ADMIN)] == [1, 0, 0, 0]
    link = re.search(r"/approvals/changes/\S+", firm.mail(SUE)[0].body)[0]
    sue = browser_of(SUE)
    assert link in sue.get("/approvals/").text
    assert "Added: Ask when units is above 500" in text(sue.get(link))
    with pytest.warns(Warning, match="must consume"):
        assert "2 of 2" in b"".join(sue.post(link, {"preview": "yes"})).decode()

    assert [answer(each).status_code for each in (SAM, FINANCE_ADMIN)] == [403, 404]
    assert answer(SUE).status_code == 302
    assert firm.reserving(400) == "allow"
    made = Version.objects.latest("number")
    assert (made.author, made.approved_by, made.comment) == ("token:deploy", SUE, "Busy season")
    assert answer(ADMIN, "reject").status_code == 409
    assert ok(api.get(f"changes/{asked[0].json()['id']}"))["status"] == "approved"


def doors(firm):
    admin, api = browser_of(ADMIN), firm.api()
    tool = Tool.objects.get(name="unread")

    def upload():
        previewed = admin.post("/settings/policy/", {"text": "agents: {seller: {team: sales, mode: observe}}"})
        assert "Ask another admin" in previewed.text
        kept = {name: values(previewed, name)[0] for name in ("name", "content", "plan")}
        return admin.post("/settings/policy/", kept | {"confirm": ""})

    def restore():
        firm.apply(firm.seller_up_to(50))
        return lambda: api.post(f"versions/{versions.latest_number() - 1}/restore")

    def restore_agent():
        ok(api.delete("agents/seller"))
        return lambda: admin.post("/agents/seller/restore/")

    def share():
        version = values(admin.get("/tools/sources/erp/sharing/"), "version")[0]
        return admin.post(
            "/tools/sources/erp/sharing/", {"version": version, "team": "finance", "with sales": ["send"]}
        )

    return {
        "grid": lambda: lambda: admin.post("/agents/seller/", {"set": "crm_0_delete_allow_ask"}),
        "upload": lambda: upload,
        "new agent": lambda: lambda: admin.post("/agents/-/new/", {"name": "x", "start": "read", "sources": ["erp"]}),
        "review": lambda: lambda: api.post(f"tools/{tool.pk}/review", json={"meaning": tool.meaning}),
        "new source": lambda: (
            lambda: api.post(
                "policy",
                json={"sources": {"new": {"definitions": [{"name": "a"}], "tools": {"a": {"actions": ["read"]}}}}},
            )
        ),
        "group": lambda: lambda: api.post("policy", json={"approvers": {"leads": {"team": "sales", "members": [SAM]}}}),
        "team": lambda: lambda: api.post("policy", json={"teams": {"finance": {"admins": [SAM]}}}),
        "share": lambda: share,
        "restore": restore,
        "restore agent": restore_agent,
        "the setting": lambda: lambda: admin.post("/settings/policy/second-person/", {"wanted": "no"}),
    }


DOORS = ["grid", "upload", "new agent", "review", "new source", "group", "team", "share", "restore", "restore agent"]


@pytest.mark.parametrize("door", [*DOORS, "the setting"])
def test_every_door_waits_and_the_change_is_made_once_approved(firm, door):
    change = doors(firm)[door]()
    before = exporting.export(TESTER)
    answered = change()
    assert page_of_newest() in (answered.json()["url"] if answered.status_code == 202 else answered.url)
    assert exporting.export(TESTER) == before
    assert "can no longer be made" not in browser_of(OTHER).get(page_of_newest()).text
    assert answer(OTHER).status_code == 302
    assert exporting.export(TESTER) != before


def test_tightening_the_switches_and_the_command_line_never_wait(firm):
    api = firm.api()
    ok(api.post("policy", json=firm.seller_up_to(50)))
    ok(api.post("policy", json={"sources": {"erp": {"team": "finance", "shared_with": {"sales": ["read"]}}}}))
    for path in ("agents/seller/pause", "agents/seller/resume", "stop", "resume"):
        ok(api.post(path))
    ok(api.delete("agents/zebra-bot"))
    firm.apply(firm.seller_up_to(5000))
    assert not ChangeRequest.objects.exists()


def test_an_approval_holds_only_for_what_was_seen(firm):
    firm.api().post("policy", json=firm.seller_up_to(500))
    seen = versions.latest_number()
    firm.apply({"roles": {"unrelated": {}}})
    assert answer(SUE, seen=seen).status_code == 409
    firm.apply(firm.seller_up_to(10))
    assert "seller has changed since this was asked for" in text(answer(SUE))
    assert firm.reserving(50) == "pending"


@pytest.mark.parametrize("ending", ["rejected", "withdrawn", "expired", "author gone"])
def test_a_request_that_has_ended_cannot_be_approved(firm, later, ending):
    firm.api(by=actor(SAM), team="sales").post("policy", json=firm.seller_up_to(500))
    match ending:
        case "rejected":
            answer(ADMIN, "reject")
        case "withdrawn":
            answer(SAM, "withdraw")
        case "expired":
            later("8d")
        case _:
            people.deactivate(TESTER, SAM)
    assert (answer(SUE).status_code, firm.reserving(200)) == (409, "pending")


def test_an_admin_cannot_make_their_own_second_person(firm):
    admin, friend = browser_of(ADMIN), person("auditor", "friend")
    admin.post(f"/settings/people/{friend.pk}/", {"action": "level", "level": "admin"})
    assert Person.objects.get(pk=friend.pk).level == "auditor"
    with pytest.raises(Refused, match="needs a second person"):
        people.invite(actor(ADMIN), "new@example.com", "admin")
    assert answer(ADMIN).status_code == 403
    answer(OTHER)
    assert Person.objects.get(pk=friend.pk).level == "admin"


def test_with_nobody_to_ask_the_change_is_refused(firm):
    people.deactivate(TESTER, OTHER)
    refused = firm.api(by=actor(ADMIN)).post("policy", json={"settings": {"second_person": False}})
    assert (refused.status_code, snapshot.current().policy.second_person) == (422, True)
    assert "Only the command line" in refused.text


def test_a_press_in_the_grid_leads_to_the_request(firm, visit):
    page = visit("/agents/seller/")
    page.locator("[name=set][value^=crm_0_delete_allow]").click()
    page.wait_for_url(re.compile("/approvals/changes/"))
    page.get_by_role("button", name="Withdraw").click()
    page.get_by_text("Withdrawn").first.wait_for()
    assert Agent.objects.get(name="seller").spec["permissions"][1]["delete"] == "ask"


def test_denying_one_of_the_tools_that_share_a_limit_never_waits(firm):
    limit = {"calls": 5, "per": "1h", "otherwise": "deny"}
    firm.apply(
        firm.seller_with(
            permissions=[{"source": "crm", "tool": ["add_note", "drop_lead"], "all": "allow", "limits": [limit]}]
        )
    )
    sam = browser_of(SAM)
    sam.post("/agents/seller/", {"set": f"crm_{Tool.objects.get(name='drop_lead').pk}_delete_ask_allow"})
    page = sam.get("/access/seller/")
    sam.post("/access/seller/", {"seen": values(page, "seen")[0], "drop": values(page, "drop")[:1]})
    decisions = [firm.seller.ask(tool, {})["decision"] for tool in ("add_note", "drop_lead")]
    assert (decisions, ChangeRequest.objects.count()) == (["deny", "pending"], 0)


def test_an_approver_who_names_a_deputy_sees_their_request_wait(firm):
    until = (clock.now() + timedelta(days=3)).date().isoformat()
    waiting = browser_of("lead@example.com").post("/account/away/", {"until": until, "deputy": SUE}, follow=True)
    assert f"Deputy: {SUE}" in text(waiting)
    assert Person.objects.get(email="lead@example.com").deputy is None
    answer(ADMIN)
    assert Person.objects.get(email="lead@example.com").deputy.email == SUE


def test_a_new_server_waits_without_showing_its_secret(firm, shop):
    source = {"mcp": {"url": shop.url, "headers": {"Authorization": "Bearer hunter2-hunter2"}}}
    asked = firm.api().post("policy", json={"sources": {"shop": source | {"tools": {"look": {"actions": ["read"]}}}}})
    assert (asked.status_code, store.all_stored()) == (202, {})
    assert "hunter2" not in browser_of(ADMIN).get(page_of_newest()).text + firm.api("reader").get("changes").text
    answer(ADMIN)
    assert store.stored("shop").headers == source["mcp"]["headers"]
    assert Tool.objects.get(name="look").state == "reviewed"
