import pytest

from approvals.models import Tool
from tests.views.tools.pages import JUNK, definition, links, offer, queries, row, text


def listed(response):
    return [tool.name for tool in response.context["page"]]


def test_tools_are_found_by_words_source_state_and_action(company, admin):
    offer("notes", definition("get_note", "Read a memo."), definition("delete_note"), definition("old"))
    offer("notes", definition("get_note", "Read a memo."), definition("delete_note"))
    expected = {
        "q=MEMO+read": ["get_note"],
        "source=notes": ["delete_note", "get_note"],
        "state=removed": ["old"],
        "action=delete": ["delete_customer", "orders", "query", "delete_note"],
        "action=delete&state=unreviewed": ["delete_note"],
    }
    assert {query: listed(admin.get(f"/tools/?{query}")) for query in expected} == expected


def test_a_source_costs_the_tools_that_it_still_offers(admin):
    offer("notes", definition("get_note"), definition("save_note"), definition("old"))
    offer("notes", definition("get_note"), definition("save_note"))
    get, save = row("get_note").tokens, row("save_note").tokens
    assert f"notes 2 tools {get + save} get_note Unreviewed Read {get}" in text(admin.get("/tools/"))
    assert f"2 to review 2 {get + save}" in text(admin.get("/tools/sources/"))


def test_an_unknown_name_is_listed_with_the_closest_tool(company, admin):
    company.sales.ask("erp__check_stocks", {})
    company.sales.ask("erp__check_stocks", {})
    company.sales.ask("<i>\u202e", {})
    page = admin.get("/tools/unknown/")
    assert "erp__check_stocks Closest: erp/check_stock sales-assistant 2" in text(page)
    assert "<i><U+202E> sales-assistant 1" in text(page)
    assert "/activity/?agent=sales-assistant&reason=unknown_tool" in links(page)


def test_an_auditor_sees_no_way_to_change_anything(company, auditor):
    offer("notes", definition("get_note"))
    for path in ("/tools/", "/tools/review/", f"/tools/{row('get_note').pk}/", "/tools/sources/notes/"):
        main = auditor.get(path).text.split("<main")[1].split("</main>")[0]
        assert 'name="csrfmiddlewaretoken"' not in main
        assert "/tools/import/" not in main
        assert auditor.post(path).status_code == 403


def test_odd_addresses_are_answered_calmly(company, admin):
    offer("notes", definition("get_note"))
    for path in ("/tools/", "/tools/review/", "/tools/import/", f"/tools/{row('orders').pk}/"):
        for junk in JUNK:
            assert admin.get(path, dict.fromkeys(["q", "source", "state", "page", "by"], junk)).status_code == 200
    assert admin.get(f"/tools/{10**30}/").status_code == admin.get("/tools/sources/none/").status_code == 404


@pytest.mark.parametrize("path", ["/tools/", "/tools/review/", "/tools/sources/", "/tools/{}/"])
def test_the_number_of_queries_does_not_grow(company, admin, path):
    path = path.format(Tool.objects.get(name="orders").pk)
    offer("notes", definition("get_note"))
    few = queries(admin, path)
    for source in ("one", "two"):
        offer(source, *(definition(f"get_{n}") for n in range(15)))
    company.policy["agents"] |= {f"agent-{n}": {"roles": ["erp-user"]} for n in range(15)}
    company.apply()
    assert queries(admin, path) == few
