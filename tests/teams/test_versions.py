from django.db.models import Sum
from django.db.models.functions import Length

from approvals.audit import retention, sealing
from approvals.audit.reading import newest
from approvals.catalogue import importing, reviewing
from approvals.formats.definitions import read_definition
from approvals.models import Agent, Key, Tool, Version, VersionEntry
from approvals.policy import exporting, keys, rollback, snapshot, switches, versions
from tests.actors import TESTER
from tests.management.shell import Shell
from tests.teams.conftest import SAM, browser_of, ok
from tests.views.tools.pages import text, values


def test_each_change_is_a_version_with_its_author_comment_and_diff(firm):
    api, first = firm.api(), versions.latest_number()
    assert ok(api.post("policy?comment=More+stock", json=firm.seller_up_to(500)))["version"] == first + 1
    ok(api.post("policy", json=firm.seller_up_to(500)))
    ok(api.post("policy?dry_run=true", json=firm.seller_up_to(7)))
    ok(api.post("agents/seller/keys"))
    newest = ok(api.get("versions"))["items"][0]
    assert (newest["number"], newest["author"], newest["comment"]) == (first + 1, "token:deploy", "More stock")
    [change] = ok(api.get(f"versions/{first + 1}"))["changes"]
    assert [change[side]["permissions"][0]["rules"][0]["max"] for side in ("before", "after")] == [100, 500]


def test_a_restore_replaces_exactly(firm, tmp_path):
    before, first, shell = exporting.export(TESTER), versions.latest_number(), Shell(tmp_path)
    firm.apply(firm.seller_up_to(500))
    firm.apply({"teams": {"ops": {}}, "approvers": {"new": {"team": "ops"}}, "roles": {"new": {}}})
    firm.apply({"agents": {"new": {"team": "ops", "roles": ["new"], "approvers": "new"}}})
    firm.apply(
        {
            "sources": {
                "erp": {"team": "ops", "tools": {"refund": {"actions": ["read"]}, "unread": {"actions": ["read"]}}}
            }
        }
    )
    changed = exporting.export(TESTER)
    assert "agent new: archived" in shell.run("policy", "restore", first, "--dry-run")
    assert exporting.export(TESTER) == changed
    shell.run("policy", "restore", first)
    assert (exporting.export(TESTER), versions.latest_number()) == (before, first + 5)
    shell.run("policy", "restore", first + 4)
    assert exporting.export(TESTER) == changed
    assert "There is no version 99" in shell.fails("policy", "restore", 99)


def test_a_restore_revives_no_key_resumes_no_agent_and_reopens_no_changed_tool(firm):
    first = versions.latest_number()
    keys.revoke_key(TESTER, firm.seller.key)
    switches.set_paused(TESTER, "seller", True)
    firm.api().delete("agents/zebra-bot")
    changed = [
        {"name": "add_note", "description": "Now it mails it too."},
        {"name": "drop_lead", "description": "All."},
    ]
    importing.import_tools(TESTER, "crm", map(read_definition, changed))
    reviewing.review_source(TESTER, "crm", ["drop_lead"])
    rollback.restore(TESTER, first)
    assert not Key.objects.filter(revoked_at=None).exists()
    assert list(Agent.objects.values_list("paused", "archived")) == [(True, False)] * 2
    assert not Tool.objects.filter(source__name="crm", state="reviewed").exists()


def test_a_team_restores_only_its_own(firm):
    api, first = firm.api(team="sales"), versions.latest_number()
    firm.apply(firm.seller_up_to(500) | {"roles": {"zebra-role": {"team": "finance"}}}, comment="zebra")
    assert ok(api.get("versions"))["items"][0]["comment"] == ""
    ok(api.post(f"versions/{first}/restore"))
    assert firm.reserving(200) == "pending"
    assert exporting.export(TESTER)["roles"]["zebra-role"] == {"team": "finance"}


def test_the_dashboard_previews_a_restore_and_refuses_a_stale_one(firm):
    sam, first = browser_of(SAM), versions.latest_number()
    path = f"/activity/versions/{first}/restore/"
    firm.apply(firm.seller_up_to(500))
    preview = sam.get(path)
    assert "Added: Ask when units is above 100" in text(preview)
    firm.apply(firm.seller_up_to(600))
    moved = sam.post(path, {"confirm": "", "plan": values(preview, "plan")[0], "comment": "Too loose"})
    assert (moved.status_code, values(moved, "comment") or "Too loose" in moved.text, firm.reserving(550)) == (
        409,
        True,
        "allow",
    )
    sam.post(path, {"confirm": "", "plan": values(moved, "plan")[0], "comment": "Too loose"})
    assert firm.reserving(101) == "pending"
    assert f"Restored version {first}. Too loose" in text(sam.get("/activity/versions/"))


def test_a_calls_story_shows_the_rule_as_it_was(firm, admin):
    held, first = firm.seller.ask("reserve_stock", {"units": 200}), versions.latest_number()
    firm.apply(firm.seller_with(permissions=[]))
    story = text(admin.get(f"/activity/calls/{held['id']}/"))
    assert f"Write: Allow Set for this tool Ask when units is above 100. Version {first}" in story


def test_versions_outlast_retention(firm, later, settings, admin):
    first = versions.latest_number()
    firm.apply(firm.seller_up_to(500))
    settings.RETENTION_DAYS = 1
    later("30d")
    sealing.seal_pending()
    assert retention.prune(snapshot.current().policy, newest()) > 0
    assert "Ask when units is above 500" in text(admin.get(f"/activity/versions/{first + 1}/"))
    rollback.restore(TESTER, first)
    assert firm.reserving(200) == "pending"


def test_a_version_stores_only_what_it_changed(firm):
    many = [{"name": f"get_{number}", "description": "x" * 500} for number in range(300)]
    importing.import_tools(TESTER, "large", map(read_definition, many))
    reviewing.review_source(TESTER, "large")
    firm.apply(firm.seller_up_to(500))
    stored = VersionEntry.objects.filter(since=versions.latest_number())
    assert (stored.count(), stored.aggregate(size=Sum(Length("text")))["size"] < 500) == (1, True)


def test_policy_from_before_there_were_versions_becomes_the_first(firm):
    before = exporting.export(TESTER)
    VersionEntry.objects.all().delete()
    Version.objects.all().delete()
    versions._left.clear()
    firm.apply(firm.seller_up_to(500))
    assert list(Version.objects.order_by("number").values_list("author", flat=True)) == ["system", "test"]
    rollback.restore(TESTER, 1)
    assert exporting.export(TESTER) == before
