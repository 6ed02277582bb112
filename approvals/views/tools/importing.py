"""Importing in two steps. Between them the file travels in the form, so nothing is saved until the second."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core import signing
from django.core.files.base import ContentFile
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from approvals.access import owners, scoped
from approvals.access.actors import Actor
from approvals.catalogue import importing
from approvals.catalogue.import_preview import Preview
from approvals.engine.fields import source_name
from approvals.errors import Conflict, Refused
from approvals.formats import documents
from approvals.formats.definitions import Definition
from approvals.models import Source
from approvals.upstreams import store
from approvals.views import carrying, team_field
from approvals.views.access import Visit, admins
from approvals.views.tools.listing import WAITING

SALT = "tool import"


class SourceNameField(forms.CharField):
    def validate(self, value: str) -> None:
        super().validate(value)
        try:
            source_name(value)
        except ValueError:
            raise forms.ValidationError(
                _("Use up to 32 lower-case letters, digits and dashes, with a letter first.")
            ) from None


class ImportForm(forms.Form):
    source = SourceNameField(
        label=gettext_lazy("Source"),
        help_text=gettext_lazy("A short name for this set of tools, such as github. Use an existing one to update it."),
        widget=forms.TextInput({"list": "sources", "autocomplete": "off", "autocapitalize": "none"}),
    )
    file = forms.FileField(label=gettext_lazy("Upload a JSON or YAML file"), required=False)
    text = forms.CharField(
        label=gettext_lazy("Or paste the definitions"),
        required=False,
        widget=forms.Textarea({"class": "mono", "spellcheck": "false", "placeholder": '{"tools": [{"name": …'}),
    )

    data_read: bytes
    # Its ending says whether the data is JSON or YAML.
    name_read: str
    definitions: list[Definition]
    # The name of a file that was read, which a refused form hands back.
    file_name = ""

    def __init__(self, actor: Actor, *data: Any, **options: Any) -> None:
        super().__init__(*data, **options)
        team_field.add_for_new_source(self, actor)

    @property
    def kept_file(self) -> str:
        return carrying.pack(self.data_read)

    def clean(self) -> None:
        file, text = self.cleaned_data.get("file"), self.cleaned_data.get("text")
        offered = file or text or self.has_error("file") or self.has_error("text")
        if not offered and (kept := carrying.unpack(self.data.get("kept_file", ""))):
            file = ContentFile(kept, name=self.data.get("kept_name", ""))
        if file and text:
            self.add_error("text", _("Give a file or pasted definitions, not both."))
        elif file or text:
            self.data_read = file.read(importing.MAX_FILE_BYTES + 1) if file else str(text).encode()
            self.name_read = file.name if file else documents.name_for(str(text))
            try:
                self.definitions = importing.read_file(self.data_read, self.name_read)
                self.file_name = file.name if file else ""
            except Refused as error:
                self.add_error("file" if file else "text", _("This cannot be imported: %(why)s") % {"why": error})
        elif not offered:
            self.add_error("file", _("Choose a file, or paste the definitions below."))


@admins
def import_tools(request: Visit) -> HttpResponse:
    if "previewed" in request.POST:
        return _confirm(request)
    if request.method != "POST":
        return _form_page(request, ImportForm(request.actor, initial={"source": request.GET.get("source", "")}))
    form = ImportForm(request.actor, request.POST, request.FILES)
    if not form.is_valid():
        return _form_page(request, form, status=422)
    if not owners.may_write(request.actor, Source, form.cleaned_data["source"]):
        form.add_error("source", _("Another team has a source of this name."))
        return _form_page(request, form, status=403)
    preview = Preview.of(request.actor, form.cleaned_data["source"], form.definitions)
    return _preview_page(request, preview, form.data_read, form.name_read)


def _confirm(request: Visit) -> HttpResponse:
    try:
        source, shown, name, carried = signing.loads(request.POST["previewed"], salt=SALT)
    except (signing.BadSignature, ValueError):
        messages.error(request, _("That preview can no longer be used. Choose the file again."))
        return _form_page(request, ImportForm(request.actor), status=422)
    data = carried.encode("latin-1")
    definitions = importing.read_file(data, name)
    is_new = not scoped.sources(request.actor).filter(name=source).exists()
    actor = request.actor.within(request.POST.get("team", "") if is_new else "")
    try:
        states = importing.import_tools(actor, source, definitions, seen=shown).states
    except Conflict:
        return _preview_page(request, Preview.of(request.actor, source, definitions), data, name, status=409)
    messages.success(request, _("Imported %(source)s.") % {"source": source})
    return redirect(reverse("tools-review" if any(states[s] for s in WAITING) else "tools", query={"source": source}))


def _form_page(request: Visit, form: ImportForm, status: int = 200) -> HttpResponse:
    names = scoped.sources(request.actor).order_by("name").values_list("name", flat=True)
    return render(request, "tools/import.html", {"form": form, "source_names": names}, status=status)


def _preview_page(request: Visit, preview: Preview, data: bytes, name: str, status: int = 200) -> HttpResponse:
    # Latin-1 carries any bytes unchanged.
    carried = [preview.source, preview.version, name, data.decode("latin-1")]
    context = {
        "preview": preview,
        "previewed": signing.dumps(carried, salt=SALT, compress=True),
        "team": request.POST.get("team", ""),
        "moved": status == 409,
        "connected": store.status(preview.source) is not None,
    }
    return render(request, "tools/preview.html", context, status=status)
