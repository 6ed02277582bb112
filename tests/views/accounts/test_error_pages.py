from django.db import OperationalError, connection
from django.test import Client

from tests.views.accounts.visitors import stranger


def test_each_refusal_has_a_page_of_ours(auditor):
    answers = {
        "not understood": (400, stranger(HTTP_HOST="elsewhere.example.org").get("/account/login/")),
        "do not have access": (403, auditor.get("/settings/people/invite/")),
        "form had expired": (403, stranger(enforce_csrf_checks=True).post("/account/login/")),
        "nothing here": (404, auditor.get("/no/such/page/")),
    }
    for words, (status, answer) in answers.items():
        assert (answer.status_code, words in answer.text, "/static/app.css" in answer.text) == (status, True, True)


def test_the_500_page_needs_no_database(admin):
    def fail(*arguments):
        raise OperationalError("the database is gone")

    browser = Client(SERVER_NAME="127.0.0.1", raise_request_exception=False)
    browser.cookies = admin.cookies
    with connection.execute_wrapper(fail):
        answer = browser.get("/account/")
    assert (answer.status_code, "Something went wrong" in answer.text, "is gone" in answer.text) == (500, True, False)
