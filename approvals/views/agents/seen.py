"""What an agent sees, beside the grid and as the API lists it."""

from dataclasses import dataclass
from functools import cached_property

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import render

from approvals import labels
from approvals.engine import visibility
from approvals.engine.exposure import Exposure, exposure
from approvals.engine.tools import Tool
from approvals.formats import codec
from approvals.formats.listing import FORMATS, render_tools
from approvals.formats.text import visible
from approvals.insights.costs import ContextCost, context_cost, listed_tools
from approvals.views.access import Visit, staff
from approvals.views.agents.holders import Holder

NAMES_SHOWN = 30


@dataclass
class Seen:
    holder: Holder

    @property
    def silenced(self) -> bool:
        return self.holder.is_agent and (self.holder.agent.paused or self.holder.policy.stopped)

    @cached_property
    def exposure(self) -> Exposure:
        return exposure(self.holder.policy.catalogue, self.holder.agent)

    @cached_property
    def tools(self) -> list[Tool]:
        return listed_tools(self.holder.policy, self.holder.agent)

    @property
    def first(self) -> list[tuple[Tool, list[str]]]:
        usable = self.exposure.tools
        return [(tool, [a for a in labels.ACTIONS if a in usable[tool.id]]) for tool in self.tools[:NAMES_SHOWN]]

    @property
    def more(self) -> int:
        return max(0, len(self.tools) - NAMES_SHOWN)

    @property
    def counts(self) -> list[tuple[str, object, int]]:
        return [(action, label, self.exposure.counts[action]) for action, label in labels.ACTIONS.items()]

    @cached_property
    def refusing(self) -> dict[str, int]:
        return {} if self.cost.is_searched else visibility.refusing_formats(self.holder.policy, self.holder.agent)

    @cached_property
    def cost(self) -> ContextCost:
        return context_cost(self.holder.policy, self.holder.agent)


@staff
def listing(request: Visit, name: str) -> HttpResponse:
    holder = Holder.of_page(request, "agent", name)
    format = chosen if (chosen := request.GET.get("format", "")) in FORMATS else FORMATS[0]
    page = Paginator(list(visibility.seen_tools(holder.policy, holder.agent)), 20).get_page(request.GET.get("page"))
    tools = render_tools(format, [visibility.as_listed(holder.agent, tool) for tool in page])
    text = visible(codec.pretty({"tools": tools}), keep="\n")
    context = {"holder": holder, "page": page, "format": format, "formats": FORMATS, "text": text}
    context["most"] = visibility.refusing_formats(holder.policy, holder.agent).get(format)
    return render(request, "agents/listing.html", context)
