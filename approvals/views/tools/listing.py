"""The catalogue as a list."""

from collections import Counter
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from django.core.paginator import Paginator
from django.http import HttpResponse, QueryDict
from django.shortcuts import render

from approvals import labels, models
from approvals.access.actors import Actor
from approvals.engine.tools import Catalogue, Tool
from approvals.policy.reading import own_tools, policy_for
from approvals.upstreams import store
from approvals.views.access import Visit, staff

PAGE_SIZE = 50
WAITING = ("changed", "unreviewed")


@dataclass(frozen=True)
class Search:
    q: str
    source: str
    state: str
    action: str

    @classmethod
    def read(cls, query: QueryDict) -> "Search":
        return cls(*(query.get(name, "").strip()[:200] for name in ("q", "source", "state", "action")))

    def __bool__(self) -> bool:
        return bool(self.q or self.source or self.state or self.action)

    def among(self, catalogue: Catalogue) -> list[Tool]:
        """By source and name. Removed tools are found only by asking for that state."""
        terms = self.q.casefold().split()
        found = (
            tool
            for tool in catalogue.by_id.values()
            if self.source in ("", tool.source)
            and (tool.state == self.state if self.state else tool.state != "removed")
            and self.action in ("", *tool.actions.flat)
            and all(term in f"{tool.source}/{tool.name} {tool.definition.description}".casefold() for term in terms)
        )
        return sorted(found, key=lambda tool: (tool.source, tool.name))


@dataclass(frozen=True)
class Totals:
    """Of the tools that a source offers now."""

    name: str
    count: int
    tokens: int
    states: dict[str, int]
    upstream: store.Status | None

    @classmethod
    def of(cls, catalogue: Catalogue, source: str, upstreams: dict[str, store.Status]) -> "Totals":
        tools = [tool for tool in catalogue.by_source.get(source, {}).values() if tool.state != "removed"]
        states = dict(Counter(tool.state for tool in tools))
        return cls(source, len(tools), sum(tool.tokens for tool in tools), states, upstreams.get(source))

    @property
    def waiting(self) -> int:
        return sum(self.states.get(state, 0) for state in WAITING)


def section(actor: Actor) -> dict[str, Any]:
    """What the tabs and filters of every page in this section need."""
    policy = policy_for(actor)
    return {
        "to_review": sum(tool.state in WAITING for tool in own_tools(actor, policy)),
        "source_names": list(policy.catalogue.by_source),
        "actions": labels.ACTIONS,
    }


@staff
def tools(request: Visit) -> HttpResponse:
    catalogue, search = policy_for(request.actor).catalogue, Search.read(request.GET)
    found = search.among(catalogue)
    page = Paginator(found, PAGE_SIZE).get_page(request.GET.get("page"))
    upstreams, by_source = store.statuses(request.actor), groupby(page, lambda tool: tool.source)
    context = {
        "search": search,
        "states": models.Tool.State.choices,
        "page": page,
        "tokens": sum(tool.tokens for tool in found),
        "groups": [(Totals.of(catalogue, name, upstreams), list(rows)) for name, rows in by_source],
    }
    return render(request, "tools/list.html", section(request.actor) | context)
