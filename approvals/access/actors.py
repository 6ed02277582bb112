"""Whoever asks for a change or a record. Doors make an Actor; commands and queries check it."""

from dataclasses import dataclass, replace
from enum import Enum, auto

from django.utils.translation import gettext as _

from approvals.engine.teams import INSTALLATION
from approvals.errors import Invalid, Refused
from approvals.models import AdminToken, Person


class Right(Enum):
    # See policy, the catalogue, people, calls and the trail.
    READ = auto()
    # Change policy, keys, switches, the catalogue, people and notifications.
    ADMINISTER = auto()
    # Ask a connected MCP server for its tools. That can close a tool, and never opens one.
    SYNC = auto()
    # Connect an MCP server that has a private address.
    REACH_PRIVATE = auto()
    # Name a program to run, a variable of the server's environment, or a file on the server.
    CONFIGURE_COMMANDS = auto()
    # Back up, restore and re-encrypt the data, and let someone who is locked out back in.
    OPERATE = auto()


class Kind(Enum):
    PERSON = auto()
    COMMAND_LINE = auto()
    SYSTEM = auto()
    AGENT = auto()
    TOKEN = auto()


_OF_A_TEAMS_ADMIN = frozenset({Right.READ, Right.ADMINISTER, Right.SYNC})
_RIGHTS_OF_LEVEL: dict[str, frozenset[Right]] = {
    Person.Level.ADMIN: _OF_A_TEAMS_ADMIN | {Right.REACH_PRIVATE},
    Person.Level.AUDITOR: frozenset({Right.READ}),
    Person.Level.APPROVER: frozenset(),
}


class Forbidden(Refused):
    def __init__(self, why: str = "") -> None:
        super().__init__(why or _("You do not have access to this"))


class OutOfReach(Invalid, Forbidden):
    """Settings that may be sound, but that this actor may not make."""


@dataclass(frozen=True, slots=True)
class Actor:
    kind: Kind
    # As the trail records it: an email address, `command:USER`, `system`, `agent:NAME` or `token:NAME`.
    name: str
    # Over the whole installation.
    rights: frozenset[Right] = frozenset()
    # Whether a person has signed in, which following a mailed link does not show.
    has_session: bool = False
    # Further rights, over only what these teams own.
    teams: frozenset[str] = frozenset()
    team_rights: frozenset[Right] = _OF_A_TEAMS_ADMIN
    token: AdminToken | None = None

    @classmethod
    def signed_in(cls, person: Person) -> "Actor":
        if not person.is_active:
            return cls(Kind.PERSON, person.email, has_session=True)
        rights = _RIGHTS_OF_LEVEL[person.level]
        return cls(Kind.PERSON, person.email, rights, has_session=True, teams=frozenset(person.teams))

    @classmethod
    def holding(cls, token: AdminToken) -> "Actor":
        rights = _RIGHTS_OF_LEVEL[Person.Level.AUDITOR if token.read_only else Person.Level.ADMIN]
        actor = cls(Kind.TOKEN, f"token:{token.name}", token=token)
        if token.team:
            return replace(actor, teams=frozenset([token.team]), team_rights=rights & _OF_A_TEAMS_ADMIN)
        return replace(actor, rights=rights)

    @classmethod
    def person(cls, email: str) -> "Actor":
        """Someone who acts only for themselves, such as through a mailed link. Their level gives them nothing."""
        return cls(Kind.PERSON, email)

    @classmethod
    def command_line(cls, user: str) -> "Actor":
        """A shell on the server can read the secret key and the database, so it has every right."""
        return cls(Kind.COMMAND_LINE, f"command:{user}" if user else "command", frozenset(Right))

    @classmethod
    def agent(cls, name: str) -> "Actor":
        return cls(Kind.AGENT, f"agent:{name}")

    def __str__(self) -> str:
        return self.name

    @property
    def sponsor(self) -> str:
        """The address of the person who answers for what it does, if one does."""
        return self.token.sponsor if self.token else self.name if self.kind is Kind.PERSON else ""

    def may(self, right: Right, team: str = INSTALLATION) -> bool:
        return right in self.rights or team in self.teams_with(right)

    def may_somewhere(self, right: Right) -> bool:
        return right in self.rights or bool(self.teams_with(right))

    def teams_with(self, right: Right) -> frozenset[str]:
        return self.teams if right in self.team_rights else frozenset()

    def require(self, right: Right, team: str = INSTALLATION) -> None:
        if not self.may(right, team):
            raise Forbidden

    def require_somewhere(self, right: Right) -> None:
        """For the start of a command that goes on to check whose each thing is."""
        if not self.may_somewhere(right):
            raise Forbidden

    def within(self, team: str) -> "Actor":
        """Someone with several teams, acting for one of them, which then owns what they make."""
        return replace(self, teams=self.teams & {team}) if team else self

    def for_trial(self) -> "Actor":
        """With the right to change what it may read, for a change that is then rolled back."""
        rights = self.rights | _OF_A_TEAMS_ADMIN if Right.READ in self.rights else self.rights
        return replace(self, rights=rights, teams=self.teams_with(Right.READ), team_rights=_OF_A_TEAMS_ADMIN)

    def is_person(self, email: str) -> bool:
        return self.kind is Kind.PERSON and self.name == email


# The worker, and whatever Toolcontrol does unasked.
SYSTEM = Actor(Kind.SYSTEM, "system", frozenset({Right.READ, Right.SYNC}))
