import pytest
from django.core.exceptions import ValidationError
from django.db import connection
from django.test.utils import CaptureQueriesContext

from approvals.engine.specs import GroupSpec
from approvals.models import Event, Group
from approvals.policy import editing, people
from approvals.views.settings.members import MembersField
from tests.actors import TESTER
from tests.company import CFO, DEPUTY, LEAD
from tests.views.accounts.visitors import sign_in, stranger, with_password
from tests.views.looks import assert_usable

NEW, FINANCE = "/settings/groups/-/new/", "/settings/groups/finance/"
EVERYTHING = {
    "team": "money",
    "members": [CFO, LEAD],
    "sso_groups": ["Finance, EU", "audit"],
    "quorum": 2,
    "expires_in": "2d",
    "use_within": "90s",
    "max_grant": "0h",
    "require_login": True,
    "self_approval": True,
    "escalate": {"after": "45m", "to": "sales-leads"},
}


def shown(response):
    """What a browser would post from this page."""
    fields = {}
    for field in response.context["form"]:
        value = field.value()
        if field.widget_type == "length":
            parts = value if isinstance(value, list) else field.field.widget.decompress(value)
            fields[field.name], fields[f"{field.name}_unit"] = parts[0] or "", parts[1]
        elif value not in (False, None):
            fields[field.name] = value
    return fields


def stored(name):
    return Group.objects.get(name=name).spec


def test_settings_opens_on_its_first_tab(auditor):
    assert auditor.get("/settings/").url == "/settings/groups/"


def test_the_form_carries_every_setting_without_loss(company, settings):
    settings.OIDC, settings.OIDC_ALSO_ALLOW = {"name": "SSO"}, "everything"
    admin = stranger()
    sign_in(admin, with_password("admin").email)
    company.apply({"teams": {"money": {}}})
    assert EVERYTHING.keys() == GroupSpec.model_fields.keys()
    editing.save(TESTER, groups={"finance": GroupSpec.model_validate(EVERYTHING)})
    assert admin.post(NEW, shown(admin.get(FINANCE)) | {"name": "copy 2", "version": "{}"}).status_code == 302
    assert stored("copy 2") == EVERYTHING
    assert Event.objects.get(kind="group.created", subject="copy 2").actor == "admin@example.com"


def test_members_are_taken_as_people_paste_them(admin):
    pasted = " A@example.com,b@example.com;\r\n\r\nC Name <c@example.com>\td@example.com a@example.com"
    admin.post(NEW, shown(admin.get(NEW)) | {"name": "ops", "members": pasted})
    assert stored("ops") == {"members": [f"{letter}@example.com" for letter in "abcd"]}


def test_lists_are_read_as_mail_programs_and_spreadsheets_copy_them():
    jane, rick = "jane@example.com", "rick@example.com"
    for pasted in (
        f'"Doe, Jane" <{jane}>, "Roe; Rick \\"R\\" <IT>" <{rick}>',
        f"Doe, Jane <{jane}>; Roe, Rick (Finance, EU) <{rick}>;",
        f"To: Jane O'Neil <{jane}>,\n\t'{rick}' <{rick}>",
        f"{jane} <{jane}>, Rick@Work <{rick}>",
        f"{jane} (Doe, Jane), Rick Roe ({rick})",
        f"Jane [mailto:{jane}]; {rick}<mailto:{rick}>",
        f"\ufeff“Doé, Jane”\u00a0<{jane}>\u200b, \u202a{rick}\u202c",
        f"Doe, Jane\t{jane}\tFinance\nRoe\t{rick}",
        f'"{jane}","{rick}"',
    ):
        assert MembersField().clean(pasted.splitlines()) == [jane, rick], pasted


def test_a_mistyped_address_is_named_and_never_taken_for_a_name():
    for rest in (", Rick <r@example.com>", "; Rick <r@example.com>", " r@example.com", "\tr@example.com", ""):
        with pytest.raises(ValidationError, match=r"jane\.example\.com"):
            MembersField().clean([f"jane.example.com{rest}"])


@pytest.mark.parametrize(
    ("mistake", "field"),
    [
        ({"name": "finance"}, "name"),
        ({"name": "Finance"}, "name"),
        ({"name": "a/b"}, "name"),
        ({"members": "a@example.com\nnobody"}, "members"),
        ({"members": "a@example.com B <b@example.com"}, "members"),
        ({"members": "\0"}, "members"),
        ({"members": " ".join(f"{number}@example.com" for number in range(1001))}, "members"),
        ({"quorum": "9" * 30}, "quorum"),
        ({"expires_in": "0"}, "expires_in"),
        ({"use_within": "9" * 30}, "use_within"),
        ({"max_grant_unit": "y"}, "max_grant"),
        ({"to": "nobody"}, "to"),
        ({"to": "finance"}, "after"),
        ({"to": "finance", "after": "1", "after_unit": "d"}, "after"),
    ],
)
def test_a_mistake_is_put_on_its_field_and_the_rest_is_kept(company, admin, mistake, field):
    fields = shown(admin.get(NEW)) | {"name": "ops", "require_login": True} | mistake
    answer = admin.post(NEW, fields)
    assert (answer.status_code, list(answer.context["form"].errors)) == (422, [field])
    assert shown(answer)["require_login"]
    assert Group.objects.count() == 2


def test_the_second_of_two_admins_is_shown_the_first_ones_change(company, admin):
    opened = shown(admin.get(FINANCE))
    admin.post(FINANCE, opened | {"members": f"{CFO}\n{DEPUTY}"})
    refused = admin.post(FINANCE, opened | {"use_within": 2})
    assert (refused.status_code, stored("finance")) == (409, {"members": [CFO, DEPUTY]})
    assert f"they made it “{CFO}, {DEPUTY}”" in refused.text
    assert admin.post(FINANCE, shown(refused)).status_code == 302
    assert stored("finance") == {"members": [CFO, DEPUTY], "use_within": "2h"}


def test_a_form_sent_twice_is_no_conflict(company, admin):
    fields = shown(admin.get(FINANCE)) | {"use_within": 2}
    assert [admin.post(FINANCE, fields).status_code for _ in range(2)] == [302, 302]


def test_a_group_deleted_during_an_edit_comes_back_only_by_choice(admin):
    editing.save(TESTER, groups={"finance": GroupSpec(members=[CFO])})
    opened = shown(admin.get(FINANCE))
    assert admin.post(f"{FINANCE}delete/").url == "/settings/groups/"
    refused = admin.post(FINANCE, opened)
    assert (refused.status_code, Group.objects.count(), admin.get(FINANCE).status_code) == (409, 0, 404)
    admin.post(FINANCE, shown(refused))
    assert stored("finance") == {"members": [CFO]}


def test_a_group_shows_what_uses_it_and_cannot_be_deleted_meanwhile(company, admin):
    company.policy["approvers"]["sales-leads"]["escalate"] = {"after": "1h", "to": "finance"}
    company.policy["roles"]["erp-user"]["permissions"][0]["approvers"] = "finance"
    company.apply()
    assert [(use.kind, use.name, use.how) for use in admin.get(FINANCE).context["uses"]] == [
        ("agent", "sales-assistant", ["For refund"]),
        ("role", "erp-user", ["For erp"]),
        ("group", "sales-leads", ["When that group does not answer"]),
    ]
    assert "still used by" in admin.post(f"{FINANCE}delete/", follow=True).text
    assert stored("finance")


def test_a_group_whose_active_members_cannot_reach_its_quorum_is_flagged(company, admin):
    def flagged():
        return ["reach its quorum" in admin.get(path).text for path in ("/settings/groups/", FINANCE)]

    assert flagged() == [False, False]
    people.deactivate(TESTER, CFO)
    assert flagged() == [True, True]


@pytest.mark.parametrize("name", ["%00", "-", "x" * 300])
def test_a_name_that_no_group_could_have_is_not_found(admin, name):
    assert admin.post(f"/settings/groups/{name}/", {"seen": ""}).status_code == 404
    assert admin.post(f"/settings/groups/{name}/delete/").status_code == 404


@pytest.mark.parametrize("path", ["/settings/groups/", FINANCE])
def test_queries_do_not_grow_with_groups_or_members(company, admin, path):
    def queries():
        admin.get(path)
        with CaptureQueriesContext(connection) as made:
            admin.get(path)
        return len(made)

    few, big = queries(), GroupSpec(members=[f"p{number}@example.com" for number in range(30)])
    editing.save(TESTER, groups=dict.fromkeys(["finance", *(f"group-{number}" for number in range(60))], big))
    assert queries() == few


def test_an_admin_makes_a_group_in_a_browser(company, visit):
    page = visit("/settings/")
    assert_usable(page)
    page.get_by_role("link", name="New group").click()
    page.get_by_label("Name").fill("ops")
    page.get_by_label("Members", exact=True).fill(f"{LEAD}\n{CFO}")
    page.get_by_label("Also ask").select_option("finance")
    page.get_by_role("spinbutton", name="After").fill("30")
    page.get_by_role("button", name="Create group").click()
    page.get_by_text("ops is saved.").wait_for()
    assert_usable(page)
    assert stored("ops") == {"members": [LEAD, CFO], "escalate": {"after": "30m", "to": "finance"}}
