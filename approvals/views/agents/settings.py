"""The settings of an agent or a role, and retiring one."""

from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from approvals.access.actors import Right
from approvals.engine.specs import AgentSpec, RoleSpec
from approvals.errors import Refused
from approvals.policy import editing, permissions
from approvals.views import team_field
from approvals.views.access import Visit, admins, staff
from approvals.views.agents.agent_forms import AgentSettingsForm, RoleSettingsForm
from approvals.views.agents.holders import Holder
from approvals.views.forms import errors_as_messages, errors_on


@staff
def settings(request: Visit, kind: str, name: str) -> HttpResponse:
    holder = Holder.of_page(request, kind, name)
    form = _form(request, holder, request.POST or None)
    # What lifting `never` would open, while the person has yet to see it.
    unseen = None

    def edited(now: Holder) -> RoleSpec:
        nonlocal unseen
        form.require_unchanged(_form(request, now, None))
        spec = permissions.with_settings(now.spec, form.settings())
        effects = now.effects_of_lifting_never(spec)
        if effects and effects.version != request.POST.get("effects_seen"):
            unseen = effects
            raise Refused(_("Nothing is saved yet. Check what the agent could then do."))
        return spec

    if form.is_valid():
        with errors_on(form):
            holder.change(request.actor, edited)
            messages.success(request, _("Saved. It applies from the next call."))
            return redirect(holder.url("settings"))
    context = {"holder": holder, "form": form, "effects": unseen}
    return render(request, "agents/settings.html", context, status=form.status)


@admins
@require_POST
def retire(request: Visit, kind: str, name: str) -> HttpResponse:
    holder = Holder.of_page(request, kind, name)
    with errors_as_messages(request):
        (editing.archive_agent if holder.is_agent else editing.delete_role)(request.actor, name)
        done = _("%(name)s is archived.") if holder.is_agent else _("%(name)s is deleted.")
        messages.success(request, done % {"name": name})
        return redirect(f"{kind}s")
    return redirect(holder.url("settings"))


@admins
@require_POST
def restore(request: Visit, name: str) -> HttpResponse:
    with errors_as_messages(request):
        editing.restore_agent(request.actor, name.replace("\0", ""))
        messages.success(
            request, _("%(name)s is restored, and paused. Check its keys before you resume it.") % {"name": name}
        )
        return redirect("agent-keys", name)
    return redirect("agents")


def _form(request: Visit, holder: Holder, data: QueryDict | None) -> RoleSettingsForm:
    if isinstance(holder.spec, AgentSpec):
        form: RoleSettingsForm = AgentSettingsForm(holder.policy, holder.spec, data)
    else:
        form = RoleSettingsForm(holder.policy, holder.spec, data)
    if request.actor.may(Right.ADMINISTER, holder.own.team):
        team_field.add_to(form, request.actor)
    return form
