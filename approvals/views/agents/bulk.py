"""Setting many of the grid's cells at once, after a look at what that would do."""

from collections import defaultdict
from functools import cached_property
from urllib.parse import urlencode

from django.contrib import messages
from django.http import HttpResponseBase, QueryDict
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from approvals import labels
from approvals.engine.actions import ACTIONS, EFFECTS
from approvals.engine.specs import RoleSpec
from approvals.errors import Conflict, Refused
from approvals.formats import codec
from approvals.policy import permissions
from approvals.policy.effects import Effects
from approvals.views.access import Visit, admins
from approvals.views.agents import previews
from approvals.views.agents.cells import Row
from approvals.views.agents.holders import Holder
from approvals.views.agents.seen import Seen

# The fields of the bar. `ticked` and `matching` are the ids of the tools that each scope had on the page.
_CHOICE = ("scope", "action", "effect", "ticked", "matching")


class Proposal:
    """What the bar's choice would do to one holder."""

    def __init__(self, holder: Holder, choice: QueryDict) -> None:
        self.holder = holder
        ids = ",".join(choice.getlist("matching" if choice.get("scope") == "matching" else "ticked"))
        self.tools = holder.tools_by_id(ids.split(","))
        self.spec = holder.spec
        # The actions that are left alone because of `never`.
        self.locked: list[str] = []
        effect = choice.get("effect")
        if effect in (*EFFECTS, "inherit"):
            for action in ACTIONS:
                if choice.get("action") in (action, "all"):
                    self._set(action, None if effect == "inherit" else effect)

    def _set(self, action: str, effect: str | None) -> None:
        by_source = defaultdict(list)
        for tool in self.tools:
            if action in tool.actions.flat:
                by_source[tool.source].append(tool.name)
        for source, names in by_source.items():
            locked = permissions.locked_tools(self.spec, source, names, action, effect)
            if locked and action not in self.locked:
                self.locked.append(action)
            free = [name for name in names if name not in locked]
            self.spec = permissions.set_effect(self.spec, source, free, action, effect)

    @cached_property
    def after(self) -> Holder:
        return self.holder.with_spec(self.spec)

    @cached_property
    def effects(self) -> Effects:
        return self.holder.effects_of(self.after, self.tools)

    @property
    def unmoved(self) -> list[str]:
        """The chosen tools whose effects stay as they are."""
        moved = {(shift.source, name) for shift in self.effects.own for name in shift.tools}
        return [tool.name for tool in self.tools if (tool.source, tool.name) not in moved]

    @property
    def version(self) -> str:
        """Covers all that the preview shows and nothing else, so that work on other tools is no conflict."""
        rows = (Row(holder, tool.source, tool) for tool in self.tools for holder in (self.holder, self.after))
        return codec.digest([[cell.state for row in rows for cell in row.cells], self.effects])

    @property
    def locked_note(self) -> str:
        text = _("Left as it is, because it is never allowed for this agent: %(actions)s.")
        return text % {"actions": ", ".join(str(labels.ACTIONS[a]) for a in self.locked)} if self.locked else ""


@admins
@require_POST
def bulk(request: Visit, kind: str, name: str) -> HttpResponseBase:
    holder, status = Holder.of_page(request, kind, name), 200
    grid = f"{holder.url()}?{request.GET.urlencode()}"
    choice = {key: ",".join(request.POST.getlist(key)) for key in _CHOICE}
    # The grid's script reads the ticks and the bar back from here.
    back = f"{grid}#{urlencode({key: value for key, value in choice.items() if key != 'matching'})}"

    def confirmed(now: Holder) -> RoleSpec:
        proposal = Proposal(now, request.POST)
        if proposal.spec != now.spec and request.POST.get("version") != proposal.version:
            raise Conflict(_("Someone else changed this, so nothing was saved. Here is what it would do now."))
        return proposal.spec

    if "confirm" in request.POST:
        try:
            holder.change(request.actor, confirmed)
            messages.success(request, _("Permissions changed."))
            return redirect(grid)
        except Refused as refusal:
            messages.error(request, str(refusal))
            holder, status = Holder.of_page(request, kind, name), 409
    proposal = Proposal(holder, request.POST)
    if "preview" in request.POST:
        return previews.replay_response(holder.policy, proposal.after.policy)
    if proposal.spec == holder.spec:
        why = proposal.locked_note or _("Choose tools that have that action and another setting.")
        messages.warning(request, _("Nothing to change.") + " " + why)
        return redirect(back)
    context = {
        "holder": holder,
        "proposal": proposal,
        "choice": choice,
        "version": proposal.version,
        "back": back,
        "before": Seen(holder),
        "after": Seen(proposal.after),
    }
    return render(request, "agents/bulk.html", context, status=status)
