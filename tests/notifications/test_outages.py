"""Real processes on PostgreSQL, with a broker and a mail server of their own to lose."""

import shutil
from contextlib import closing
from functools import partial

import psycopg
import pytest
import redis

from approvals.formats import codec
from tests import needs
from tests.company import CFO, POLICY, Runtime
from tests.installation import Installation, answer_by_link, eventually, free_port
from tests.notifications.servers import Receiver, Tarpit


class Site(Installation):
    def open(self):
        self.use_postgres(needs.postgres())
        self.broker_port = free_port()
        self.start_broker()
        self.use_broker(f"redis://127.0.0.1:{self.broker_port}/0")
        self.use_smtp()
        self.env["TOOLCONTROL_ALLOW_PRIVATE_WEBHOOKS"] = "true"
        policy = codec.loads(codec.dumps(POLICY))
        policy["approvers"]["sales-leads"] |= {"expires_in": "12s", "escalate": {"after": "2s", "to": "finance"}}
        (self.folder / "policy.json").write_text(codec.dumps(policy))
        self.run("policy", "apply", "policy.json")
        self.start_celery()
        self.start([*self.celery, "-A", "toolcontrol", "worker"])
        self.sales = Runtime(self.url, self.run("keys", "create", "sales-assistant").stdout.strip())
        self.enter_context(closing(self.sales.http))
        self.serve()
        self.database = self.enter_context(psycopg.connect(self.env["TOOLCONTROL_DATABASE_URL"], autocommit=True))
        eventually(lambda: self.count("approvals_pulse WHERE task = 'sweep'"), 180)

    def start_broker(self):
        program = shutil.which("redis-server") or needs.missing("needs redis-server on PATH")
        self.broker = self.start([program, "--bind", "127.0.0.1", "--port", str(self.broker_port), "--save", ""])
        eventually(lambda: "Ready to accept" in self.broker.log.read_text())

    def count(self, rows):
        return self.database.execute(f"SELECT count(*) FROM {rows}").fetchone()[0]

    def settled_links(self, count):
        eventually(lambda: len(self.mailbox.links(CFO)) >= count)
        eventually(lambda: not self.count("approvals_delivery WHERE due_at IS NOT NULL"))
        return self.mailbox.links(CFO)


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("outages")) as site:
        site.open()
        yield site


@pytest.fixture
def site(running):
    running.mailbox.messages.clear()
    running.database.execute("DELETE FROM approvals_delivery")
    return running


def test_with_the_broker_down_a_call_is_held_and_its_mail_follows_recovery(site):
    site.broker.kill()
    site.broker.wait()
    assert site.sales.ask("refund", {"amount": 1})["decision"] == "pending"
    assert site.count("approvals_delivery WHERE attempts = 0") == 1
    site.start_broker()
    (link,) = site.settled_links(1)
    answer_by_link(link, "approve")
    assert site.sales.ask("refund", {"amount": 1})["decision"] == "allow"


def test_with_the_mail_server_down_calls_are_held_and_each_is_mailed_once_after_recovery(site):
    site.mailbox.stop()
    assert {site.sales.ask("refund", {"amount": 100 + n})["decision"] for n in range(20)} == {"pending"}
    eventually(lambda: site.count("approvals_delivery WHERE attempts > 0") >= 5)
    site.mailbox.start()
    assert len(site.settled_links(20)) == 20
    assert len(site.mailbox.messages) < 10


def test_servers_that_hang_hold_up_neither_escalation_nor_expiry_nor_other_targets(site):
    site.mailbox.stop()
    with Tarpit(site.mailbox.port, drip=b"2") as smtp, Tarpit(drip=b"H") as stuck, Receiver() as healthy:
        script = f"""
from approvals.notifications import targets
targets.add_chat("test", "stuck", "mmost://127.0.0.1:{stuck.port}/token", "sales-leads")
for number in range(8):
    targets.add_webhook("test", f"stuck {{number}}", "http://127.0.0.1:{stuck.port}/")
targets.add_webhook("test", "healthy", "http://{healthy.address}/")
"""
        site.run("shell", "-c", script)
        hold = partial(site.sales.ask, "reserve_stock")
        assert {hold({"sku": "A", "units": 200 + n})["decision"] for n in range(6)} == {"pending"}
        eventually(lambda: len(healthy.requests) >= 12)
        assert sorted(body["type"] for body in healthy.bodies) == ["call.expired"] * 6 + ["call.held"] * 6
        assert site.count("approvals_event WHERE kind = 'call.escalated'") == 6
        # Each of the two workers gives mail four threads, and none has come back.
        assert 0 < smtp.connections <= 8 and stuck.connections >= 8
        with redis.Redis("127.0.0.1", site.broker_port) as broker:
            eventually(lambda: broker.llen(site.env["TOOLCONTROL_BROKER_QUEUE"]) == 0)
    site.mailbox.start()
