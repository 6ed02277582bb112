from django.test import Client

from tests.views.conftest import person


def test_an_admin_signs_in_and_out(empty, settings):
    admin = person("admin")
    admin.set_password("correct horse battery")
    admin.save()
    browser = Client(SERVER_NAME="127.0.0.1")
    assert browser.get("/account/login/").status_code == 200
    assert browser.post("/account/login/", {"login": admin.email, "password": "correct horse battery"}).url == "/"
    assert browser.post("/account/logout/").url == "/account/login/"
    assert "_auth_user_id" not in browser.session
