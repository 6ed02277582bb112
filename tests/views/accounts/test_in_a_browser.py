from playwright.sync_api import expect

from approvals.policy import people
from tests.company import BIG_ORDER, LEAD
from tests.views.accounts.visitors import PASSWORD, app_code, mailed_code
from tests.views.looks import assert_usable


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_the_first_admin_sets_up_adds_a_second_factor_and_signs_in_with_it(page, empty):
    page.goto(people.setup_link())
    page.get_by_label("Email").fill("first@example.com")
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    page.get_by_label("Password, again").fill(PASSWORD)
    assert_usable(page)
    press(page, "Create account")
    expect(page).to_have_url(f"{empty}/")

    page.get_by_role("link", name="first@example.com").first.click()
    assert_usable(page)
    page.get_by_role("link", name="Turn on").click()
    assert_usable(page)
    secret = page.locator("pre").inner_text()
    page.get_by_label("Code", exact=True).fill(app_code(secret))
    press(page, "Turn on")
    page.get_by_role("link", name="I have saved them").click()
    press(page, "Sign out")

    assert_usable(page)
    page.get_by_label("Email").fill("first@example.com")
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Sign in")
    page.get_by_label("Code").fill(app_code(secret))
    press(page, "Sign in")
    expect(page).to_have_url(f"{empty}/")


def test_an_approver_whose_group_requires_it_signs_in_by_code_and_is_back_at_the_request(page, company):
    company.policy["approvers"]["sales-leads"]["require_login"] = True
    company.apply()
    company.sales.ask("reserve_stock", BIG_ORDER)
    page.goto(company.url + company.link(LEAD))
    if "/account/login/" not in page.url:
        page.locator("a[href^='/account/login/']").first.click()
    if "/code/" not in page.url:
        page.get_by_role("link", name="Email me a sign-in code").click()
    page.get_by_label("Email").fill(LEAD)
    press(page, "Email me a code")
    page.get_by_label("Code").fill(mailed_code())
    assert_usable(page)
    press(page, "Sign in")
    expect(page.locator("[name=verdict]").first).to_be_attached()
