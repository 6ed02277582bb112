"""What counts as a tightening is held against the engine itself."""

import copy
import itertools

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from approvals.engine.entries import Entry, steps_between
from approvals.engine.tightening import is_tightening
from approvals.formats import codec
from tests.engine.world import World, tool


def judged(before, after):
    """Each maps a kind and a name to settings."""
    before, after = ({key: Entry(codec.dumps(spec), "") for key, spec in side.items()} for side in (before, after))
    return is_tightening(steps_between(before, after), before, after)


def agent(*rules, **settings):
    entry = {"source": "erp", "write": "allow", "limits" if rules and "per" in rules[0] else "rules": list(rules)}
    return {("agent", "bot"): {"permissions": [entry]} | settings}


def rule(**tests):
    return {"argument": "units", "otherwise": "ask"} | tests


def group(**settings):
    return {("group", "leads"): {"members": ["a@example.com", "b@example.com"]} | settings}


LIMIT = {"calls": 5, "per": "1h", "otherwise": "deny"}


@pytest.mark.parametrize(
    ("looser", "tighter"),
    [
        (agent(), agent(rule(max=5))),
        (agent(rule(max=6)), agent(rule(max=5))),
        (agent(rule(min=1)), agent(rule(min=2))),
        (agent(rule(max=5)), agent(rule(max=5, otherwise="deny"))),
        (agent(rule(max=5, optional=True)), agent(rule(max=5))),
        (agent(rule(one_of=[1, 2])), agent(rule(one_of=[1]))),
        (agent(rule(none_of=[1])), agent(rule(none_of=[1, 2]))),
        (agent(LIMIT | {"calls": 6}), agent(LIMIT)),
        (agent(mode="observe"), agent()),
        (agent(), agent(never=["write"])),
        (agent(keyboard=["write"]), agent()),
        (agent(users=["a@example.com"]), agent()),
        (agent(), {}),
        (group(), group(quorum=2)),
        (group(), group(members=["a@example.com"])),
        (group(self_approval=True), group()),
        (group(sso_groups=["all"]), group()),
        ({("source", "erp"): {"shared_with": {"sales": ["read"]}}}, {("source", "erp"): {}}),
        ({}, {("settings", ""): {"second_person": True}}),
    ],
    ids=str,
)
def test_one_way_is_a_tightening_and_the_other_is_not(looser, tighter):
    assert (judged(looser, tighter), judged(tighter, looser)) == (True, False)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (agent(rule(max=5), approvers="a"), agent(rule(max=5), approvers="b")),
        (agent(rule(matches="a")), agent(rule(matches="b"))),
        (agent(LIMIT), agent(LIMIT | {"per": "2h"})),
        (agent(team="a"), agent(team="b")),
    ],
    ids=str,
)
def test_a_change_that_is_not_plainly_either_is_no_tightening(one, other):
    assert (judged(one, other), judged(other, one)) == (False, False)


TOOLS = {"check": ["read"], "reserve": ["write"], "both": ["read", "write"]}
EFFECT = st.sampled_from([None, "allow", "ask", "deny"])
RULES = st.lists(
    st.fixed_dictionaries(
        {"argument": st.just("units"), "max": st.sampled_from([1, 2]), "otherwise": st.sampled_from(["ask", "deny"])},
        optional={"optional": st.just(True), "actions": st.just(["write"])},
    ),
    max_size=1,
)
ENTRY = st.fixed_dictionaries({"read": EFFECT, "write": EFFECT, "rules": RULES})
HOLDER = st.dictionaries(st.sampled_from(["", *TOOLS]), ENTRY, max_size=3)


def stated(holders, roles):
    def permissions(holder):
        entries = ({"source": "erp", "tool": name} | entry for name, entry in holder.items())
        return {"permissions": [{key: value for key, value in entry.items() if value} for entry in entries]}

    specs = {("role", name): permissions(holders[name]) for name in "ab"}
    return specs | {("agent", "bot"): permissions(holders["own"]) | {"roles": roles}}


def strictness(specs):
    own = specs["agent", "bot"]
    roles = {name: specs["role", name]["permissions"] for name in own["roles"]}
    tools = [tool(name, actions, source="erp") for name, actions in TOOLS.items()]
    world = World(tools, *own["permissions"], roles=roles)
    calls = itertools.product(TOOLS, [{}, {"units": 1}, {"units": 2}, {"units": 3}])
    return [["allow", "pending", "deny"].index(world.decide(*call).decision) for call in calls]


@settings(max_examples=400)
@given(st.fixed_dictionaries(dict.fromkeys(["own", "a", "b"], HOLDER)), st.data())
def test_no_tightening_lets_a_call_go_further_than_before(holders, data):
    roles = st.lists(st.sampled_from("ab"), unique=True)
    before, changed = stated(holders, had := data.draw(roles)), copy.deepcopy(holders)
    holder = changed[data.draw(st.sampled_from(sorted(holders)))]
    name = data.draw(st.sampled_from(["", *TOOLS]))
    holder[name] = holder.get(name, {}) | dict([data.draw(st.sampled_from(sorted(data.draw(ENTRY).items())))])
    after = stated(changed, data.draw(st.just(had) | roles))
    assume(judged(before, after))
    assert all(now >= was for was, now in zip(strictness(before), strictness(after), strict=True))
