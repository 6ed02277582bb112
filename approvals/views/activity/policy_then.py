"""The permissions, rules and limits that a call was first judged by, whatever has become of them."""

from dataclasses import dataclass

from approvals.access import scoped
from approvals.access.actors import Actor
from approvals.engine.actions import in_order
from approvals.engine.policy import Setting
from approvals.models import Call
from approvals.policy import versions
from approvals.views.agents.rule_sentences import reading


@dataclass(frozen=True)
class PolicyThen:
    number: int
    may_open: bool
    settings: dict[str, Setting]
    # Each in words, and whether the call's reasons cite it.
    conditions: list[tuple[str, bool]]

    @property
    def is_cited(self) -> bool:
        return any(cited for _text, cited in self.conditions)


def policy_then(actor: Actor, call: Call, actions: frozenset[str]) -> PolicyThen | None:
    if not call.tool_id or (found := versions.agent_at(call.revision or 0, call.agent.name)) is None:
        return None
    number, agent = found
    access, cited = agent.access(call.source, call.tool_name), {note.origin.id for note in call.why if note.origin}
    conditions = {each.origin.id: reading(each.spec.stated()) for each in (*access.rules, *access.limits)}
    return PolicyThen(
        number,
        scoped.versions(actor).filter(number=number).exists(),
        {action: access.settings[action] for action in in_order(actions)},
        [(text, each in cited) for each, text in conditions.items()],
    )
