"""Policy as a file, in the browser: download it, or upload one after a preview."""

import base64
from contextlib import suppress
from functools import partial

from django import forms
from django.contrib import messages
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from approvals.catalogue.importing import MAX_FILE_BYTES
from approvals.engine.specs import SettingsSpec
from approvals.errors import Conflict, Refused
from approvals.insights.change_preview import Preview
from approvals.policy import applying, exporting, files, teams
from approvals.views.access import Visit, installation_admins, staff
from approvals.views.agents import previews
from approvals.views.forms import errors_as_messages, errors_on


class UploadForm(forms.Form):
    file = forms.FileField(
        label=_("A policy file"), required=False, widget=forms.FileInput({"accept": ".yaml,.yml,.json"})
    )
    text = forms.CharField(
        label=_("Or paste one"),
        required=False,
        strip=False,
        widget=forms.Textarea(
            {"rows": 8, "class": "mono", "spellcheck": "false", "placeholder": "version: 1\nagents: …"}
        ),
    )
    prune = forms.BooleanField(label=_("Archive the agents that it does not name"), required=False)
    # What was previewed, carried by the page so that nothing is stored until it is applied.
    name = forms.CharField(required=False, max_length=255, widget=forms.HiddenInput)
    content = forms.CharField(required=False, widget=forms.HiddenInput)

    def source(self) -> tuple[str, bytes]:
        chosen = self.cleaned_data
        if chosen["file"] and chosen["text"].strip():
            raise Refused(_("Give a file or pasted text, not both."))
        if chosen["file"]:
            return chosen["file"].name, chosen["file"].read(MAX_FILE_BYTES + 1)
        if chosen["text"].strip():
            return "policy.yaml", chosen["text"].encode()
        try:
            if chosen["content"]:
                return chosen["name"], base64.b64decode(chosen["content"])
        except ValueError:
            pass
        raise Refused(_("Choose a file, or paste its text."))


@staff
def policy_file(request: Visit) -> HttpResponseBase:
    form = UploadForm(request.POST, request.FILES) if request.method == "POST" else UploadForm()
    if form.is_valid():
        with errors_on(form):
            return _upload(request, form)
    if "preview" in request.POST:
        return previews.refusal_response(" ".join(map(str, form.non_field_errors())))
    return render(request, "agents/policy_file.html", {"form": form}, status=422 if form.errors else 200)


@staff
def download(request: Visit) -> HttpResponse:
    headers = {"Content-Disposition": 'attachment; filename="policy.yaml"'}
    return HttpResponse(
        exporting.export_yaml(request.actor), content_type="application/yaml; charset=utf-8", headers=headers
    )


@installation_admins
@require_POST
def second_person(request: Visit) -> HttpResponse:
    with errors_as_messages(request):
        teams.set_settings(request.actor, SettingsSpec(second_person=request.POST.get("wanted") != "no"))
        messages.success(request, _("Saved."))
    return redirect("policy-file")


def _upload(request: Visit, form: UploadForm) -> HttpResponseBase:
    name, data = form.source()
    prune = form.cleaned_data["prune"]
    preview = Preview(partial(applying.apply, request.actor, [files.read_policy(name, data)], prune=prune))
    confirmed, comment = "confirm" in request.POST, request.POST.get("comment", "").strip()
    if "preview" in request.POST:
        return previews.replay_response(preview.tried.before, preview.tried.after)
    if confirmed:
        with suppress(Conflict):
            preview.apply(request.POST.get("plan", ""), comment)
            messages.success(request, _("The policy file is applied."))
            return redirect("changes")
    kept = {"name": name, "content": base64.b64encode(data).decode(), "prune": prune or "", "plan": preview.version}
    context = previews.described(preview) | {"kept": kept, "moved": confirmed, "comment": comment}
    return render(request, "agents/policy_preview.html", context, status=409 if confirmed else 200)
