"""Recorded reasons and changes in words. An event of a kind that is not known here is still shown whole."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from django.utils import timezone
from django.utils.formats import date_format
from django.utils.text import get_text_list
from django.utils.translation import gettext, ngettext
from django.utils.translation import gettext_lazy as _

from approvals import labels
from approvals.audit.endings import Ending
from approvals.formats import codec
from approvals.formats.codec import Json, JsonObject
from approvals.formats.differences import ABSENT, differences
from approvals.models import Event, Person
from approvals.upstreams.spec import STORED
from approvals.views.agents.rule_sentences import spec_changes

REASONS = {
    "permitted": _("Permitted"),
    "approved": _("Approved by a person"),
    "granted": _("Approved in advance"),
    "keyboard": _("Left to the person at the keyboard"),
    "observed": _("Observed, not enforced"),
    "approval_required": _("Needs approval"),
    "possible_duplicate": _("May be a duplicate"),
    "agent_paused": _("Agent paused"),
    "unknown_tool": _("No such tool"),
    "ambiguous_tool": _("Name fits several tools"),
    "unreviewed_tool": _("Tool not reviewed"),
    "not_permitted": _("Not permitted"),
    "invalid_arguments": _("Invalid arguments"),
    "personal_link": _("Carried a personal link"),
    "rule_failed": _("Failed a rule"),
    "limit_reached": _("Limit reached"),
    "rejected": _("Rejected by a person"),
    "too_many_pending": _("Too many calls waiting"),
    "no_approvers": _("Nobody to ask"),
    "already_allowed": _("Already allowed once"),
    "expired": _("Expired"),
    "cancelled": _("Withdrawn"),
}
TITLES = {
    "agent.created": _("Created the agent %(name)s"),
    "agent.changed": _("Changed the agent %(name)s"),
    "agent.restored": _("Restored the agent %(name)s"),
    "agent.archived": _("Archived the agent %(name)s"),
    "agent.paused": _("Paused the agent %(name)s"),
    "agent.resumed": _("Resumed the agent %(name)s"),
    "everything.stopped": _("Stopped every agent"),
    "everything.resumed": _("Let agents make calls again"),
    "role.created": _("Created the role %(name)s"),
    "role.changed": _("Changed the role %(name)s"),
    "role.deleted": _("Deleted the role %(name)s"),
    "group.created": _("Created the approver group %(name)s"),
    "group.changed": _("Changed the approver group %(name)s"),
    "group.deleted": _("Deleted the approver group %(name)s"),
    "team.created": _("Created the team %(name)s"),
    "team.changed": _("Changed the team %(name)s"),
    "team.deleted": _("Deleted the team %(name)s"),
    "settings.changed": _("Changed the installation's settings"),
    "version.restored": _("Went back to version %(name)s"),
    "change.requested": _("Asked for a second person"),
    "change.approved": _("Approved a change to policy"),
    "change.rejected": _("Rejected a change to policy"),
    "change.withdrawn": _("Withdrew a change to policy"),
    "change.expired": _("A change to policy expired with no decision"),
    "token.created": _("Created the token %(name)s"),
    "token.revoked": _("Revoked the token %(name)s"),
    "review.requested": _("Asked owners to review their agents' access"),
    "review.confirmed": _("Confirmed the access of %(name)s"),
    "review.trimmed": _("Trimmed the access of %(name)s"),
    "person.created": _("Added %(name)s"),
    "person.changed": _("Changed the account of %(name)s"),
    "person.invited": _("Invited %(name)s"),
    "person.invitation_withdrawn": _("Withdrew the invitation to %(name)s"),
    "person.joined": _("%(name)s joined"),
    "person.deactivated": _("Deactivated %(name)s"),
    "person.reactivated": _("Reactivated %(name)s"),
    "person.recovered": _("Recovered access for %(name)s"),
    "person.password_set": _("Set the password of %(name)s"),
    "person.recovery_codes_replaced": _("Replaced the recovery codes of %(name)s"),
    "advice.applied": _("Applied advice to %(name)s"),
    "advice.dismissed": _("Dismissed advice for %(name)s"),
    "advice.restored": _("Brought back the dismissed advice for %(name)s"),
    "key.created": _("Created a key for %(name)s"),
    "key.revoked": _("Revoked a key of %(name)s"),
    "connection.created": _("Connected an app to %(name)s"),
    "connection.ended": _("Ended a connection to %(name)s"),
    "source.created": _("Created the source %(name)s"),
    "source.changed": _("Changed the sharing of %(name)s"),
    "source.imported": _("Updated the tools of %(name)s"),
    "source.removed": _("Removed the source %(name)s"),
    "tool.reviewed": _("Accepted the tool %(name)s"),
    "tool.closed": _("Closed the tool %(name)s"),
    "tool.changed": _("Changed the settings of the tool %(name)s"),
    "upstream.connected": _("Connected %(name)s to an MCP server"),
    "upstream.replaced": _("Changed the MCP server of %(name)s"),
    "upstream.disconnected": _("Disconnected %(name)s from its MCP server"),
    "upstream.signed_in": _("Signed in to the MCP server of %(name)s"),
    "upstream.signed_out": _("Ended a sign-in to the MCP server of %(name)s"),
    "upstream.lapsed": _("A sign-in to the MCP server of %(name)s lapsed"),
    "upstream.down": _("The MCP server of %(name)s went down"),
    "upstream.up": _("The MCP server of %(name)s came back"),
    "chat.added": _("Added the chat channel %(name)s"),
    "chat.removed": _("Removed the chat channel %(name)s"),
    "webhook.added": _("Added the webhook %(name)s"),
    "webhook.removed": _("Removed the webhook %(name)s"),
    "secrets.rekeyed": _("Encrypted the stored secrets with the current key"),
    "data.restored": _("Restored a backup"),
    "clock.stepped_back": _("The server's clock went back"),
    "audit.pruned": _("Removed old records, as retention requires"),
    "audit.resealed": _("Signed the trail's seals with the current key"),
}
LABELS = {
    "actions": _("Actions"),
    "idempotent": _("Safe to repeat"),
    "secret_arguments": _("Secret arguments"),
    "commentary": _("Commentary"),
    "members": _("Members"),
    "team": _("Team"),
    "teams": _("Admin of"),
    "admins": _("Admins"),
    "sso_groups": _("Groups at the identity provider"),
    "shared_with": _("Shared with"),
    "second_person": _("A second person"),
    "deputy": _("Deputy"),
    "away_until": _("Back on"),
    "read_only": _("Read only"),
    "comment": _("Comment"),
    "author": _("Asked by"),
    "people": _("People"),
    "kept": _("Kept"),
    "new_secret": _("New secret"),
    "quorum": _("Approvals needed"),
    "expires_in": _("Time to decide"),
    "use_within": _("Time to use an approval"),
    "max_grant": _("Longest approval in advance"),
    "require_login": _("Must sign in"),
    "self_approval": _("May approve their own calls"),
    "escalate": _("Escalation"),
    "level": _("Access"),
    "name": _("Name"),
    "active": _("Active"),
    "invited_as": _("Invited as"),
    "has_password": _("Has a password"),
    "second_factor": _("Second factor"),
    "language": _("Language"),
    "time_zone": _("Time zone"),
    "source": _("Source"),
    "tool": _("Tool"),
    "prefix": _("Key"),
    "expires_at": _("Expires"),
    "added": _("New"),
    "changed": _("Changed"),
    "restored": _("Back again"),
    "removed": _("Removed"),
    "url": _("URL"),
    "headers": _("Headers"),
    "error": _("Error"),
    "calls": _("Calls"),
    "events": _("Events"),
    "older_than": _("Older than"),
    "file": _("File"),
    "calls_cancelled": _("Requests withdrawn"),
    "grants_ended": _("Approvals in advance ended"),
    "seconds": _("Seconds"),
}
_NONE_BY_DEFAULT = ("team", "teams", "admins", "shared_with", "sso_groups", "deputy", "away_until")


@dataclass(frozen=True)
class Line:
    """A fact (`text`), or a setting that went from `before` to `after`. Any of them can be empty."""

    label: str = ""
    text: str = ""
    before: str = ""
    after: str = ""


@dataclass(frozen=True)
class Described:
    title: str
    lines: tuple[Line, ...]


def why(ending: Ending) -> str:
    """Who decided a call, or else the reason for its status."""
    if ending.would:
        return would_have(ending.would["decision"], ending.would["reason"])
    people = {"people": get_text_list([*ending.people], gettext("and"))}
    if ending.granted_with:
        return gettext("Approved in advance by %(people)s") % people
    if ending.people and ending.status != "denied":
        if not ending.approved:
            return gettext("Rejected by %(people)s") % people
        if ending.status in ("expired", "cancelled"):
            return gettext("Approved by %(people)s, and never used") % people
        return gettext("Approved by %(people)s") % people
    if ending.status in ("expired", "cancelled"):
        return gettext("Held for a person")
    return str(REASONS.get(ending.reason, ending.reason))


def would_have(decision: str, reason: str) -> str:
    words = {"reason": str(REASONS.get(reason, reason)).lower()}
    if decision == "pending":
        return gettext("Would have been held: %(reason)s") % words
    return gettext("Would have been denied: %(reason)s") % words


def describe(event: Event) -> Described:
    topic, _dot, verb = event.kind.partition(".")
    plain = f"{topic} {verb}".replace("_", " ").strip().capitalize()
    title = TITLES.get(event.kind) or (plain.replace("%", "%%") + (": %(name)s" if event.subject else ""))
    detail = {key: value for key, value in event.detail.items() if key != "meaning"}
    before, after = detail.pop("before", None), detail.pop("after", None)
    if topic in ("agent", "role") and event.kind in TITLES:
        lines = tuple(Line(text=text) for text in spec_changes(before, after))
    elif isinstance(before, dict | None) and isinstance(after, dict | None):
        lines = facts(after or {}) if before is None else _settings(before, after)
    else:
        lines = _compared(before, after)
    return Described(title % {"name": event.subject}, lines + facts(detail))


def facts(detail: JsonObject) -> tuple[Line, ...]:
    return tuple(Line(_label(key), _setting(key, value)) for key, value in detail.items() if value not in (None, ""))


def _compared(before: Json, after: Json) -> tuple[Line, ...]:
    """Exactly, as JSON, for values whose type matters."""
    return tuple(
        Line(found.path, "", *("" if value is ABSENT else codec.dumps(value) for value in (found.before, found.after)))
        for found in differences(before, after)
    )


def import_summary(names: Mapping[str, list[str]]) -> str:
    def phrase(verb: str, count: int) -> str:
        return {
            "added": ngettext("%(count)d new", "%(count)d new", count),
            "changed": ngettext("%(count)d changed", "%(count)d changed", count),
            "restored": ngettext("%(count)d back again", "%(count)d back again", count),
            "removed": ngettext("%(count)d removed", "%(count)d removed", count),
        }[verb] % {"count": count}

    return ", ".join(phrase(verb, len(tools)) for verb, tools in names.items())


def moment(text: str) -> str:
    try:
        return date_format(timezone.localtime(datetime.fromisoformat(text)), "j M Y, H:i T")
    except (ValueError, OverflowError):
        return text


def _settings(before: JsonObject, after: JsonObject | None) -> tuple[Line, ...]:
    """A key that is left out has its default, unless the whole thing has gone."""

    def shown(key: str, side: JsonObject | None) -> str:
        if side is None:
            return ""
        return _setting(key, side.get(key)) if key in side or key in _NONE_BY_DEFAULT else gettext("default")

    return tuple(
        Line(_label(key), "", shown(key, before), shown(key, after))
        for key in before | (after or {})
        if codec.canonical(before.get(key)) != codec.canonical((after or {}).get(key))
    )


def _label(key: str) -> str:
    return str(LABELS.get(key) or key.replace("_", " ").capitalize())


def _setting(key: str, value: Json) -> str:
    match key, value:
        case "actions", list(actions):
            return ", ".join(str(labels.ACTIONS.get(action, action)) for action in actions)
        case "actions", {"by": argument, **mapped}:
            each = "; ".join(f"{labels.ACTIONS[str(action)]}: {_plain(values)}" for action, values in mapped.items())
            return gettext("Chosen by %(argument)s (%(values)s)") % {"argument": argument, "values": each}
        case "actions", {"sql": argument, **rest}:
            dialect = f" ({rest['dialect']})" if "dialect" in rest else ""
            return gettext("Read from the SQL in %(argument)s") % {"argument": argument} + dialect
        case "actions", {"shell": argument}:
            return gettext("Read from the shell command in %(argument)s") % {"argument": argument}
        case "actions", {"patch": argument}:
            return gettext("Read from the patch in %(argument)s") % {"argument": argument}
        case "escalate", {"after": after, "to": to}:
            return gettext("To %(group)s after %(time)s") % {"group": to, "time": labels.length_of_time(after)}
        case "expires_in" | "use_within" | "max_grant", str(length):
            return labels.length_of_time(length)
        case "expires_at" | "older_than" | "away_until", str(text):
            return moment(text)
        case "level" | "invited_as", str(level):
            return str(dict(Person.Level.choices).get(level, level))
    return _plain(value)


def _plain(value: Json) -> str:
    if isinstance(value, bool):
        return gettext("yes") if value else gettext("no")
    if isinstance(value, dict):
        return "; ".join(f"{key}: {_plain(item)}" for key, item in value.items()) or gettext("none")
    if isinstance(value, list):
        return ", ".join(map(_plain, value)) or gettext("none")
    return gettext("none") if value in (None, "") else gettext("(hidden)") if value == STORED else str(value)
