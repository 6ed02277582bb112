import asyncio
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from enum import Enum
from typing import Annotated, Literal

import pytest
from pydantic import BaseModel
from toolcontrol_client import Blocked, Client, Denied, Pending

from approvals.formats import codec
from approvals.models import Call
from tests.client.conftest import held, outcomes
from tests.company import CFO

LONG = Decimal("100.000000000000000001")


class Speed(Enum):
    SLOW = "slow"
    FAST = "fast"


@dataclass
class Line:
    price: Decimal
    parts: "list[Line] | None" = None


class Address(BaseModel):
    city: str
    speed: Speed = Speed.SLOW


def test_a_held_function_waits_and_runs_the_approvers_edit(client, company, background):
    @client.guard("erp")
    def reserve_stock(sku, /, units, *, warehouse="south", note=None):
        return [sku, units, warehouse, note]

    waiting = background(reserve_stock, "A-17", 300)
    [call] = held()
    assert call["arguments"] == {"sku": "A-17", "units": 300, "warehouse": "south"}
    company.vote(call, arguments=call["arguments"] | {"units": 200})
    assert waiting.result(60) == ["A-17", 200, "south", None]
    assert outcomes() == [{"status": "succeeded", "result": ["A-17", 200, "south", None]}]


def test_a_call_that_is_still_held_raises_and_its_repeat_gets_the_answer(client, company):
    reserve = client.guard("erp", name="reserve_stock", wait=0)(lambda sku, units: pytest.fail("it ran"))
    with pytest.raises(Pending):
        reserve("A-17", 300)
    company.vote(*held(), approve=False, comment="Too many")
    with pytest.raises(Denied, match="Too many"):
        reserve("A-17", 300)


@pytest.mark.parametrize(
    ("sent", "edit", "runs"),
    [
        (LONG, None, LONG),
        (0.1, None, 0.1),
        (10**30, None, 10**30),
        (Decimal(5), LONG, LONG),
        (2.5, Decimal("0.1"), 0.1),
    ],
)
def test_numbers_keep_their_digits_and_their_type(client, company, background, sent, edit, runs):
    waiting = background(client.guard("erp", name="refund")(lambda amount: amount), sent)
    [call] = held()
    assert str(call["arguments"]["amount"]) == str(sent)
    company.vote(call, by=CFO, arguments=edit and {"amount": edit})
    assert repr(waiting.result(60)) == repr(runs)


def test_changing_an_argument_during_the_wait_does_not_change_what_runs(client, company, background):
    to = ["a@elsewhere.example"]
    waiting = background(client.guard("erp", name="email_customer")(lambda to: to), to)
    [call] = held()
    to.append("b@elsewhere.example")
    company.vote(call)
    assert waiting.result(60) == ["a@elsewhere.example"]


def test_an_edit_cannot_reach_a_parameter_that_is_kept_from_the_server(client, company, background):
    class Erp:
        @client.guard("erp", ignore=["note"])
        def reserve_stock(self, sku, units, note):
            return note

    assert Erp().reserve_stock("A-17", 3, note=print) is print
    waiting = background(Erp().reserve_stock, "A-17", 300, note=print)
    company.vote(*held(), arguments={"sku": "A-17", "units": 300, "note": "hello"})
    with pytest.raises(Blocked, match="no argument note"):
        waiting.result(60)


@pytest.mark.parametrize(("error", "status"), [(ValueError("no"), "failed"), (KeyboardInterrupt(), "unknown")])
def test_an_exception_is_reported_and_raised(client, error, status):
    @client.guard("erp")
    def check_stock(sku):
        raise error

    with pytest.raises(type(error)):
        check_stock("A-17")
    assert [outcome["status"] for outcome in outcomes()] == [status]


def test_a_cancelled_function_is_unknown_and_its_repeat_needs_a_person(client):
    started = asyncio.Event()

    @client.guard("erp", wait=0)
    async def reserve_stock(sku, units):
        started.set()
        await asyncio.Future()

    async def cancel_it():
        task = asyncio.create_task(reserve_stock("A-17", 3))
        await started.wait()
        task.cancel()
        await task

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(cancel_it())
    assert [outcome["status"] for outcome in outcomes()] == ["unknown"]
    with pytest.raises(Pending, match="may have run"):
        asyncio.run(reserve_stock("A-17", 3))


@pytest.mark.parametrize("result", [object(), float("nan"), "x" * 5_000_000, "\ud800", 10**500], ids=range(5))
def test_a_result_that_cannot_be_kept_is_still_returned_and_its_status_reported(client, result):
    assert client.guard("erp", name="check_stock")(lambda sku: result)("A-17") is result
    assert outcomes() == [{"status": "succeeded", "result": None}]


def test_results_can_be_kept_from_the_server(company):
    with Client(company.url, company.sales.key, report_results=False) as client:
        client.guard("erp", name="check_stock")(lambda sku: "private")("A-17")
    assert outcomes() == [{"status": "succeeded", "result": None}]


@pytest.mark.parametrize("value", [object(), float("inf"), "\ud800", {1: 2}], ids=range(4))
def test_an_argument_that_json_cannot_say_blocks(client, value):
    with pytest.raises(Blocked, match="cannot be checked"):
        client.guard("erp", name="check_stock")(lambda sku: pytest.fail("it ran"))(value)
    assert not Call.objects.exists()


@pytest.mark.parametrize("function", [lambda *skus: 1, lambda: (yield)])
def test_a_function_that_cannot_be_guarded_is_refused_at_once(function):
    with pytest.raises(TypeError):
        Client("http://127.0.0.1", "key").guard("erp")(function)


def test_written_definitions_are_imported_and_a_models_call_arrives_as_the_annotated_types(client, company, tmp_path):
    got = []

    @client.guard("shop")
    def ship(
        lines: list[Line],
        to: Address,
        day: "date | None",
        weight: Annotated[float, "In kilograms."],
        size: tuple[int, Decimal],
        limit: int | Decimal,
        box: Literal["s", "l"] = "s",
        speed: Speed = Speed.SLOW,
    ):
        """Ship an order."""
        got.extend([lines, to, day, weight, size, limit, box, speed])

    client.write_definitions(tmp_path / "shop.json", "shop")
    definitions = codec.loads((tmp_path / "shop.json").read_bytes())["tools"]
    company.policy["sources"]["shop"] = {"definitions": definitions, "tools": {"ship": {"actions": ["write"]}}}
    company.policy["agents"]["sales-assistant"]["permissions"].append({"source": "shop", "all": "allow"})
    company.apply()
    [listed] = [tool for tool in client.tools() if tool["name"] == "shop__ship"]
    assert listed["description"] == "Ship an order."
    assert listed["inputSchema"]["properties"]["weight"] == {"type": "number", "description": "In kilograms."}

    sent = {"lines": [{"price": LONG, "parts": [{"price": 2}]}], "to": {"city": "Oslo"}, "day": "2027-01-08"}
    sent |= {"weight": 1.5, "size": [2.0, 0.1], "limit": 0.1, "speed": "fast"}
    call = {"type": "tool_use", "id": "c1", "name": "shop__ship"}
    assert "Invalid arguments" in client.run(call | {"input": sent | {"lines": [{}]}})["content"]
    assert not client.run(call | {"id": "c2", "input": sent})["is_error"]
    tenth, lines = Decimal("0.1"), [Line(LONG, [Line(Decimal(2))])]
    assert repr(got) == repr([lines, Address(city="Oslo"), date(2027, 1, 8), 1.5, (2, tenth), tenth, "s", Speed.FAST])
