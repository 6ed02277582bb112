"""The names that agents asked for and that no tool has, each with the arguments seen, ready to be reviewed."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import timedelta

from django.db.models.functions import Length
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from rapidfuzz import fuzz, process, utils

from approvals import clock
from approvals.access import scoped
from approvals.access.actors import Actor
from approvals.calls.excerpts import MAX_WHOLE_BYTES
from approvals.catalogue import sketching
from approvals.engine.policy import Policy
from approvals.engine.tools import Catalogue, Tool
from approvals.errors import Refused
from approvals.formats.codec import Json, JsonObject
from approvals.insights import tallies
from approvals.policy.reading import policy_for
from approvals.views.access import Visit, staff
from approvals.views.forms import errors_as_messages
from approvals.views.tools.listing import PAGE_SIZE, section

DAYS = 30
# The newest calls to unknown names that are looked through, and the most that are read for each name.
SEARCHED, READ_EACH = 20_000, 20


@dataclass(frozen=True)
class Row:
    asked: tallies.UnknownName
    near: Tool | None
    # The source that it would be added to, and its definition. None if no tool could have that name.
    source: str | None
    definition: JsonObject | None


@staff
def unknown(request: Visit) -> HttpResponse:
    policy = policy_for(request.actor)
    rows = _rows(request.actor, policy)
    if request.method != "POST":
        return render(request, "tools/unknown.html", section(request.actor) | {"rows": rows, "days": DAYS})
    wanted = request.POST.get("source"), request.POST.get("name")
    with errors_as_messages(request):
        row = next((row for row in rows if (row.asked.source, row.asked.name) == wanted), None)
        if row is None or row.source is None or row.definition is None:
            raise Refused(_("That name is no longer on this list."))
        actor = request.actor.within(policy.agents[row.asked.agents[0]].team)
        return redirect("tool", sketching.add_for_review(actor, row.source, row.definition).pk)
    return redirect("tools-unknown")


def _rows(actor: Actor, policy: Policy) -> list[Row]:
    catalogue = policy.catalogue
    offered = {tool: tool.name for tool in catalogue.by_id.values() if tool.state != "removed"}
    names = tallies.unknown_names(policy, clock.now() - timedelta(days=DAYS), PAGE_SIZE)
    seen = _arguments_seen(actor, catalogue, {(asked.source, asked.name) for asked in names})
    rows = []
    for asked in names:
        own_name = asked.name.rpartition("__")[2]
        near = process.extractOne(
            own_name, offered, scorer=fuzz.ratio, processor=utils.default_process, score_cutoff=75
        )
        place = sketching.place_of(asked.agents[0], asked.source, asked.name)
        definition = sketching.sketch(place[1], seen[asked.source, asked.name]) if place else None
        rows.append(Row(asked, near[2] if near else None, place[0] if place else None, definition))
    return rows


def _arguments_seen(
    actor: Actor, catalogue: Catalogue, names: set[tuple[str, str]]
) -> dict[tuple[str, str], list[Json]]:
    calls, chosen = scoped.calls(actor), defaultdict[tuple[str, str], list[int]](list)
    fallbacks = [calls.filter(tool_id=tool.id) for tool in catalogue.by_id.values() if tool.is_fallback]
    for undefined in [calls.filter(tool=None), *fallbacks]:
        newest = undefined.order_by("-created_at").values_list("pk", "source", "tool_name")
        for pk, source, name in newest[:SEARCHED]:
            if (source, name) in names and len(chosen[source, name]) < READ_EACH:
                chosen[source, name].append(pk)
    read = calls.filter(pk__in=[pk for pks in chosen.values() for pk in pks]).alias(length=Length("arguments"))
    seen = defaultdict(list)
    for source, name, arguments in read.filter(length__lte=MAX_WHOLE_BYTES).values_list(
        "source", "tool_name", "arguments"
    ):
        seen[source, name].append(arguments)
    return seen
