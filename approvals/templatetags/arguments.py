"""Arguments, and other values from an agent, as labelled fields."""

from collections.abc import Iterable

from django import template

from approvals.formats.codec import Json
from approvals.formats.nodes import Node
from approvals.views.arguments import Value, lay_out

register = template.Library()


@register.inclusion_tag("parts/arguments.html")
def argument_fields(
    arguments: Json, schema_node: Node | None = None, tested: Iterable[str] = (), secrets: Iterable[str] = ()
) -> dict[str, Value]:
    """Pass `secrets=tool.secret_arguments`. Without it nothing shows as hidden: an agent can write a marker."""
    return {"value": lay_out(arguments, schema_node or None, tested or (), frozenset(secrets or ()))}
