"""Secret arguments are kept nowhere, and an approval still binds to them."""

import io
import logging

from django.core import mail
from django.core.management import call_command
from django.db import connection

from approvals.formats import codec
from approvals.models import Call
from approvals.policy import switches
from tests.calls.steps import APPROVED, HELD, agent, refusal, said

SECRET = "hunter2-hunter2"
LOGIN = {"user": "ana", "password": SECRET}


def every_row():
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f'SELECT * FROM "{table}"')
            yield from cursor.fetchall()


def test_a_secret_is_in_no_table_mail_log_message_or_export(company, caplog):
    caplog.set_level(logging.DEBUG, logger="approvals")
    rule = {"argument": "password", "matches": "x+", "optional": True, "otherwise": "ask"}
    agent(company)["permissions"].append({"source": "erp", "tool": "login", "rules": [rule]})
    company.apply()
    ask, more = company.sales.ask, {"context": {"password": SECRET}, "justification": f"With {SECRET}", "call_id": "c"}
    answers = [
        ask("login", LOGIN, **more),
        ask("login", {"more": [{"PASSWORD": {"old": SECRET}}]}),
        ask("login", {"password": [SECRET]}),
        ask("login", {"password": "hunter2"}),
        ask("login", {"Password": SECRET}),
        ask("log_in", LOGIN),
        ask(call={"id": "d", "function": {"name": "login", "arguments": codec.dumps(LOGIN)[:-1]}}),
        company.outsider.ask("erp__login", LOGIN),
        company.sales.post("decisions", {"tool": "login", "arguments": codec.dumps(LOGIN)}).json(),
    ]
    company.work()
    company.vote(answers[0])
    allowed = ask("login", LOGIN, **more)
    assert allowed.pop("arguments") == LOGIN
    answers += [allowed, company.sales.report(allowed, "succeeded", f"Used {SECRET}"), ask("login", LOGIN, **more)]
    switches.set_paused("test", "sales-assistant", True)
    answers.append(ask("login", LOGIN))

    export = io.StringIO()
    call_command("audit", "export", stdout=export)
    places = [answers, list(every_row()), [each.message().as_string() for each in mail.outbox], export.getvalue()]
    for place in places:
        assert "login" in str(place)
        assert "hunter2" not in str(place)
    assert "hunter2" not in caplog.text


def test_a_secret_that_contains_another_is_hidden_whole_in_the_justification(company):
    arguments = {"password": "opensesame", "next": {"password": "opensesame-2027"}}
    company.sales.ask("login", arguments, justification="From opensesame to opensesame-2027")
    assert Call.objects.get().justification == "From [hidden] to [hidden]"


def test_an_approval_binds_to_a_secret_that_it_never_saw(company):
    company.vote(company.sales.ask("login", LOGIN, call_id="c"))
    stored = Call.objects.get().arguments
    for other in (LOGIN | {"password": "another password"}, stored):
        assert company.sales.post("decisions", {"tool": "login", "arguments": other, "call_id": "c"}).status_code == 409
        assert said(company.sales.ask("login", other)) == HELD
    assert said(company.sales.ask("login", LOGIN)) == APPROVED


def test_an_edit_cannot_touch_a_secret_and_gets_it_back_from_the_claim(company):
    held = company.sales.ask("login", LOGIN, accept_edits=True)
    stored = Call.objects.get().arguments
    for edit in ({"user": "ana"}, stored | {"password": "a new password"}, stored | {"user": stored["password"]}):
        assert refusal(company, held, arguments=edit) == "edit"
    company.vote(held, arguments=stored | {"user": "bo"})
    assert company.sales.ask("login", LOGIN, accept_edits=True)["arguments"] == LOGIN | {"user": "bo"}


def test_a_copied_marker_does_not_carry_a_secret_into_another_argument(company):
    company.sales.ask("login", LOGIN)
    arguments = LOGIN | {"note": Call.objects.get().arguments["password"]}
    held = company.sales.ask("login", arguments, accept_edits=True)
    company.vote(held, arguments=Call.objects.get(uuid=held["id"]).arguments | {"user": "bo"})
    assert company.sales.ask("login", arguments, accept_edits=True)["arguments"] == arguments | {"user": "bo"}
