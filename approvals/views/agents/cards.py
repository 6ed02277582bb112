"""The rules and limits that some tools share, beside the cells that they narrow."""

from collections import Counter
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from urllib.parse import urlencode

from django.http import Http404, QueryDict
from django.utils.translation import ngettext

from approvals import labels
from approvals.engine.actions import ACTIONS, EFFECTS
from approvals.engine.facts import RUN
from approvals.engine.policy import Entry
from approvals.engine.rules import Limit, Rule
from approvals.engine.tools import Tool
from approvals.formats.codec import JsonObject
from approvals.policy import permissions
from approvals.policy.cautions import Caution, cautions
from approvals.views.agents import rule_sentences
from approvals.views.agents.holders import Holder

TOOLS_IN_TITLE = 4


@dataclass
class Line:
    condition: Rule | Limit
    cautions: list[Caution]
    used: Decimal | None = None

    @classmethod
    def of(cls, holder: Holder, entry: Entry, condition: Rule | Limit) -> "Line":
        return cls(condition, cautions(holder.policy.catalogue, holder.reached, entry.spec, condition))

    @property
    def id(self) -> str:
        return self.condition.origin.id

    @property
    def section(self) -> str:
        return "rules" if isinstance(self.condition, Rule) else "limits"

    @property
    def sentence(self) -> str:
        return rule_sentences.sentence(self.condition.spec.stated())

    @property
    def small_print(self) -> str:
        lookups = {lookup.name: lookup.spec.stated() for lookup in self.condition.lookups}
        sources = (rule_sentences.lookup_sentence(*each) for each in lookups.items())
        return " ".join([*sources, *rule_sentences.small_print(self.condition.spec.stated())])

    @property
    def needs_run(self) -> bool:
        return RUN in self.condition.needs or self.condition.spec.stated().get("by") == {"run": True}

    @property
    def tests_values(self) -> bool:
        rule = self.condition.spec.stated()
        checks = rule.get("any_of", [rule])
        return any(key in check for check in checks for key in ("argument", "context", "lookup"))

    @property
    def warnings(self) -> list[str]:
        return [rule_sentences.caution_sentence(caution) for caution in self.cautions]


@dataclass
class Column:
    """One action across a card's tools: how many of them have each effect."""

    action: str
    counts: list[tuple[str, int]]
    locked: bool

    @property
    def label(self) -> str:
        return str(labels.ACTIONS[self.action])


@dataclass
class Card:
    holder: Holder
    source: str
    # One empty name stands for the whole source.
    tools: list[str]
    # The role that it comes from, if it is not the holder's own.
    role: str = ""
    approvers: str = ""
    lines: list[Line] = field(default_factory=list)

    @property
    def title(self) -> str:
        if not self.names:
            return rule_sentences.target_name(self.source, self.tools)
        text = ngettext("%(count)d tool in %(source)s", "%(count)d tools in %(source)s", len(self.tools))
        return text % {"count": len(self.tools), "source": self.source}

    @property
    def names(self) -> str:
        """Its tools, if they are too many for a title."""
        return rule_sentences.tool_names(self.tools) if len(self.tools) > TOOLS_IN_TITLE else ""

    @property
    def query(self) -> str:
        """Names the first of its tools, and says so when all that share that tool's entry are meant."""
        return urlencode({"source": self.source, "tool": self.tools[0]} | ({"all": "1"} if self.tools[1:] else {}))

    @property
    def lookups(self) -> JsonObject:
        return permissions.lookups_of(self.holder.spec, self.source, self.tools[0])

    @cached_property
    def covered(self) -> list[Tool]:
        offered = self.holder.policy.catalogue.by_source[self.source]
        if any(self.tools):
            return [offered[name] for name in self.tools]
        return [tool for tool in offered.values() if tool.state != "removed"]

    @cached_property
    def columns(self) -> list[Column]:
        agent = self.holder.agent
        counts: dict[str, Counter[str]] = {action: Counter() for action in ACTIONS}
        for tool in self.covered:
            settings = agent.access(tool.source, tool.name).settings
            for action in tool.actions.flat:
                counts[action][settings[action].effect] += 1
        barred = agent.barred(self.source)
        return [
            Column(action, [(effect, found[effect]) for effect in EFFECTS if found[effect]], action in barred)
            for action, found in counts.items()
            if found
        ]

    @property
    def unallowed(self) -> list[str]:
        """The actions whose cells could still be set to allow."""
        cells = [self.holder.agent.access(self.source, tool).settings for tool in self.tools]
        actions = (column.action for column in self.columns if not column.locked)
        return [action for action in actions if any(settings[action].effect != "allow" for settings in cells)]

    @property
    def grid_url(self) -> str:
        alone = self.covered[0] if any(self.tools) and not self.tools[1:] else None
        return f"{self.holder.url()}?{urlencode({'tool': alone.id} if alone else {'source': self.source})}"


def named_target(query: QueryDict, holder: Holder) -> tuple[str, str]:
    """The source and the tool that a card's `query` names."""
    source, tool = query.get("source", ""), query.get("tool", "")
    catalogue = holder.policy.catalogue
    if source not in catalogue.by_source or (tool and not catalogue.get(source, tool)):
        raise Http404
    return source, tool
