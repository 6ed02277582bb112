"""An agent's advice in words, with its fix one click away."""

from django.contrib import messages
from django.contrib.humanize.templatetags.humanize import intcomma
from django.http import HttpResponseBase
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from approvals.formats.text import visible
from approvals.insights import advice as adviser
from approvals.insights import findings
from approvals.insights.findings import Finding
from approvals.policy.effects import Effects
from approvals.views.access import Visit, staff
from approvals.views.agents import previews
from approvals.views.agents.holders import Holder
from approvals.views.agents.rule_sentences import spec_changes, tool_names
from approvals.views.forms import errors_as_messages

PERIODS = (7, 30, 90)
FINDINGS_SHOWN = 30
TOOLS_NAMED = 4


@staff
def advice(request: Visit, name: str) -> HttpResponseBase:
    holder = Holder.of_page(request, "agent", name)
    days = next((period for period in PERIODS if str(period) == request.GET.get("days")), adviser.DAYS)
    if "preview" in request.POST:
        return _preview(holder, request.POST.get("key", ""), request.POST.get("version", ""), days)
    if request.method == "POST":
        with errors_as_messages(request):
            _act(request, holder, days)
        return redirect(request.get_full_path())
    found = adviser.findings_for(holder.policy, holder.agent, days)
    cards = [(each, headline(each), _detail(each), *_changes(holder, each)) for each in found[:FINDINGS_SHOWN]]
    context = {"holder": holder, "cards": cards, "days": days, "periods": PERIODS, "more": len(found) - len(cards)}
    return render(request, "agents/advice.html", context | {"dismissed": adviser.dismissed_count(holder.agent.id)})


def headline(finding: Finding) -> str:
    tool = {"tool": visible(finding.tool)}
    match finding:
        case findings.CanLeak():
            return _("Text that an outsider wrote could make it send private data")
        case findings.OpenEnded():
            return _("%(tool)s is open-ended, and allowed with no rule") % tool
        case findings.OnlyReads():
            return _("It may delete, and has only ever read")
        case findings.OverBudget(tokens=tokens, budget=budget):
            figures = {"tokens": intcomma(tokens), "budget": intcomma(budget)}
            return _("Its tools cost %(tokens)s tokens, over its budget of %(budget)s") % figures
        case findings.LargeListing(count=count, tokens=tokens):
            figures = {"count": intcomma(count), "tokens": intcomma(tokens)}
            return _("It starts with %(tokens)s tokens of tools, %(count)s in all") % figures
        case findings.Unused(tools=tools, source=source):
            text = ngettext(
                "%(count)d tool in %(source)s is never used", "%(count)d tools in %(source)s are never used", len(tools)
            )
            return text % {"count": len(tools), "source": source}
        case findings.AlwaysApproved():
            return _("%(tool)s is always approved") % tool
        case findings.BadArguments():
            return _("The model keeps calling %(tool)s with bad arguments") % tool
    return _("It sees tools that a model could confuse")


def _detail(finding: Finding) -> str:
    match finding:
        case findings.CanLeak():
            return _leak_detail(finding)
        case findings.OpenEnded(takes=takes):
            return (
                {
                    "shell": _("It runs any command that the model writes."),
                    "code": _("It runs any code that the model writes."),
                    "sql": _("It runs any SQL that the model writes."),
                    "url": _("It reaches any address that the model gives."),
                }[takes]
                + " "
                + _("Have it ask first, or narrow it with a rule.")
            )
        case findings.OnlyReads():
            return _("It could delete with the tools below.")
        case findings.OverBudget():
            return _("Their definitions go to the model with every request. Deny those that it does not need.")
        case findings.LargeListing():
            return _search_offer(finding)
        case findings.Unused(tokens=tokens):
            return _("Denying what it does not use saves %(tokens)s tokens in every request.") % {
                "tokens": intcomma(tokens)
            }
        case findings.AlwaysApproved():
            return _("People who always say yes stop reading. Unlike other advice, this change loosens policy.")
        case findings.BadArguments(invalid=invalid, problem=problem):
            values = {"count": intcomma(invalid), "problem": visible(problem)}
            text = ngettext(
                "%(count)s call failed its schema, so its description may mislead. The problem: %(problem)s",
                "%(count)s calls failed its schema, so its description may mislead. Most often: %(problem)s",
                invalid,
            )
            return text % values
    return _("Deny the one that it does not need, or make their descriptions differ.")


def _leak_detail(leak: findings.CanLeak) -> str:
    tools = {"untrusted": _some(leak.untrusted), "private": _some(leak.private), "sending": _some(leak.sending)}
    text = _("It takes in untrusted text with %(untrusted)s, reads with %(private)s, and sends with %(sending)s.")
    warning = _("Its calls name no run, so with this rule every one that sends would be held.")
    return " ".join([text % tools, warning] if leak.lacks_runs else [text % tools])


def _some(tools: tuple[str, ...]) -> str:
    more = [_("%(count)s more") % {"count": intcomma(len(tools) - TOOLS_NAMED)}] if len(tools) > TOOLS_NAMED else []
    return tool_names([*tools[:TOOLS_NAMED], *more])


def _search_offer(finding: findings.LargeListing) -> str:
    sentences = [_("Some providers refuse a request with that many tools.")] if finding.refused else []
    sentences.append(_("With tool search it starts under 1,000 tokens, and looks up the tools that it needs."))
    if finding.fix is None:
        sentences.append(_("Search is part of the MCP gateway, so first connect its sources' servers."))
    return " ".join(sentences)


def _changes(holder: Holder, finding: Finding) -> tuple[Effects | None, list[str]]:
    """What its fix does to effects, and all else that it does."""
    if finding.fix is None:
        return None, []
    fix, catalogue = finding.fix, holder.policy.catalogue
    after = holder.with_spec(fix(holder.agent.spec))
    tools = None if fix.never else [catalogue.by_source[source][name] for source, name in fix.changed_tools]
    return holder.effects_of(after, tools), spec_changes(holder.spec.stated(), after.spec.stated(), cells=False)


def _act(request: Visit, holder: Holder, days: int) -> None:
    actor, key = request.actor, request.POST.get("key", "")
    if "apply" in request.POST:
        adviser.apply_advice(actor, key, days, request.POST.get("version", ""))
        messages.success(request, _("Saved. It applies from the next call."))
    elif "dismiss" in request.POST:
        adviser.dismiss_advice(actor, key, days)
        messages.success(request, _("Dismissed. You can bring it back at the foot of this page."))
    elif "restore" in request.POST:
        adviser.restore_advice(actor, holder.name)


def _preview(holder: Holder, key: str, version: str, days: int) -> HttpResponseBase:
    found = next((each for each in adviser.findings_for(holder.policy, holder.agent, days) if each.key == key), None)
    if found is None or found.fix is None:
        return previews.refusal_response(_("This advice no longer applies."))
    if found.version != version:
        return previews.refusal_response(_("This advice has changed since you saw it. Look at it again."))
    return previews.replay_response(holder.policy, holder.with_spec(found.fix(holder.agent.spec)).policy)
