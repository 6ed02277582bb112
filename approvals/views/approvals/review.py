"""One held call as one person may see it. Nothing here writes."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from itertools import islice

from django.db.models import prefetch_related_objects
from django.utils.translation import gettext as _

from approvals import clock
from approvals.access.actors import Actor, Right
from approvals.audit.endings import Ending, ending_of
from approvals.calls.holds import grants, holding
from approvals.calls.holds.approval import Approval
from approvals.calls.holds.precedent import Precedent, precedent
from approvals.calls.holds.rechecking import recheck
from approvals.engine.doubts import subjects
from approvals.engine.grounds import Grounds
from approvals.engine.groups import Panel, agreed
from approvals.engine.notes import Note
from approvals.engine.policy import Policy
from approvals.engine.tools import Tool
from approvals.engine.verdicts import Verdict
from approvals.formats.codec import Json, JsonObject
from approvals.formats.differences import Difference, differences
from approvals.formats.nodes import EMPTY, Node
from approvals.formats.text import shorten
from approvals.models import Grant, Hold, Person, Vote
from approvals.views.approvals.evidence import EarlierCall, earlier_calls
from approvals.views.arguments import label

MAX_DIFFERENCES = 40
WATCH_FOR = timedelta(minutes=10)


@dataclass(frozen=True)
class Tally:
    """One group's votes so far."""

    panel: Panel
    count: int
    silent: list[str]


class Review:
    """`signed_in` says that the session is this very person's, which a link alone never does."""

    def __init__(self, hold: Hold, policy: Policy, person: Person, *, signed_in: bool, url: str) -> None:
        self.hold, self.call, self.person, self.signed_in, self.url = hold, hold.call, person, signed_in, url
        self.actor = Actor.signed_in(person) if signed_in else Actor.person(person.email)
        self.approval = Approval(hold, policy)
        self.tool = self.approval.tool
        self.status = "cancelled" if hold.call.is_open and self.approval.agent is None else hold.status
        if self.status not in ("pending", "approved"):
            # Its time can be up before a worker has closed it.
            self.approval.groups = hold.asked

    @property
    def barred(self) -> str:
        """Why this person may not answer: not_asked or login. Empty if they may."""
        if self.person.email not in self.approval.people:
            return "not_asked"
        return "login" if self.approval.needs_login(self.person.email) and not self.signed_in else ""

    @property
    def is_staff(self) -> bool:
        return self.actor.may(Right.READ, self.call.agent.team)

    @property
    def may_answer(self) -> bool:
        return self.status == "pending" and not self.barred

    @property
    def may_edit(self) -> bool:
        return self.may_answer and self.call.accept_edits

    @property
    def may_end_grant(self) -> bool:
        return grants.may_end(self.actor, self.approval)

    @property
    def longest_grant(self) -> timedelta:
        return self.approval.shortest("max_grant") if self.call.edited_arguments is None else timedelta(0)

    @property
    def grant_scopes(self) -> list[str]:
        return grants.scopes_offered(self.approval)

    @property
    def grant_subjects(self) -> list[str]:
        return subjects(self.grounds.doubts)

    @cached_property
    def grounds(self) -> Grounds:
        return self.hold.grounds

    @cached_property
    def earlier_in_run(self) -> list[EarlierCall]:
        return earlier_calls(self.call, self.grounds.evidence)

    @property
    def title(self) -> str:
        return tool_title(self.tool)

    @property
    def description(self) -> str:
        return shorten(" ".join(self.tool.definition.description.strip().partition("\n\n")[0].split()), 200)

    @property
    def schema(self) -> Node | None:
        return None if self.tool.definition.problem else self.tool.schema.root

    @property
    def consequence(self) -> str:
        actions = self.hold.action_list
        if "delete" in actions:
            return _("Removes data.")
        if "send" in actions:
            return _("Reaches people or moves money, and cannot be recalled.")
        return _("Creates or changes data.") if "write" in actions else _("Changes nothing.")

    @property
    def reasons(self) -> list[Note]:
        return [note for note in self.hold.why if note not in self.warnings]

    @property
    def warnings(self) -> list[Note]:
        """The agent chooses its own secrets, so text that is hidden for repeating one could be anything."""
        return [note for note in self.hold.why if note.code == "repeats_secret"]

    @cached_property
    def tested(self) -> list[str]:
        """The arguments that failed a rule or limit, then the others that those rules test."""
        notes = [note for note in self.hold.why if note.origin and "argument" in note.values]
        names = [name for note in notes for name in note.values["argument"].split(", ")]
        if agent := self.approval.agent:
            for rule in agent.access(self.tool.source, self.tool.name).rules:
                if any(note.origin == rule.origin for note in notes):
                    names += [name for name in rule.spec.argument or () if name in self.call.final_arguments]
        return list(dict.fromkeys(names))

    @cached_property
    def precedent(self) -> Precedent:
        return precedent(self.call, self.tested)

    @cached_property
    def votes(self) -> list[Vote]:
        """Those on the version that stands."""
        return [vote for vote in self._every_vote if vote.version == self.hold.version]

    @property
    def own_vote(self) -> Vote | None:
        return next((vote for vote in self.votes if vote.person_id == self.person.pk), None)

    @cached_property
    def ending(self) -> Ending:
        return ending_of(self.call)

    @cached_property
    def counted(self) -> set[str]:
        """The addresses of those whose votes decided it, or until then, of those whose approvals count today."""
        if self.hold.decided_at:
            return set() if self.ending.granted_with else set(self.ending.people)
        return {email for panel in self.approval.panels for email in panel.counted(self._approvals)}

    @property
    def deciders(self) -> str:
        counted = self.counted if self.hold.decided_at else ()
        return ", ".join(str(vote.person) for vote in self.votes if vote.person.email in counted)

    @property
    def result(self) -> str:
        """How it was closed, as a heading."""
        if self.status == "rejected":
            return _("Rejected by %(people)s") % {"people": self.deciders}
        if self.status == "expired":
            return _("This request expired")
        if self.status == "cancelled":
            return _("This request was withdrawn")
        if self.status == "denied":
            return _("Denied by policy")
        if self.deciders:
            return _("Approved by %(people)s") % {"people": self.deciders}
        return _("Allowed without a vote")

    @property
    def tone(self) -> str:
        tones = {"rejected": "deny", "denied": "deny", "approved": "allow", "allowed": "allow"}
        return tones.get(self.status, "neutral")

    @property
    def watch_url(self) -> str:
        """Where an open page asks what has happened since it was drawn."""
        return f"{self.url}?watch={self.hold.version}&vote={self.votes[-1].pk if self.votes else 0}"

    def change_since(self, version: int) -> str:
        """Why an answer to that version would come too late, as a heading. Empty if it would not."""
        if self.status != "pending":
            return self.result
        if version == self.hold.version:
            return ""
        if editor := next((vote.person for vote in self.votes if vote.edited), None):
            return _("Edited by %(person)s") % {"person": editor}
        return _("Changed and asked again")

    @property
    def may_see(self) -> bool:
        return not self.barred or self.is_staff

    @property
    def tallies(self) -> list[Tally]:
        tallies = []
        for panel in self.approval.panels:
            counted, done = panel.counted(self._approvals), panel.answers_for in self.groups_agreed
            if counted or not done:
                tallies.append(Tally(panel, len(counted), [] if done else sorted(panel.people.difference(counted))))
        return tallies

    @cached_property
    def groups_agreed(self) -> list[str]:
        return list(agreed(self.approval.panels, self._approvals))

    @property
    def nearest_tally(self) -> Tally | None:
        """That of the group with the fewest approvals to go."""
        return min(self.tallies, key=lambda tally: tally.panel.quorum - tally.count, default=None)

    @property
    def urgent(self) -> bool:
        return (self.hold.expires_at - clock.now()) * 4 < self.hold.expires_at - self.hold.asked_at

    @property
    def escalates_at(self) -> datetime | None:
        at = holding.escalation_time(self.approval)
        return at if at and clock.now() < at < self.hold.expires_at else None

    @cached_property
    def changes(self) -> list[Difference]:
        edited = self.call.edited_arguments
        return [] if edited is None else changes_between(self.call.arguments, edited)

    @property
    def editor(self) -> Person | None:
        edits = sorted((vote for vote in self._every_vote if vote.edited), key=lambda vote: vote.version)
        return edits[-1].person if edits else None

    @cached_property
    def grant(self) -> Grant | None:
        return getattr(self.hold, "grant", None)

    @cached_property
    def grant_runs(self) -> bool:
        grant, agent = self.grant, self.approval.agent
        if grant is None or agent is None or grant.ended_at or grant.expires_at <= clock.now():
            return False
        return grants.holds(grant, self.approval.policy, agent)

    @property
    def unfolding(self) -> bool:
        """Whether the runtime is likely to claim it or report on it while someone watches."""
        latest = self.call.allowed_at or self.hold.decided_at
        unfinished = self.status == "approved" or (self.status == "allowed" and not self.call.outcome)
        return unfinished and latest is not None and clock.now() < latest + WATCH_FOR

    @cached_property
    def obstacles(self) -> list[Note]:
        """Why today's policy would deny the call even with an approval."""
        return self.faults(self.call.final_arguments)

    def faults(self, arguments: JsonObject) -> list[Note]:
        """Why an edit would be refused. The vote checks this again."""
        verdict = self.judge(arguments)
        return list(verdict.notes) if verdict and verdict.decision == "deny" else []

    def judge(self, arguments: JsonObject) -> Verdict | None:
        return recheck(self.approval, arguments)

    @cached_property
    def _every_vote(self) -> list[Vote]:
        # A list has fetched them already, for all its rows at once.
        prefetch_related_objects([self.hold], "votes__person")
        return sorted(self.hold.votes.all(), key=lambda vote: vote.pk)

    @property
    def _approvals(self) -> dict[str, bool]:
        return {vote.person.email: vote.signed_in for vote in self.votes if vote.approve}


def tool_title(tool: Tool) -> str:
    return shorten(tool.definition.title.strip() or label(tool.name, EMPTY), 80)


def changes_between(before: Json, after: Json) -> list[Difference]:
    """Too many to list become one, which shows both sides whole."""
    found = list(islice(differences(before, after), MAX_DIFFERENCES + 1))
    return found if len(found) <= MAX_DIFFERENCES else [Difference("", before, after)]
