"""The product's terms in the reader's language, for pages and mail."""

from datetime import timedelta

from django.utils.translation import gettext, gettext_lazy, ngettext

from approvals.engine.notes import SENTENCES, Note

EFFECTS = {"allow": gettext_lazy("Allow"), "ask": gettext_lazy("Ask"), "deny": gettext_lazy("Deny")}
ACTIONS = {
    "read": gettext_lazy("Read"),
    "write": gettext_lazy("Write"),
    "send": gettext_lazy("Send"),
    "delete": gettext_lazy("Delete"),
}


def sentence(note: Note) -> str:
    values = dict(note.values)
    if "action" in values:
        values["action"] = str(ACTIONS[values["action"]]).lower()
    if "per" in values:
        values["per"] = length_of_time(values["per"])
    return gettext(SENTENCES[note.code]) % values


def length_of_time(length: timedelta | str) -> str:
    """A timedelta, rounded to one unit, or a policy's duration, in the unit that it was written in."""
    if isinstance(length, str):
        count, unit = int(length[:-1]), length[-1]
    else:
        count, unit = _rounded(length.total_seconds())
    return {
        "s": ngettext("%(count)d second", "%(count)d seconds", count),
        "m": ngettext("%(count)d minute", "%(count)d minutes", count),
        "h": ngettext("%(count)d hour", "%(count)d hours", count),
        "d": ngettext("%(count)d day", "%(count)d days", count),
    }[unit] % {"count": count}


def _rounded(seconds: float) -> tuple[int, str]:
    if seconds >= 2 * 86400:
        return round(seconds / 86400), "d"
    if seconds >= 2 * 3600 or seconds == 3600:
        return round(seconds / 3600), "h"
    if seconds >= 60:
        return round(seconds / 60), "m"
    return round(seconds), "s"


def actor(recorded: str) -> str:
    """An event's actor: an email address, `agent:NAME`, `command:USER`, `token:NAME` or `system`."""
    kind, _, name = recorded.partition(":")
    if kind == "command":
        return gettext("%(user)s, on the command line") % {"user": name} if name else gettext("The command line")
    if kind == "token":
        return gettext("The token %(name)s") % {"name": name}
    return "Toolcontrol" if recorded == "system" else name or recorded
