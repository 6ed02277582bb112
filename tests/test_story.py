"""The product's story, through real processes, on each kind of deployment."""

import email
import email.policy
import json
import stat
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from tests import needs
from tests.company import BIG_ORDER, LEAD, POLICY_FILE, Runtime
from tests.installation import answer_by_link, eventually, links_in


def tell_the_story(installation, links):
    installation.run("policy", "apply", POLICY_FILE)
    sales = Runtime(installation.url, installation.run("keys", "create", "sales-assistant").stdout.strip())

    names = [tool["name"] for tool in sales.tools()]
    assert "erp__check_stock" in names
    assert "erp__delete_customer" not in names
    assert sales.ask("erp__check_stock", {"sku": "A-17"})["decision"] == "allow"
    assert sales.ask("erp__delete_customer", {"customer": "7"})["decision"] == "deny"
    held = sales.ask("erp__reserve_stock", BIG_ORDER, call_id="call_81")
    assert held["decision"] == "pending"

    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(sales.ask, "erp__reserve_stock", BIG_ORDER, call_id="call_81", wait=55)
        assert answer_by_link(eventually(links)[0], "approve").status_code == 200
        allowed = waiting.result()
    assert (allowed["id"], allowed["decision"], allowed["arguments"]) == (held["id"], "allow", BIG_ORDER)
    assert sales.ask("erp__reserve_stock", BIG_ORDER, call_id="call_81")["reason"] == "already_allowed"
    sales.report(allowed, "succeeded", {"reservation": 7})

    lines = [json.loads(line) for line in installation.run("audit", "export").stdout.splitlines()]
    assert [line["decision"] for line in lines if line["kind"] == "call"] == ["allow", "deny", "pending"]
    story = [(line["kind"], line.get("actor")) for line in lines if line.get("id") == held["id"]]
    assert story == [
        ("call", None),
        ("call.held", "system"),
        ("call.voted", LEAD),
        ("call.approved", LEAD),
        ("call.allowed", "agent:sales-assistant"),
        ("call.repeated", "agent:sales-assistant"),
        ("call.outcome", "agent:sales-assistant"),
    ]
    assert httpx2.get(f"{installation.url}/static/app.css").status_code == 200


def test_the_story_needs_no_configuration(installation):
    data = installation.folder / "data"

    def links():
        files = data.glob("mail/*.eml")
        messages = [email.message_from_bytes(file.read_bytes(), policy=email.policy.default) for file in files]
        return [link for message in messages if message["To"] == LEAD for link in links_in(message)]

    server = installation.serve()
    tell_the_story(installation, links)
    assert "mail goes to files" in server.log.read_text()
    assert links()[0] not in server.log.read_text()
    assert stat.S_IMODE((data / "secret-key").stat().st_mode) == 0o600


@pytest.mark.parametrize("broker", ["TEST_REDIS_URL", "TEST_RABBITMQ_URL"])
def test_the_story_runs_on_postgresql_with_a_broker_and_a_mail_server(installation, broker):
    installation.use_broker(needs.setting(broker, "a broker"))
    installation.use_postgres(needs.postgres())
    installation.use_smtp()
    installation.start_celery()
    installation.serve("--workers", "2")
    tell_the_story(installation, lambda: installation.mailbox.links(LEAD))
