"""What all forms share: their markup, and putting a refusal beside the field that caused it."""

from collections.abc import Iterator
from contextlib import contextmanager

from django import forms
from django.forms.renderers import TemplatesSetting
from pydantic import ValidationError

from approvals.errors import Invalid, Refused


class Renderer(TemplatesSetting):
    form_template_name = "forms/form.html"
    field_template_name = "forms/field.html"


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
    except Refused as error:
        form.add_error(None, str(error))
