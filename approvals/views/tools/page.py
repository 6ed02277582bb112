"""One tool: what it is, what it does and who can use it."""

from dataclasses import dataclass, replace
from urllib.parse import parse_qsl

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _

from approvals import models
from approvals.access import scoped
from approvals.engine.policy import Access, Agent, Policy, Setting
from approvals.engine.tools import Tool
from approvals.engine.visibility import usable_actions
from approvals.insights import advice
from approvals.policy import commentary
from approvals.policy.reading import policy_for
from approvals.views.access import Visit, staff
from approvals.views.agents.advice import headline
from approvals.views.forms import errors_on
from approvals.views.tools.definition import MAX_ARGUMENTS, Shown
from approvals.views.tools.editor import ActionsForm
from approvals.views.tools.listing import WAITING

PAGE_SIZE = 20


@dataclass(frozen=True)
class User:
    agent: Agent
    access: Access
    settings: list[Setting]
    usable: bool

    @property
    def partly(self) -> bool:
        return len({setting.effect == "deny" for setting in self.settings}) > 1


@staff
def tool(request: Visit, pk: int) -> HttpResponse:
    shown = _find(request, pk)
    request.owner = shown.row.source.team
    if request.htmx.target == "mapping":
        return render(request, "tools/editor.html#mapping", {"form": ActionsForm(shown, by=request.GET.get("by"))})
    form = ActionsForm(shown, request.POST if request.method == "POST" else None)
    if form.is_valid():
        with errors_on(form):
            _save(request, form, shown.row)
            return _saved(request, shown.row)
        shown = _find(request, pk)
    policy = policy_for(request.actor)
    compiled = policy.catalogue.by_id[pk]
    context = {
        "tool": shown,
        "form": form,
        "queue": _queue(request),
        "listed_name": compiled.listed_name,
        "waits": shown.row.state in WAITING,
        "reviewable": shown.row.state in (*WAITING, "reviewed"),
        "max_arguments": MAX_ARGUMENTS,
        "advice": [(finding, headline(finding)) for finding in advice.top_findings(request.actor, 5, compiled)],
        "page": Paginator(_users(policy, compiled), PAGE_SIZE).get_page(request.GET.get("page")),
    }
    return render(request, "tools/tool.html", context, status=form.status)


def _find(request: Visit, pk: int) -> Shown:
    return Shown(get_object_or_404(scoped.tools(request.actor).select_related("source"), pk=pk))


def _queue(request: Visit) -> str:
    """The review queue that led here, with its filters and page. Empty if none did."""
    filters = request.GET.get("queue")
    return "" if filters is None else reverse("tools-review", query=parse_qsl(filters))


def _save(request: Visit, form: ActionsForm, row: models.Tool) -> None:
    def check() -> None:
        form.require_unchanged(ActionsForm(_find(request, row.pk)))

    commentary.review(request.actor, {row.pk: row.meaning}, form.spec(), check)


def _saved(request: Visit, row: models.Tool) -> HttpResponse:
    messages.success(request, _("Accepted %(tool)s.") % {"tool": row.name} if row.state in WAITING else _("Saved."))
    return redirect(_queue(request) or reverse("tool", args=[row.pk]))


def _users(policy: Policy, tool: Tool) -> list[User]:
    """The agents whose permissions reach the tool. For a closed tool, as they would stand once it is accepted."""
    opened = tool if tool.state == "reviewed" else replace(tool, state="reviewed")
    users = []
    for agent in policy.agents.values():
        if tool.source in agent.sources:
            access = agent.access(tool.source, tool.name)
            settings = [access.settings[action] for action in tool.actions.flat]
            if any(setting.origin.kind != "default" for setting in settings):
                users.append(User(agent, access, settings, bool(usable_actions(agent, opened))))
    return sorted(users, key=lambda user: not user.usable)
