"""Permissions, rules and limits in words, and links to where they are stated."""

from datetime import datetime
from urllib.parse import urlencode

from django import template
from django.urls import reverse
from django.utils.translation import gettext as _

from approvals import labels
from approvals.engine.notes import Origin
from approvals.policy import snapshot
from approvals.views.agents import rule_sentences

register = template.Library()
register.filter("reading", rule_sentences.reading)


@register.simple_tag
def origin_url(origin: Origin, agent: str, tool_id: int | None, at: datetime | None = None) -> str:
    """The page that it leads to finds a rule or limit, or says what became of it. `at` is when the note was made."""
    kind, name = ("role", origin.holder) if origin.kind == "role" else ("agent", agent)
    if origin.kind == "never":
        return reverse("agent-settings", args=[name]) + "#never"
    if origin.rule is None and origin.limit is None:
        return f"{reverse(kind, args=[name])}?{urlencode({'tool': tool_id or ''})}"
    section, position = ("limits", origin.limit) if origin.rule is None else ("rules", origin.rule)
    # An origin names the first tool of its entry, which may have been split since.
    called = snapshot.cached().policy.catalogue.by_id.get(tool_id or 0) if origin.tool else None
    query = {"source": origin.source, "tool": called.name if called else origin.tool, "section": section}
    query |= {"id": origin.id} if origin.id else {"position": str(position), "at": at.isoformat() if at else ""}
    return f"{reverse(f'{kind}-rules', args=[name])}?{urlencode(query)}#cited"


@register.filter
def action_label(action: str) -> str:
    return str(labels.ACTIONS[action])


@register.filter
def origin_words(origin: Origin) -> str:
    match origin.kind:
        case "never":
            return _("Never allowed for this agent")
        case "share":
            return _("Not shared with the team %(team)s") % {"team": origin.holder}
        case "role":
            return _("From the role %(role)s") % {"role": origin.holder}
        case "default":
            return _("Not stated, so denied")
    return _("Set for this tool") if origin.tool else _("Set for all of %(source)s") % {"source": origin.source}
