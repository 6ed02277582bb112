"""What all forms share: their markup, and putting a refusal beside the field that caused it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from django import forms
from django.contrib import messages
from django.forms.renderers import TemplatesSetting
from django.http import HttpRequest
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString
from django.utils.translation import gettext_lazy as _
from pydantic import ValidationError

from approvals.engine.fields import duration, plain_name
from approvals.errors import Conflict, Invalid, Refused
from approvals.formats.text import visible


class Renderer(TemplatesSetting):
    form_template_name = "forms/form.html"
    field_template_name = "forms/field.html"


class DurationField(forms.CharField):
    """A policy's duration, typed as the policy file has it."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**{"help_text": _("Such as 30s, 15m, 24h or 7d."), **options})

    def validate(self, value: str) -> None:
        super().validate(value)
        try:
            duration(value or "0s")
        except ValueError:
            raise forms.ValidationError(_("Enter a number and a unit, such as 30s, 15m, 24h or 7d.")) from None


class NameField(forms.CharField):
    def __init__(self, **options: Any) -> None:
        super().__init__(label=_("Name"), max_length=64, **options)

    def clean(self, value: Any) -> str:
        try:
            return plain_name(super().clean(value))
        except ValueError:
            raise forms.ValidationError(_("Use letters and digits, with - _ . or spaces between them.")) from None


def picker(name: str, groups: Mapping[str, Sequence[tuple[object, str]]], chosen: object = None) -> SafeString:
    """A select of any length. Django's widget renders a template for each option, which is slow for a thousand."""

    def options(choices: Sequence[tuple[object, str]]) -> SafeString:
        rows = ((value, " selected" if value == chosen else "", visible(label)) for value, label in choices)
        return format_html_join("", '<option value="{}"{}>{}</option>', rows)

    parts = [
        format_html('<optgroup label="{}">{}</optgroup>', group, options(choices)) if group else options(choices)
        for group, choices in groups.items()
        if choices
    ]
    return format_html('<select name="{0}" id="pick-{0}">{1}</select>', name, SafeString("".join(parts)))


@contextmanager
def errors_on(form: forms.BaseForm) -> Iterator[None]:
    """A refusal inside the block becomes an error on the form, which keeps what was typed."""
    try:
        yield
    except (Invalid, ValidationError) as error:
        invalid = error if isinstance(error, Invalid) else Invalid.from_pydantic(error)
        for place, text in invalid.problems:
            field = next((str(step) for step in reversed(place) if step in form.fields), None)
            form.add_error(field, text[:1].upper() + text[1:])
    except Conflict as error:
        for line in str(error).splitlines():
            form.add_error(None, forms.ValidationError(line, code="conflict"))
    except Refused as error:
        form.add_error(None, str(error))


@contextmanager
def errors_as_messages(request: HttpRequest) -> Iterator[None]:
    """For a button that has no form to show a refusal on."""
    try:
        yield
    except ValidationError as error:
        messages.error(request, str(Invalid.from_pydantic(error)))
    except Refused as error:
        messages.error(request, str(error))
