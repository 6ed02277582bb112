"""The settings of teams, agents, roles, groups and tools. A policy file, the database and the dashboard share them."""

from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    TypeAdapter,
    field_validator,
    model_validator,
)

from approvals.engine import shell
from approvals.engine.actions import ACTIONS, Action, Effect, in_order
from approvals.engine.base_spec import Spec
from approvals.engine.fields import (
    Duration,
    DurationOrZero,
    Email,
    Name,
    OneOrMore,
    Scalars,
    Several,
    SourceName,
    Text,
    Word,
    duration,
    email_address,
    plain_name,
)
from approvals.engine.rule_specs import LimitSpec, LookupName, LookupSpec, RuleSpec, SomeActions, lookups_read
from approvals.engine.values import sql
from approvals.errors import BadKey
from approvals.formats.codec import Json
from approvals.formats.text import quote

Mode = Literal["enforce", "observe"]


class PermissionSpec(Spec):
    refuses_empty_keys = True

    source: SourceName
    tool: OneOrMore | None = None
    all: Effect | None = None
    read: Effect | None = None
    write: Effect | None = None
    send: Effect | None = None
    delete: Effect | None = None
    approvers: Name | None = None
    lookups: dict[LookupName, LookupSpec] = {}
    rules: list[RuleSpec] = []
    limits: list[LimitSpec] = []

    @model_validator(mode="after")
    def _check_lookups(self) -> Self:
        for section in ("rules", "limits"):
            for index, condition in enumerate(getattr(self, section)):
                if unknown := [name for name in lookups_read(condition) if name not in self.lookups]:
                    raise BadKey((section, index), f"this entry's lookups have none named {quote(unknown[0])}")
        return self

    def effect(self, action: str) -> Effect | None:
        stated: Effect | None = getattr(self, action)
        return stated or self.all

    def conditions(self) -> list[RuleSpec | LimitSpec]:
        return [*self.rules, *self.limits]

    def groups(self) -> list[str]:
        """The approver groups that it names."""
        return list(filter(None, [self.approvers, *(each.approvers for each in self.conditions())]))


class RoleSpec(Spec):
    team: Name | None = None
    description: Text = ""
    permissions: list[PermissionSpec] = []

    @model_validator(mode="after")
    def _one_entry_each(self) -> Self:
        seen: dict[tuple[str, str], int] = {}
        for index, entry in enumerate(self.permissions):
            for tool in entry.tool or [""]:
                first = seen.setdefault((entry.source, tool), index)
                if first != index:
                    what = f"the tool {tool}" if tool else f"the source {entry.source}"
                    raise BadKey(("permissions", index), f"this and permissions[{first}] are two entries for {what}")
        return self


def _person_or_group(text: str) -> str:
    return email_address(text) if "@" in text else plain_name(text)


def _whole_command(text: str) -> str:
    shell.check_stated(text)
    return text


class AgentSpec(RoleSpec):
    mode: Mode = "enforce"
    owner: Email | None = None
    # Who may connect as themselves: email addresses and approver groups.
    users: Several[Annotated[str, AfterValidator(_person_or_group)]] = []
    roles: Several[Name] = []
    never: Several[Action] = []
    approvers: Name | None = None
    # A hold with only these actions is asked in the runtime's own prompt, where it has one.
    keyboard: Several[Action] = []
    # The actions of shell commands that would otherwise count as all four, such as {"write": ["npm test"]}.
    project_commands: dict[Action, Several[Annotated[Word, AfterValidator(_whole_command)]]] = {}
    max_pending: Annotated[int, Field(ge=0, le=1_000_000)] = 100
    # Tokens of tool definitions past which admins are warned.
    token_budget: Annotated[int, Field(ge=1)] | None = None
    # In the gateway: whether it lists its tools, or two with which to search and call them.
    listing: Literal["all", "search"] = "all"
    # In the gateway: how long a held call waits, and the longest text result that reaches the model whole.
    gateway_wait: DurationOrZero = "45s"
    max_result_characters: Annotated[int, Field(ge=1000)] = 50_000

    @property
    def user_emails(self) -> list[str]:
        return [each for each in self.users if "@" in each]

    @property
    def user_groups(self) -> list[str]:
        return [each for each in self.users if "@" not in each]

    @field_validator("gateway_wait")
    @classmethod
    def _at_most_five_minutes(cls, text: str) -> str:
        if duration(text).total_seconds() > 300:
            raise ValueError("must be at most 5m")
        return text


class EscalationSpec(Spec):
    after: Duration
    to: Name


class TeamSpec(Spec):
    admins: Several[Email] = []
    # Groups at the identity provider whose people are its admins too.
    sso_groups: Several[Word] = []


class SettingsSpec(Spec):
    second_person: bool = False


class GroupSpec(Spec):
    team: Name | None = None
    members: Several[Email] = []
    # Groups at the identity provider whose people are members too.
    sso_groups: Several[Word] = []
    quorum: Annotated[int, Field(ge=1, le=100)] = 1
    expires_in: Duration = "24h"
    use_within: Duration = "1h"
    max_grant: DurationOrZero = "8h"
    require_login: bool = False
    self_approval: bool = False
    escalate: EscalationSpec | None = None

    @model_validator(mode="after")
    def _escalates_in_time(self) -> Self:
        if self.escalate and duration(self.escalate.after) >= duration(self.expires_in):
            raise ValueError(f"escalate.after ({self.escalate.after}) must be less than expires_in ({self.expires_in})")
        return self


_FIXED_ACTIONS: TypeAdapter[list[Action]] = TypeAdapter(SomeActions)


class _ByActions(Spec):
    by: Word
    read: Scalars = []
    write: Scalars = []
    send: Scalars = []
    delete: Scalars = []


class _SqlActions(Spec):
    sql: Word
    dialect: Text = ""


class _ShellActions(Spec):
    shell: Word


class _PatchActions(Spec):
    patch: Word


class ToolSpec(Spec):
    actions: Json = None
    idempotent: bool = False
    # Its results hold text that outsiders wrote.
    untrusted: bool = False
    # These are secret as well as those that are detected. An empty list turns detection off.
    secret_arguments: Several[Word] | None = None
    not_secret: Several[Word] = []
    # Arguments that only describe a call. Calls that differ in nothing else are identical.
    commentary: Several[Word] = []

    @field_validator("actions")
    @classmethod
    def _check_actions(cls, value: Json) -> Json:
        if not isinstance(value, dict):
            return list(in_order(_FIXED_ACTIONS.validate_python(value)))
        if "sql" in value:
            statement = _SqlActions.model_validate(value)
            sql.check_dialect(statement.dialect)
            return statement.stated()
        if "shell" in value or "patch" in value:
            return (_ShellActions if "shell" in value else _PatchActions).model_validate(value).stated()
        operations = _ByActions.model_validate(value).stated()
        if not any(action in operations for action in ACTIONS):
            raise ValueError("by needs values under at least one of read, write, send and delete")
        return operations
