"""Try a call: the decision, and each step that led to it."""

from urllib.parse import urlencode

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from approvals import labels
from approvals.calls.trial import try_call
from approvals.engine.exposure import exposure
from approvals.engine.runs import Evidence
from approvals.engine.verdicts import Finding, Step, ToolCall
from approvals.formats import codec
from approvals.views.access import Visit, staff_trial
from approvals.views.agents import rule_sentences
from approvals.views.agents.holders import Holder
from approvals.views.agents.recorded_runs import RecordedRun, run_choices
from approvals.views.argument_form import ArgumentForm
from approvals.views.forms import picker

_QUESTIONS = {
    "running": gettext_lazy("Is the agent running?"),
    "tool": gettext_lazy("Is the tool known and reviewed?"),
    "actions": gettext_lazy("May the agent take its actions?"),
    "schema": gettext_lazy("Do the arguments fit the schema?"),
    "rules": gettext_lazy("Does it meet the rules and limits?"),
    "history": gettext_lazy("Is it clear of identical calls?"),
    "person": gettext_lazy("Can it run without a person?"),
}


class RuntimeForm(forms.Form):
    on_behalf_of = forms.CharField(label=gettext_lazy("On behalf of"), required=False, max_length=512)
    context = forms.CharField(
        label=gettext_lazy("Facts from the runtime"),
        required=False,
        widget=forms.Textarea({"rows": 2, "class": "mono", "placeholder": '{"order_total": 8400}'}),
    )
    run = forms.CharField(label=gettext_lazy("Run"), required=False, max_length=512, strip=False)
    at = forms.DateTimeField(
        label=gettext_lazy("At the time"),
        required=False,
        widget=forms.DateTimeInput({"type": "datetime-local"}, "%Y-%m-%dT%H:%M"),
        help_text=gettext_lazy("For hours, and the age of lookups. Blank means now."),
    )
    can_prompt = forms.BooleanField(label=gettext_lazy("It can ask the person at the keyboard"), required=False)

    def clean_context(self) -> codec.JsonObject:
        try:
            facts = codec.loads(self.cleaned_data["context"] or "{}")
        except codec.BadJson as error:
            raise forms.ValidationError(_("This cannot be read: %(problem)s.") % {"problem": error}) from None
        if not isinstance(facts, dict):
            raise forms.ValidationError(_("Give a JSON object, with a key for each fact."))
        return facts


@staff_trial
def trial(request: Visit, name: str) -> HttpResponse:
    holder = Holder.of_page(request, "agent", name)
    catalogue, picked = holder.policy.catalogue, request.GET.get("tool", "")
    if (other := request.POST.get("agent", name)) != name:
        # The same arguments are tried for the other agent.
        url = f"{Holder.of_page(request, 'agent', other).url('try')}?{urlencode({'tool': picked})}"
        return redirect(url, preserve_request=True)
    seen = exposure(catalogue, holder.agent).tools
    tools = [tool for tool in catalogue.by_id.values() if tool.state not in ("removed", "broken")]
    recorded = _recorded_run(request, holder)
    if recorded and not picked:
        picked = str(recorded.call.tool_id or "")
    tool = next((tool for tool in tools if str(tool.id) == picked), None)
    if not picked:
        tool = catalogue.by_id.get(next(iter(seen), 0))
    elif tool is None:
        messages.warning(request, _("That tool is removed or broken, so every call to it is denied."))
    choices = {
        _("Tools that it sees"): [(each.id, each.listed_name) for each in tools if each.id in seen],
        _("Other tools"): [(each.id, each.listed_name) for each in tools if each.id not in seen],
    }
    context: dict[str, object] = {
        "holder": holder,
        "tool": tool,
        "tool_picker": picker("tool", choices, tool.id if tool else None),
        "agent_picker": picker("agent", {"": [(each, each) for each in holder.policy.agents]}, name),
        "has_tools": bool(tools),
        "recorded": recorded,
        "run_picker": _run_picker(request, holder, recorded),
    }
    if tool is None:
        return render(request, "agents/trial.html", context)
    data = request.POST if request.method == "POST" else None
    arguments = ArgumentForm(tool.schema.root, recorded.arguments(tool.id) if recorded else {}, data)
    runtime = RuntimeForm(data, initial=recorded.runtime() if recorded else {})
    if arguments.is_valid() and runtime.is_valid():
        at = runtime.cleaned_data.pop("at")
        call = ToolCall(tool.name, arguments.arguments(), tool.source, **runtime.cleaned_data)
        verdict = try_call(name, call, at)
        judged = verdict.would or verdict
        context |= {"answer": verdict, "verdict": judged, "steps": [_worded(step) for step in judged.trace]}
        context["evidence"] = list(dict.fromkeys(map(_told, judged.evidence)))
    status = 422 if arguments.errors or runtime.errors else 200
    return render(request, "agents/trial.html", context | {"arguments": arguments, "runtime": runtime}, status=status)


def _recorded_run(request: Visit, holder: Holder) -> RecordedRun | None:
    if not (call_id := request.GET.get("call")):
        return None
    recorded = RecordedRun.find(request.actor, holder.agent.id, call_id)
    if recorded is None:
        messages.warning(request, _("That run is not on record for this agent."))
    return recorded


def _run_picker(request: Visit, holder: Holder, recorded: RecordedRun | None) -> str:
    """Nothing, for an agent that names no runs."""
    runs = run_choices(request.actor, holder.agent.id, recorded)
    chosen = str(recorded.call.uuid) if recorded else ""
    return picker("call", {"": [("", _("No run")), *runs]}, chosen) if runs else ""


def _told(evidence: Evidence) -> str:
    words = {"name": evidence.name, "value": evidence.value}
    if evidence.kind == "taint":
        return _("The run was tainted by %(name)s.") % words
    if evidence.kind == "after":
        return (_("%(name)s has succeeded.") if evidence.call else _("No call to %(name)s has succeeded.")) % words
    return (_("%(name)s was %(value)s.") if evidence.value else _("%(name)s had no value.")) % words


def _worded(step: Step) -> dict[str, object]:
    details = [{"effect": each.effect, "text": _subject(each), "origin": each.origin} for each in step.findings]
    return {"question": _QUESTIONS[step.name], "effect": step.effect, "notes": step.notes, "details": details}


def _subject(finding: Finding) -> str:
    if isinstance(finding.about, str):
        return str(labels.ACTIONS[finding.about])
    return rule_sentences.reading(finding.about.spec.stated())
