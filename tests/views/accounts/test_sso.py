import json
import re
import subprocess
from pathlib import Path
from urllib.parse import urljoin

import httpx2
import pytest
from allauth.socialaccount.models import SocialAccount, SocialToken
from django.core import mail
from django.core.exceptions import ImproperlyConfigured

from approvals.calls.holds.voting import VoteRefused
from approvals.models import Person
from approvals.policy import people
from tests import needs
from tests.actors import TESTER
from tests.company import BIG_ORDER, LEAD
from tests.installation import eventually, free_port, is_up, stop
from tests.views.accounts.visitors import (
    NEW,
    add_second_factor,
    fresh,
    mail_with,
    mailed_code,
    sign_in,
    signed_in,
    stranger,
    who_is,
    with_password,
)
from tests.views.conftest import person
from toolcontrol import environment

KIM, ADMIN = "kim@example.com", "admin@example.com"


@pytest.fixture(scope="module")
def issuer(server):
    folder = needs.setting("TEST_NODE_TOOLS", "a folder where tests/node/package.json has been installed")
    port, script = free_port(), Path(__file__).with_name("provider.mjs")
    process = subprocess.Popen(["node", script, Path(folder).resolve(), str(port), f"{server}/account/sso/callback/"])
    url = f"http://127.0.0.1:{port}"
    try:
        eventually(lambda: process.poll() is not None or is_up(f"{url}/.well-known/openid-configuration"))
        assert process.poll() is None
        yield url
    finally:
        stop(process)


@pytest.fixture
def sso(issuer, settings):
    settings.OIDC = {"issuer": issuer, "client_id": "toolcontrol", "client_secret": "test-secret", "name": "Acme ID"}
    return settings.OIDC


def callback_for(browser, login, cancel=False, **query):
    """Go through the provider's own forms. Returns the address that it sends the browser back to."""
    url = browser.get("/account/sso/", query).url
    with httpx2.Client(timeout=60, verify=False) as provider:
        while "/account/sso/callback/" not in url:
            answer = provider.get(url)
            if answer.status_code == 200:
                prompt = re.search(r'name="prompt" value="(\w+)"', answer.text)[1]
                fields = {"prompt": prompt, "login": login, "password": "any"}
                answer = provider.get(f"{url}/abort") if cancel else provider.post(url, data=fields)
            url = urljoin(url, answer.headers["location"])
    return url


def arrive(browser, login, **options):
    return browser.get(callback_for(browser, login, **options))


def claiming(email, **answers):
    """A login for which the provider gives these claims in `userinfo` and `id_token`, beside the address."""
    return f"{email}|{json.dumps(answers)}"


def test_someone_who_exists_signs_in_and_keeps_their_password_where_that_is_allowed(sso, settings):
    settings.OIDC_ALSO_ALLOW = "everything"
    browser, email = stranger(), with_password("admin").email
    assert "Continue with Acme ID" in browser.get("/account/login/").text
    assert arrive(browser, "Admin@Example.com", next="/settings/people/", process="connect").url == "/settings/people/"
    assert who_is(browser) == email
    assert sign_in(stranger(), email).status_code == 302
    assert (SocialAccount.objects.count(), SocialToken.objects.count()) == (0, 0)


@pytest.mark.parametrize(
    ("login", "told"),
    [
        ("nobody@example.com", "has no access"),
        ("auditor@example.com", "has no access"),
        (claiming(KIM, userinfo={"email_verified": False}), "verified email"),
        (claiming(KIM), "xms_edov"),
        (claiming(KIM, id_token={"xms_edov": False}), "verified email"),
        (claiming(KIM, id_token={"xms_edov": "0"}), "verified email"),
        (claiming(KIM, id_token={"xms_edov": True, "email": None}), "verified email"),
        (claiming(KIM, id_token={"xms_edov": True, "email": "other@example.com"}), "has no access"),
        (claiming(KIM, userinfo={"email_verified": False}, id_token={"xms_edov": True}), "verified email"),
        ("\N{KELVIN SIGN}im@example.com", "verified email"),
        ("kim@example.com\0", "verified email"),
    ],
)
def test_strangers_the_deactivated_and_unverified_addresses_stay_out(sso, login, told):
    people.deactivate(TESTER, person("auditor").email)
    people.invite(TESTER, "kim@example.com", "admin")
    browser = stranger()
    answer = arrive(browser, login)
    assert (answer.status_code, told in answer.text) == (403, True)
    assert (who_is(browser), Person.objects.count(), people.has_admin()) == (None, 2, False)


def test_arriving_accepts_a_live_invitation(sso, later):
    people.invite(TESTER, "late@example.com", "admin")
    later("7d")
    link = people.invite(TESTER, "new@example.com", "auditor")
    assert "invitation has expired" in arrive(stranger(), "late@example.com").text
    assert arrive(stranger(), "new@example.com").url == "/"
    assert (fresh("new@example.com").level, stranger().get(link).status_code) == ("auditor", 404)


@pytest.mark.parametrize("verified", [True, "1", "true"])
@pytest.mark.parametrize("userinfo", [{}, {"email": None}])
def test_entra_id_vouches_for_an_address_in_the_id_token(sso, verified, userinfo):
    browser = stranger()
    arrive(browser, claiming(person("admin").email, userinfo=userinfo, id_token={"xms_edov": verified}))
    assert who_is(browser) == ADMIN


def test_no_password_code_or_link_from_before_is_a_way_round_the_provider(sso, settings):
    settings.OIDC = {}
    with_password("admin")
    halfway, resetting, invitation = stranger(), stranger(), people.invite(TESTER, KIM, "admin")
    halfway.post("/account/login/code/", {"email": person("approver").email})
    code = mailed_code()
    resetting.post("/account/password/reset/", {"email": ADMIN})
    reset_link = mail_with(r"http\S+")
    reset_form = resetting.get(reset_link).url
    settings.OIDC = sso

    page = stranger().get("/account/login/").text
    assert ("Continue with Acme ID" in page, "people recover" in page, "<form" in page) == (True, True, False)
    browser = stranger()
    answers = [
        sign_in(browser, ADMIN),
        browser.post("/account/login/code/", {"email": "approver@example.com"}),
        browser.post("/account/password/reset/", {"email": ADMIN}),
        browser.get(reset_link),
        browser.post(invitation, NEW),
        halfway.post("/account/login/code/confirm/", {"code": code}),
        resetting.post(reset_form, NEW),
    ]
    assert {(answer.status_code, "Continue with Acme ID" in answer.text) for answer in answers} == {(403, True)}
    assert [who_is(each) for each in (browser, halfway, resetting)] == [None] * 3
    assert (mail.outbox, fresh(KIM).invited) == ([], True)


def test_nobody_is_offered_a_password(sso):
    browser = stranger()
    arrive(browser, person("admin").email)
    assert "/account/password/" not in browser.get("/account/").text
    assert [browser.post(f"/account/password/{path}", NEW).url for path in ("", "set/")] == ["/", "/"]
    assert not fresh(ADMIN).check_password(NEW["password1"])


def test_a_session_ends_after_eight_hours_even_if_it_began_before_single_sign_on(sso, settings, later):
    settings.OIDC = {}
    old, by_provider = signed_in("auditor"), stranger()
    later("9h")
    assert who_is(old)
    settings.OIDC = sso
    assert old.get("/settings/people/").url.startswith("/account/login/")
    arrive(by_provider, person("admin").email)
    later("479m")
    assert who_is(by_provider) == ADMIN
    later("2m")
    assert who_is(by_provider) is None


@pytest.mark.parametrize("way", ["recover", "setup"])
def test_the_operators_links_sign_in_once_while_the_provider_is_down(sso, later, way):
    sso["issuer"] += "/gone"
    link = people.setup_link() if way == "setup" else people.recover(TESTER, person("admin").email, as_admin=False)
    browser = stranger()
    assert 'type="password"' not in browser.get(link).text
    assert browser.post(link, {"email": ADMIN, **NEW}).url == "/"
    assert (who_is(browser), fresh(ADMIN).has_usable_password()) == (ADMIN, False)
    assert stranger().post(link, {"email": ADMIN}).status_code == 404
    later("481m")
    assert who_is(browser) is None


def test_a_mailed_link_shows_and_decides_nothing_until_the_provider_vouches(sso, company):
    held, link, browser = company.sales.ask("reserve_stock", BIG_ORDER), company.link(LEAD), stranger()
    for answer in (browser.get(link), browser.post(link, {"verdict": "approve"})):
        assert (answer.status_code, "A-17" in answer.text) == (403, False)
    assert company.sales.status(held) == "pending"
    arrive(browser, LEAD)
    browser.post(link, {"verdict": "approve"})
    assert company.sales.status(held) == "approved"


def test_links_alone_can_be_allowed_without_opening_passwords(sso, company, settings):
    settings.OIDC_ALSO_ALLOW = "approval-links"
    held = company.sales.ask("reserve_stock", BIG_ORDER)
    stranger().post(company.link(LEAD), {"verdict": "approve"})
    assert company.sales.status(held) == "approved"
    assert sign_in(stranger(), with_password("admin").email).status_code == 403


def test_a_second_factor_is_still_asked_for(sso):
    browser = stranger()
    arrive(browser, person("admin").email)
    add_second_factor(browser)
    assert arrive(stranger(), "admin@example.com").url == "/account/login/second-factor/"


def test_an_answer_counts_once_and_only_in_the_browser_that_asked(sso):
    browser, other = stranger(), stranger()
    callback = callback_for(browser, person("admin").email)
    assert other.get(callback).status_code == 400
    assert browser.get(callback).status_code == 302
    browser.post("/account/logout/")
    assert browser.get(callback).status_code == 400


def test_cancelling_a_wrong_secret_and_a_dead_provider_each_get_a_page(sso, caplog):
    email, browser = person("admin").email, stranger()
    assert "was cancelled" in arrive(browser, email, cancel=True).text
    sso["client_secret"] = "wrong"
    assert arrive(browser, email).status_code == 400
    assert "invalid_client" in caplog.text
    callback = callback_for(browser, email)
    sso["issuer"] += "/gone"
    for path in (callback, "/account/sso/"):
        assert "could not be reached" in browser.get(path).text
    assert who_is(browser) is None


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"ISSUER": "https://id.example.com"}, "TOOLCONTROL_OIDC_CLIENT_ID and TOOLCONTROL_OIDC_CLIENT_SECRET"),
        ({"ISSUER": "http://id.example.com", "CLIENT_ID": "a", "CLIENT_SECRET": "b"}, "must start with https://"),
    ],
)
def test_half_made_or_unencrypted_settings_are_refused(monkeypatch, values, named):
    for name, value in values.items():
        monkeypatch.setenv(f"TOOLCONTROL_OIDC_{name}", value)
    with pytest.raises(ImproperlyConfigured, match=named):
        environment.oidc()


def in_groups(*groups, answer="id_token"):
    browser, verified = stranger(), {"email_verified": True}
    arrive(
        browser, claiming(KIM, **{"id_token": verified, "userinfo": verified, answer: verified | {"groups": groups}})
    )
    return browser


@pytest.mark.parametrize("answer", ["id_token", "userinfo"])
def test_the_providers_groups_give_access_at_sign_in_and_take_it_away(sso, company, settings, answer):
    settings.OIDC_ADMIN_GROUPS, settings.OIDC_AUDITOR_GROUPS = ["IT admins"], ["audit"]
    company.policy["approvers"]["finance"]["sso_groups"] = ["money"]
    company.apply(company.policy | {"teams": {"sales": {"sso_groups": ["sales ops"]}}})
    assert who_is(in_groups("unrelated", answer=answer)) is None

    first = in_groups("IT admins", "audit", "sales ops", "money", "unrelated", answer=answer)
    kim = fresh(KIM)
    assert (who_is(first), kim.level, kim.teams, "unrelated" in kim.sso_groups) == (KIM, "admin", ["sales"], False)
    held = company.sales.ask("refund", {"amount": 1})
    assert len(company.mail(KIM)) == 1

    in_groups("audit", answer=answer)
    assert (fresh(KIM).level, fresh(KIM).teams) == ("auditor", [])
    with pytest.raises(VoteRefused):
        company.vote(held, by=KIM)
    in_groups(answer=answer)
    assert (fresh(KIM).level, first.get("/agents/").status_code) == ("approver", 403)


def test_groups_take_away_only_what_they_gave_and_never_undo_a_deactivation(sso, empty, settings):
    settings.OIDC_ADMIN_GROUPS = ["IT admins"]
    person("admin"), person("auditor", "kim")
    levels = [who_is(in_groups(*groups)) and fresh(KIM).level for groups in (["IT admins"], [])]
    assert levels == ["admin", "auditor"]
    people.deactivate(TESTER, KIM)
    assert who_is(in_groups("IT admins")) is None
