"""The policy that an agent's recorded calls suggest, as lines to tick."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from approvals.access.actors import Forbidden
from approvals.errors import Conflict, Refused
from approvals.insights.proposing import wording
from approvals.insights.proposing.lines import Line, ToolLine
from approvals.insights.proposing.recorded import RecordedProposal
from approvals.views.access import Visit, staff_trial
from approvals.views.activity.filters import LARGEST_ID
from approvals.views.agents import rule_sentences
from approvals.views.agents.holders import Holder

STOPS_SHOWN = 8
_SECTIONS = {
    "tool": (gettext_lazy("Tools"), gettext_lazy("Sending and deleting are never proposed as allowed.")),
    "command": (
        gettext_lazy("Project commands"),
        gettext_lazy("For this agent alone. Allowing a test or a build allows whatever the project's code does."),
    ),
    "folder": (gettext_lazy("Folders"), gettext_lazy("For reading only. The rules on secret files stay.")),
}


class SeenForm(forms.Form):
    """What the page showed, so that calls which arrive meanwhile change nothing of it."""

    last_call = forms.IntegerField(min_value=0, max_value=LARGEST_ID)
    version = forms.CharField()


@staff_trial
def proposal(request: Visit, name: str) -> HttpResponse:
    holder, form = Holder.of_page(request, "agent", name), SeenForm(request.POST or None)
    seen = form.cleaned_data if form.is_valid() else {}
    recorded = RecordedProposal(request.actor, name, seen.get("last_call"))
    proposed, status = recorded.proposal, 200
    ticked = set(request.POST.getlist("line")) if seen else proposed.ticked
    if "enforce" in request.POST:
        try:
            recorded.enforce(ticked, seen.get("version", ""))
        except Forbidden:
            raise
        except Refused as error:
            messages.error(request, str(error))
            status = 409 if isinstance(error, Conflict) else 422
        else:
            messages.success(request, _("%(name)s is enforcing its policy, from the next call.") % {"name": name})
            return redirect(holder.url())
    after = proposed.after(ticked)
    context = {
        "holder": holder,
        "last_call": recorded.last_call,
        "version": proposed.version,
        "before": proposed.before,
        "after": after,
        "has_lines": bool(proposed.lines),
        "stops": after.stops.most_common(STOPS_SHOWN),
        "sections": [
            (title, about, [_row(line, line.key in ticked) for line in proposed.lines if line.kind == kind])
            for kind, (title, about) in _SECTIONS.items()
        ],
    }
    # A recount leaves the version on the page alone, since the lines there stay as they were.
    return render(request, "agents/proposal.html" + ("#figures" if request.htmx else ""), context, status=status)


def _row(line: Line, is_ticked: bool) -> dict[str, object]:
    of_tool = line if isinstance(line, ToolLine) else None
    return {
        "key": line.key,
        "ticked": is_ticked,
        "subject": wording.subject(line),
        "change": wording.change(line),
        "effect": "ask" if of_tool and not of_tool.allows else "allow",
        "remarks": list(wording.remarks(line)),
        "rules": [rule_sentences.reading(rule) for rule in of_tool.rules] if of_tool else [],
        "basis": wording.basis(line),
    }
