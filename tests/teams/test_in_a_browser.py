from datetime import timedelta

from approvals import clock
from approvals.models import Person
from approvals.policy import absences
from tests.actors import TESTER
from tests.views.conftest import person
from tests.views.looks import assert_usable

PATHS = ["/settings/teams/", "/settings/teams/sales/", "/settings/tokens/", "/settings/policy/", "/account/away/"]
PATHS += ["/tools/sources/erp/", "/tools/sources/erp/sharing/", "/access/", "/access/seller/", "/approvals/changes/"]
PATHS += ["/activity/versions/", "/activity/versions/1/", "/activity/versions/1/restore/", "/settings/groups/leads/"]


def test_each_page_is_usable_in_spanish_and_on_a_phone(firm, visit):
    admin = person("admin")
    Person.objects.update(language="es")
    absences.set_away(TESTER, "lead@example.com", clock.now() + timedelta(days=2), admin.email)
    call = firm.seller.ask("reserve_stock", {"units": 200})
    firm.apply({"settings": {"second_person": True}})
    waiting = firm.api(team="sales").post("policy?comment=Why", json=firm.seller_up_to(500)).json()
    for path in [*PATHS, f"/activity/calls/{call['id']}/", "/approvals/", f"/approvals/changes/{waiting['id']}/"]:
        assert_usable(page := visit(path))
        assert page.locator("h1").inner_text() not in ("", "Not found")
    page.get_by_role("heading", name="pasadas").wait_for()
    page.get_by_role("button", name="Aprobar").click()
    page.get_by_text("Aprobado. Se aplica").wait_for()
    assert firm.reserving(300) == "allow"
