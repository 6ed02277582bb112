"""Why a call was decided as it was: a code and its values, so that a page can say it in any language."""

from dataclasses import dataclass, field

from approvals.engine.rule_tests import TESTS
from approvals.engine.translatable import gettext_noop
from approvals.formats.codec import JsonObject

# Beside these, each rule test has a sentence of its own.
GENERAL_SENTENCES = {
    "paused": gettext_noop("This agent is paused."),
    "unknown": gettext_noop("There is no tool named %(tool)s."),
    "ambiguous": gettext_noop("More than one tool is named %(tool)s: %(names)s."),
    "unreviewed": gettext_noop("%(tool)s is closed until an admin has reviewed it."),
    "changed": gettext_noop("%(tool)s has changed, and is closed until an admin has reviewed it again."),
    "broken": gettext_noop("%(tool)s is closed because its definition is broken."),
    "denied": gettext_noop("This agent may not use %(tool)s (%(action)s)."),
    "undefined": gettext_noop("%(tool)s has not been defined yet, so each call to it needs approval."),
    "unlisted": gettext_noop("%(argument)s does not name a known operation, so the call counts as every action."),
    "unknown_sql": gettext_noop(
        "%(argument)s uses %(word)s, which is not known to be harmless, so the call counts as every action."
    ),
    "unread_sql": gettext_noop("%(argument)s is not SQL that can be judged, so the call counts as every action."),
    "part_acts": gettext_noop("%(part)s counts as: %(action)s."),
    "part_unknown": gettext_noop("%(part)s is not a known command, so it counts as every action."),
    "part_code": gettext_noop("%(part)s runs the project's code, so it counts as every action."),
    "part_download": gettext_noop("%(part)s can fetch code and run it, so it counts as every action."),
    "part_remote": gettext_noop("%(part)s can act on other systems, so it counts as every action."),
    "part_value": gettext_noop("%(part)s has a word whose value is not known, so it counts as every action."),
    "part_option": gettext_noop("%(part)s has an option that is not known, so it counts as every action."),
    "part_environment": gettext_noop(
        "%(part)s sets a variable that can change what runs, so it counts as every action."
    ),
    "part_secret": gettext_noop("%(part)s can show a secret, so it counts as every action."),
    "part_opaque": gettext_noop("What %(part)s does cannot be worked out, so it counts as every action."),
    "part_inline": gettext_noop("%(part)s runs code of its own, so it counts as every action."),
    "part_syntax": gettext_noop("The syntax of %(part)s cannot be judged, so it counts as every action."),
    "part_size": gettext_noop("%(part)s is too long to be judged, so it counts as every action."),
    "unknown_file": gettext_noop("A rule cannot tell which files %(part)s touches."),
    "file_outside": gettext_noop("%(part)s touches %(value)s, which is not under %(bound)s."),
    "file_protected": gettext_noop("%(part)s touches %(value)s, which can reach %(bound)s."),
    "file_named": gettext_noop("%(part)s touches %(value)s, and a rule protects files of that name."),
    "unchecked": gettext_noop("%(tool)s runs at the provider, where no rule, limit or approval can apply."),
    "invalid": gettext_noop("Invalid arguments: %(problem)s"),
    "asks": gettext_noop("This agent needs approval to use %(tool)s (%(action)s)."),
    "rejected": gettext_noop("A person rejected this call."),
    "comment": gettext_noop("Their comment: %(comment)s"),
    "approved": gettext_noop("A person approved this call."),
    "edited": gettext_noop("They changed its arguments first: %(changes)s."),
    "granted": gettext_noop("A person has approved calls like this one for a time."),
    "duplicate": gettext_noop("An identical call was allowed within the last hour, and may have run."),
    "repeats_secret": gettext_noop("Part of %(argument)s is hidden, because the same text is given as a secret."),
    "obscured": gettext_noop("%(argument)s repeats a secret, so an approver could not read it."),
    "personal_link": gettext_noop("The arguments hold a link that is meant for one person alone."),
    "too_many": gettext_noop("This agent already has %(bound)s calls waiting for a person."),
    "no_approvers": gettext_noop("Not enough people are able to approve it."),
    "unreached": gettext_noop("Mail about this call is not reaching the people who must approve it."),
    "permitted": gettext_noop("This agent may make this call."),
    "observed": gettext_noop("This agent is being observed, so its policy was not enforced."),
    "could_be_never": gettext_noop("This call could do anything, and this agent is never allowed to %(action)s."),
    "already_allowed": gettext_noop("This call was already allowed once."),
    "expired": gettext_noop("This request expired."),
    "cancelled": gettext_noop("This request was withdrawn."),
    "undeclared": gettext_noop("A rule tests %(argument)s, which this tool does not take."),
    "missing": gettext_noop("%(argument)s is missing, and a rule needs it."),
    "case_twin": gettext_noop("%(argument)s is also given in another letter case."),
    "wrong_type": gettext_noop("%(argument)s is not of a type that the rule can judge."),
    "too_much": gettext_noop("%(argument)s is too large for a rule to judge."),
    "not_number": gettext_noop("%(argument)s is %(value)s, but it must be a plain number."),
    "not_text": gettext_noop("%(argument)s is %(value)s, but it must be text."),
    "call_limit": gettext_noop("This would be call %(total)s in %(per)s, above the limit of %(bound)s."),
    "sum_limit": gettext_noop("%(argument)s would add up to %(total)s in %(per)s, above the limit of %(bound)s."),
    "no_amount": gettext_noop("%(argument)s is not an amount that a limit can count."),
    "call_limit_by": gettext_noop(
        "This would be call %(total)s in %(per)s for this %(by)s, above the limit of %(bound)s."
    ),
    "sum_limit_by": gettext_noop(
        "%(argument)s would add up to %(total)s in %(per)s for this %(by)s, above the limit of %(bound)s."
    ),
    "no_share": gettext_noop("A limit counts by %(argument)s, which is missing or cannot be counted."),
    "no_person": gettext_noop("A limit counts for each person, and this call is on behalf of nobody."),
    "no_run": gettext_noop("A rule is about the run, and the runtime named none for this call."),
    "no_context": gettext_noop("A rule needs %(argument)s from the runtime, which gave none."),
    "not_looked_up": gettext_noop("Look the %(name)s up with %(tool)s first."),
    "lookup_failed": gettext_noop("The last try has not succeeded. Look the %(name)s up with %(tool)s first."),
    "lookup_old": gettext_noop("The last result is out of date. Look the %(name)s up with %(tool)s first."),
    "not_in_result": gettext_noop("A rule needs %(argument)s, which the result of %(tool)s did not hold."),
    "not_after": gettext_noop("Call %(names)s first, and it must succeed."),
    "not_after_any": gettext_noop("Call one of these first, and it must succeed: %(names)s."),
    "tainted": gettext_noop("This run has taken in text that outsiders wrote, through %(tool)s."),
    "run_restored": gettext_noop("This run began before a backup was restored, so what it has read is not known."),
    "out_of_hours": gettext_noop("It is outside the hours %(bound)s."),
}
SENTENCES = GENERAL_SENTENCES | {test.code: test.sentence for test in TESTS.values()}

_NEXT_STEPS = {
    "unknown_tool": "Not run; use one of your listed tools.",
    "ambiguous_tool": "Not run; use the full name.",
    "invalid_arguments": "Not run; correct the arguments and call again.",
    "rule_failed": "Not run; the same call will be refused again, so tell the user if it is needed.",
    "limit_reached": "Not run; try again later, or tell the user.",
    "rejected": "Not run; do not repeat it unchanged.",
    "too_many_pending": "Not run; try again once some have been decided.",
    "keyboard": "Ask the person at the keyboard, and run it only if they agree.",
    "already_allowed": "Do not run it again.",
    "expired": "Not run; make a new call if it is still needed.",
    "cancelled": "Not run; make a new call if it is still needed.",
}
# Denials that another call, or time, can lift.
_PUT_RIGHT = "Not run; put that right, then repeat this call."
_RECOVERIES = {
    **dict.fromkeys(["not_looked_up", "lookup_failed", "lookup_old", "not_after", "not_after_any"], _PUT_RIGHT),
    "out_of_hours": "Not run; try again within those hours, or tell the user.",
}
_WHEN_UNREACHED = (
    "Not run; they may not know of it, so tell the user. It can still be decided in Toolcontrol."
    " Repeat the same call later to get the answer."
)
_BY_DECISION = {
    "allow": "Run it with the arguments given here.",
    "pending": "Not run; a person has been asked. Repeat the same call later to get their answer.",
    "deny": "Not run; do not retry or work around this, and tell the user.",
}


@dataclass(frozen=True, slots=True)
class Origin:
    """Where in policy something is stated: agent, role, never, share or default. No `tool` means the source."""

    kind: str
    holder: str = ""
    source: str = ""
    tool: str = ""
    rule: int | None = None
    limit: int | None = None
    # Identifies the rule or limit wherever it moves in its list. Calls recorded by 0.1.0 have only its position.
    id: str = ""


@dataclass(frozen=True, slots=True)
class Note:
    code: str
    values: dict[str, str] = field(default_factory=dict)
    origin: Origin | None = None

    def __str__(self) -> str:
        return SENTENCES[self.code] % self.values

    @classmethod
    def from_json(cls, stored: JsonObject) -> "Note":
        return cls(stored["code"], stored["values"], stored["origin"] and Origin(**stored["origin"]))


def message_for_model(decision: str, reason: str, notes: tuple[Note, ...]) -> str:
    if reason == "observed":
        # Why policy would have stopped the call is for people. A model that read it would change what it does.
        notes = (Note("observed"),)
    is_unreached = any(note.code == "unreached" for note in notes)
    next_step = _WHEN_UNREACHED if is_unreached else _NEXT_STEPS.get(reason) or _BY_DECISION[decision]
    if reason in ("rule_failed", "limit_reached"):
        next_step = next((_RECOVERIES[note.code] for note in notes if note.code in _RECOVERIES), next_step)
    return " ".join([*map(str, notes), next_step])
