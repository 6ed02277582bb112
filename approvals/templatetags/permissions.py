"""Where a permission, rule or limit is stated, as a link and in words."""

from urllib.parse import urlencode

from django import template
from django.urls import reverse
from django.utils.translation import gettext as _

from approvals.engine.notes import Origin

register = template.Library()


@register.simple_tag
def origin_url(origin: Origin, agent: str, tool_id: int | None) -> str:
    kind, name = ("role", origin.holder) if origin.kind == "role" else ("agent", agent)
    if origin.kind == "never":
        return reverse("agent-settings", args=[name]) + "#never"
    if origin.rule is None and origin.limit is None:
        return f"{reverse(kind, args=[name])}?{urlencode({'tool': tool_id or ''})}"
    place = f"rule-{origin.rule}" if origin.rule is not None else f"limit-{origin.limit}"
    return (
        f"{reverse(f'{kind}-rules', args=[name])}?{urlencode({'source': origin.source, 'tool': origin.tool})}#{place}"
    )


@register.filter
def origin_words(origin: Origin) -> str:
    match origin.kind:
        case "never":
            return _("Never allowed for this agent")
        case "role":
            return _("From the role %(role)s") % {"role": origin.holder}
        case "default":
            return _("Not stated, so denied")
    return _("Set for this tool") if origin.tool else _("Set for all of %(source)s") % {"source": origin.source}
