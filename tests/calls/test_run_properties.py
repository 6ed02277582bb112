"""Random conversations, woven together, against a plain reading of each by itself."""

import random
from collections import defaultdict
from dataclasses import dataclass, field

import pytest

from approvals import clock
from approvals.insights.replaying import replay
from approvals.policy import snapshot
from tests.calls.shop import Shop

# Run and person. The last two would be one if the names were only joined.
PLACES = [("r", ""), ("s", ""), ("r", "ann"), ("r", "bo"), ("or", "b")]


@dataclass
class Conversation:
    tainted: bool = False
    verified: bool = False
    refunded: int = 0
    # By order: the newest call, and the totals that calls have reported.
    newest: dict = field(default_factory=dict)
    totals: dict = field(default_factory=dict)


@pytest.mark.parametrize("seed", range(2))
def test_one_runs_or_persons_calls_never_satisfy_anothers_rule(company, seed):
    shop, rng = Shop(company), random.Random(seed)
    shop.refunding["rules"].append({"after": "verify_customer", "otherwise": "deny"})
    shop.change(shop.refunding, limits=[{"calls": 2, "per": "1d", "by": {"run": True}, "otherwise": "deny"}])
    conversations, unreported, decisions, started = defaultdict(Conversation), [], {}, clock.now()
    for _ in range(200):
        run, person = place = rng.choice(PLACES)
        own, order, about = conversations[place], rng.choice("AB"), {"run": run, "on_behalf_of": person}
        [step] = rng.choices(["ticket", "verify", "look", "report", "mail", "refund"], [1, 3, 6, 12, 3, 8])
        if step == "ticket":
            own.tainted = bool(shop.ask("read_ticket", **about))
        elif step == "verify":
            unreported.append((own, shop.ask("verify_customer", **about)))
        elif step == "look":
            unreported.append((own, shop.ask("get_order", {"order_id": order}, **about)))
            own.newest[order] = unreported[-1][1]["id"]
        elif step == "report" and unreported:
            own, answer = unreported.pop(rng.randrange(len(unreported)))
            status, total = rng.choice(["succeeded"] * 4 + ["failed", "unknown"]), rng.choice([40, 80, 80])
            shop.runtime.report(answer, status, {"total": total})
            if status == "succeeded":
                own.totals[answer["id"]] = total
                own.verified |= answer["tool"] == "verify_customer"
        elif step == "mail":
            answer = shop.mail(**about)
            decisions[answer["id"]] = answer["decision"]
            assert (answer["decision"] == "allow") == (not own.tainted)
        elif step == "refund":
            due = own.verified and own.totals.get(own.newest.get(order), 0) >= 50 and own.refunded < 2
            answer = shop.refund(50, order, **about)
            decisions[answer["id"]] = answer["decision"]
            assert (answer["decision"] == "allow") == due
            own.refunded += due
    assert any(each.refunded for each in conversations.values()) and any(c.tainted for c in conversations.values())

    # Replay works the same runs out again from the trail, so closing both tools changes just the allowed calls.
    shop.refunding["send"] = shop.mailing["send"] = "deny"
    found = replay(snapshot.current().policy, company.apply(shop.policy, dry_run=True).after, started)
    assert (found.changed, found.unjudged_count) == (list(decisions.values()).count("allow"), 0)
