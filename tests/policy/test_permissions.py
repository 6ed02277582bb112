from hypothesis import given
from hypothesis import strategies as st

from approvals.engine.actions import ACTIONS, EFFECTS
from approvals.engine.policy import Agent, Permissions
from approvals.engine.specs import AgentSpec
from approvals.formats import codec
from approvals.policy import permissions

TOOLS = ["a", "b", "c", "d"]
RULE = {"argument": "n", "max": 1, "otherwise": "ask"}
LIMIT = {"calls": 2, "per": "1h", "otherwise": "deny"}
effects = st.sampled_from(EFFECTS)
entries = st.fixed_dictionaries(
    {}, optional={"all": effects, "write": effects, "rules": st.just([RULE]), "limits": st.just([LIMIT])}
)


@st.composite
def specs(draw):
    listed = [
        {"source": "erp", "tool": tools, **draw(entries)} for tools in (["a", "b", "c"], ["d"]) if draw(st.booleans())
    ]
    return AgentSpec.model_validate({"permissions": [{"source": "erp", **draw(entries)}, *listed]})


def meaning(spec):
    agent = Agent(1, "x", Permissions("agent", "x", codec.dumps(spec.stated())), {})
    found = {}
    for tool in TOOLS:
        access = agent.access("erp", tool)
        found |= {(tool, action): access.settings[action].effect for action in ACTIONS}
        found[tool, "rules"] = [rule.spec for rule in access.rules]
        found[tool, "limits"] = [(limit.ceiling, limit.tools) for limit in access.limits]
    return found


@given(specs(), st.lists(st.sampled_from(TOOLS), unique=True), st.sampled_from(ACTIONS), effects)
def test_setting_cells_changes_those_cells_and_nothing_else(spec, tools, action, effect):
    edited = permissions.set_effect(spec, "erp", tools, action, effect)
    assert meaning(edited) == meaning(spec) | {(tool, action): effect for tool in tools}


@given(specs(), st.sampled_from(TOOLS))
def test_a_new_rule_is_for_its_tool_alone(spec, tool):
    before, after = meaning(spec), meaning(permissions.add_condition(spec, "erp", [tool], "rules", RULE))
    assert len(after.pop((tool, "rules"))) == len(before.pop((tool, "rules"))) + 1
    assert after == before


def test_unsetting_the_last_cell_leaves_no_entry():
    spec = permissions.set_effect(AgentSpec(), "erp", ["a"], "read", "allow")
    assert permissions.set_effect(spec, "erp", ["a"], "read", None) == AgentSpec()
