"""Shared commits must answer exactly as separate transactions would."""

import asyncio
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from approvals.calls import outcomes
from approvals.calls.cases import Question
from approvals.calls.deciding import decide_now
from approvals.calls.desk import Desk
from approvals.engine.decide import ToolCall
from approvals.errors import Conflict, Refused
from approvals.formats.credentials import token_digest
from approvals.models import Call
from approvals.policy import snapshot, switches
from tests.calls.steps import SMALL_ORDER, agent, change
from tests.company import BIG_ORDER

CALLS = [
    ToolCall("check_stock", {"sku": "A-17"}),
    ToolCall("reserve_stock", SMALL_ORDER),
    ToolCall("erp__reserve_stock", SMALL_ORDER),
    ToolCall("reserve_stock", SMALL_ORDER, context={"shift": "night"}),
    ToolCall("reserve_stock", BIG_ORDER),
    ToolCall("reserve_stock", {}),
    ToolCall("nothing", {}),
]


@pytest.fixture
def together(company):
    """Hands questions to a desk of its own all at once, so that they share a commit. Errors come back as values."""

    async def open_desk():
        return Desk()

    async def decide(questions):
        asking = (desk.decide(question, 0, asyncio.get_running_loop().create_future) for question in questions)
        return await asyncio.gather(*asking, return_exceptions=True)

    loop = asyncio.new_event_loop()
    with ThreadPoolExecutor(1) as thread:

        def run(coroutine):
            return thread.submit(loop.run_until_complete, coroutine).result()

        desk = run(open_desk())
        snapshot.current()
        yield lambda *questions: run(decide(questions))
        run(desk.close())
    loop.close()


def test_one_row_that_cannot_be_stored_fails_no_other(company, together):
    key = token_digest(company.sales.key)
    good = [Question(key, CALLS[1], f"c{n}") for n in range(6)]
    answers = together(*good[:3], Question(key, CALLS[1], justification="\ud83c"), *good[3:])
    assert isinstance(answers.pop(3), Exception)
    assert [answer.reason for answer in answers] == ["permitted"] * 6
    assert {str(call.uuid) for call in Call.objects.all()} == {answer.id for answer in answers}


@pytest.mark.parametrize(
    ("more", "others"),
    [(lambda n: {"call_id": "c"}, "already_allowed"), (lambda n: {"attempt": f"a{n}"}, "possible_duplicate")],
)
def test_calls_in_one_commit_see_each_other(company, together, more, others):
    answers = together(*(Question(token_digest(company.sales.key), CALLS[1], **more(n)) for n in range(5)))
    assert [answer.reason for answer in answers] == ["permitted", *[others] * 4]


def test_a_call_judged_by_stale_policy_is_judged_again(company, together):
    switches.set_paused("test", "sales-assistant", True)
    assert not snapshot.cached().policy.agents["sales-assistant"].paused
    (answer,) = together(Question(token_digest(company.sales.key), CALLS[0]))
    assert [answer.reason] == [call.reason for call in Call.objects.all()] == ["agent_paused"]


class Side:
    """One of two agents with the same permissions, and the way that its calls are decided."""

    def __init__(self, name, runtime, decide):
        self.name, self.key, self.decide, self.ids = name, token_digest(runtime.key), decide, []

    def ask(self, call, call_id, attempt):
        try:
            answer = self.decide(Question(self.key, call, call_id, attempt))
        except Conflict as conflict:
            answer = conflict
        if isinstance(answer, Conflict):
            return str(answer)
        self.ids.append(answer.id)
        return (
            self.ids.index(answer.id),
            answer.decision,
            answer.reason,
            answer.actions,
            answer.arguments,
            answer.outcome,
        )

    def records(self):
        calls = Call.objects.filter(agent__name=self.name).order_by("pk")
        return list(calls.values_list("tool", "call_id", "arguments", "reason", "status", "attempt", "outcome"))


@pytest.mark.parametrize("seed", range(4))
def test_a_shared_commit_and_a_transaction_give_the_same_answers(company, together, later, seed):
    change(company, company.policy["agents"], outsider=agent(company))
    shared = Side("sales-assistant", company.sales, lambda question: together(question)[0])
    alone = Side("outsider", company.outsider, decide_now)
    chance, stopped = random.Random(seed), False
    for step in range(120):
        act = chance.choice(["ask"] * 8 + ["report", "vote", "vote", "cancel", "stop", "wait"]) if step else "ask"
        if act == "ask":
            index = chance.randrange(len(CALLS))
            call_id = chance.choice(["", f"new{step}", f"own{index}", f"any{step // 20}"])
            question = CALLS[index], call_id, chance.choice(["", "x", "y"])
            assert shared.ask(*question) == alone.ask(*question), (step, question)
        elif act == "stop":
            switches.set_stopped("test", stopped := not stopped and chance.random() < 0.4)
        elif act == "wait":
            later(chance.choice(["7m", "45m"]))
        else:
            index, positive = chance.choice(range(len(shared.ids))[-4:]), chance.random() < 0.7
            for side in (shared, alone):
                with suppress(Refused):
                    if act == "report":
                        outcomes.report(side.key, side.ids[index], "succeeded" if positive else "unknown")
                    elif act == "cancel":
                        outcomes.cancel(side.key, side.ids[index])
                    elif Call.objects.get(uuid=side.ids[index]).decision == "pending":
                        company.vote({"id": side.ids[index]}, positive)
    assert shared.records() == alone.records()
