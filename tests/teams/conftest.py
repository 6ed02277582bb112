"""A firm with two teams, sales and finance."""

import copy
from pathlib import Path

import httpx2
import pytest

from approvals.access.actors import Actor
from approvals.formats import yamltext
from approvals.models import Person
from approvals.policy import tokens
from tests.actors import TESTER
from tests.company import Company
from tests.upstreams.conftest import shop  # noqa: F401
from tests.views.conftest import admin, auditor, person, signed_in_as, visit  # noqa: F401

POLICY = yamltext.loads((Path(__file__).parent / "firm.yaml").read_bytes(), 64)[0]
SAM, SUE, FINANCE_ADMIN = "sam@example.com", "sue@example.com", "zebra-admin@example.com"


class Firm(Company):
    def __init__(self, url):
        self.url, self.policy, self.runtimes, self.clients = url, copy.deepcopy(POLICY), [], []
        self.apply()
        self.seller, self.payer = self.runtime("seller"), self.runtime("zebra-bot")

    def api(self, name="deploy", by=TESTER, **reach):
        headers = {"Authorization": f"Bearer {tokens.create(by, name, **reach)}"}
        self.clients.append(httpx2.Client(base_url=f"{self.url}/api/admin/v1/", headers=headers, timeout=120))
        return self.clients[-1]

    def seller_with(self, **settings):
        """A policy file that changes only the seller."""
        return {"agents": {"seller": self.policy["agents"]["seller"] | settings}}

    def seller_up_to(self, units):
        entries = copy.deepcopy(self.policy["agents"]["seller"]["permissions"])
        entries[0]["rules"][0]["max"] = units
        return self.seller_with(permissions=entries)

    def reserving(self, units):
        return self.seller.ask("reserve_stock", {"units": units})["decision"]


@pytest.fixture
def firm(empty):
    firm = Firm(empty)
    yield firm
    for client in [*firm.clients, *(runtime.http for runtime in firm.runtimes)]:
        client.close()


def actor(email):
    return Actor.signed_in(Person.objects.get(email=email))


def browser_of(email):
    return signed_in_as(Person.objects.get(email=email))


def ok(response):
    assert response.status_code == 200, response.text
    return response.json()
