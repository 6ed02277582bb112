import re
import subprocess
from pathlib import Path
from urllib.parse import urljoin

import httpx2
import pytest
from allauth.socialaccount.models import SocialAccount, SocialToken
from django.core.exceptions import ImproperlyConfigured

from approvals.models import Person
from approvals.policy import people
from tests import needs
from tests.installation import eventually, free_port, is_up, stop
from tests.views.accounts.visitors import (
    add_second_factor,
    fresh,
    sign_in,
    signed_in,
    stranger,
    who_is,
    with_password,
)
from tests.views.conftest import person
from toolcontrol import environment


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


def test_someone_who_exists_signs_in_and_keeps_their_password(sso):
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
        ("kim@example.com|no", "verified email"),
        ("kim@example.com|silent", "verified email"),
        ("\N{KELVIN SIGN}im@example.com", "verified email"),
        ("kim@example.com\0", "verified email"),
    ],
)
def test_strangers_the_deactivated_and_unverified_addresses_stay_out(sso, login, told):
    people.deactivate("test", person("auditor").email)
    people.invite("test", "kim@example.com", "admin")
    browser = stranger()
    answer = arrive(browser, login)
    assert (answer.status_code, told in answer.text) == (403, True)
    assert (who_is(browser), Person.objects.count(), people.has_admin()) == (None, 2, False)


def test_arriving_accepts_a_live_invitation(sso, later):
    people.invite("test", "late@example.com", "admin")
    later("7d")
    link = people.invite("test", "new@example.com", "auditor")
    assert arrive(stranger(), "late@example.com").url == "/approvals/"
    assert arrive(stranger(), "new@example.com").url == "/"
    assert (fresh("new@example.com").level, stranger().get(link).status_code) == ("auditor", 404)


def test_a_second_factor_is_still_asked_for(sso):
    add_second_factor(signed_in("admin"))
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
