import re

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from approvals import clock
from approvals.models import Delivery, Link
from approvals.notifications import outbox
from tests.company import BIG_ORDER, CFO, DEPUTY, LEAD
from tests.installation import Mailbox
from tests.notifications.servers import certificate

pytestmark = pytest.mark.filterwarnings("ignore:Session.login_data", "ignore:Requiring AUTH")


@pytest.fixture
def guarded_server(tmp_path, send_through):
    """Starts a mail server that demands a password, and sends mail through it."""
    running = []

    def start(scheme, password="p%40ss%2Fword", certified="127.0.0.1"):
        box, (context, box_certificate) = Mailbox(), certificate(tmp_path, certified)
        box.certificate = box_certificate
        tls = {
            "smtp": {"auth_require_tls": False},
            "smtp+tls": {"tls_context": context, "require_starttls": True},
            "smtp+ssl": {"ssl_context": context, "auth_require_tls": False},
        }[scheme]

        def check(server, session, envelope, mechanism, given):
            return AuthResult(success=tuple(given) == (b"me@example.com", b"p@ss/word"), handled=False)

        options = {"authenticator": check, "auth_required": True, "ready_timeout": 30, **tls}
        running.append(Controller(box, hostname="127.0.0.1", port=box.port, **options))
        running[-1].start()
        send_through(f"{scheme}://me%40example.com:{password}@127.0.0.1:{box.port}")
        return box

    yield start
    for controller in running:
        controller.stop()


def hold_refund(company):
    answer = company.sales.ask("refund", {"amount": 20})
    company.work()
    return answer


@pytest.mark.parametrize("scheme", ["smtp", "smtp+tls", "smtp+ssl"])
def test_every_scheme_signs_in_and_delivers(company, guarded_server, monkeypatch, scheme):
    box = guarded_server(scheme)
    monkeypatch.setenv("SSL_CERT_FILE", str(box.certificate))
    hold_refund(company)
    assert len(box.links(CFO)) == 1


@pytest.mark.parametrize("scheme", ["smtp+tls", "smtp+ssl"])
@pytest.mark.parametrize("fault", ["self-signed", "mismatch"])
def test_a_certificate_that_is_untrusted_or_for_another_host_gets_no_mail(
    company, guarded_server, monkeypatch, scheme, fault
):
    box = guarded_server(scheme, certified="127.0.0.2" if fault == "mismatch" else "127.0.0.1")
    if fault == "mismatch":
        monkeypatch.setenv("SSL_CERT_FILE", str(box.certificate))
    hold_refund(company)
    assert box.messages == [] and fault in outbox.undelivered().get().error


def test_starttls_never_falls_back_to_clear_text(company, mailbox, send_through):
    send_through(f"smtp+tls://127.0.0.1:{mailbox.port}")
    hold_refund(company)
    assert mailbox.messages == [] and "STARTTLS" in outbox.undelivered().get().error


def test_a_wrong_password_keeps_being_retried(company, guarded_server):
    guarded_server("smtp", password="mistyped")
    hold_refund(company)
    failed = outbox.undelivered().get()
    assert failed.state == "retrying" and "535" in failed.error


def test_an_outage_is_retried_with_growing_pauses_and_leaves_no_links_behind(company, mailbox, later):
    mailbox.stop()
    company.sales.ask("refund", {"amount": 20})
    for pause in (2, 4, 8, 16, 30, 30):
        before = clock.now()
        company.work()
        assert (Delivery.objects.get().due_at - clock.now()).total_seconds() <= pause
        assert (Delivery.objects.get().due_at - before).total_seconds() >= pause
        later("30s")
    mailbox.start()
    company.work()
    assert (len(mailbox.messages), Link.objects.count(), outbox.undelivered().count()) == (1, 1, 0)


def test_an_address_refused_for_good_is_given_up_and_one_refused_for_now_is_not(company, mailbox, later):
    mailbox.refuse = {LEAD: "550 No such user", DEPUTY: "451 Greylisted"}
    company.sales.ask("reserve_stock", BIG_ORDER)
    company.work()
    mailbox.refuse = {}
    later("1m")
    company.work()
    failed = outbox.undelivered().get()
    assert (failed.person.email, failed.state, failed.attempts) == (LEAD, "failed", 1)
    assert failed.error == "The mail server refused the address: 550 No such user"
    assert [message["To"] for message in mailbox.messages] == [DEPUTY]


def test_a_link_that_the_server_quotes_is_not_kept(company, mailbox):
    mailbox.judge = lambda text: "554 Blocked " + re.search(r"http\S+/approve/\S+", text)[0]
    hold_refund(company)
    assert outbox.undelivered().get().error.endswith(f"554 Blocked {company.url}/approve/…")


def test_a_botched_goodbye_does_not_send_it_twice(company, mailbox):
    mailbox.goodbye = "421 " + "x" * 9000
    hold_refund(company)
    assert (len(mailbox.messages), Delivery.objects.get().state) == (1, "sent")


def test_mail_that_missed_its_deadline_stays_undelivered_and_mail_that_was_not_needed_does_not(company, mailbox, later):
    mailbox.stop()
    decided, missed = company.sales.ask("reserve_stock", BIG_ORDER), hold_refund(company)
    company.vote(decided, approve=False)
    later("25h")
    mailbox.start()
    company.work()
    assert mailbox.messages == [] and str(outbox.undelivered().get().hold) == missed["id"]


def test_someone_who_left_the_group_before_the_mail_went_out_does_not_get_it(company):
    company.sales.ask("reserve_stock", BIG_ORDER)
    company.policy["approvers"]["sales-leads"]["members"] = [LEAD]
    company.apply()
    assert (len(company.mail(LEAD)), len(company.mail(DEPUTY))) == (1, 0)
