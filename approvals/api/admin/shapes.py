"""The parameters and bodies of the admin API, from which its OpenAPI document is made."""

from datetime import datetime
from typing import Any, Literal
from uuid import UUID

from ninja import Field, Schema
from pydantic import Base64Bytes, BaseModel, ConfigDict

from approvals.api.runtime.shapes import Incoming, Status
from approvals.audit.feed import CURSOR
from approvals.engine.actions import Action
from approvals.engine.fields import LONGEST_DURATION, Duration
from approvals.policy.attempts import MAX_COMMENT

Object = dict[str, Any]
ToolState = Literal["unreviewed", "reviewed", "changed", "removed", "broken"]


class Paging(Schema):
    after: str = Field("", pattern=r"^[0-9]{0,18}$", description="The `next` of the page before.")
    limit: int = Field(100, ge=1, le=1000)


class Following(Schema):
    after: str = Field("", pattern=CURSOR, description="The `next` of the page before. Leave it out to start.")
    limit: int = Field(500, ge=1, le=1000, description="Of calls, and of events.")


class ToolFilter(Paging):
    source: str = ""
    state: ToolState | Literal[""] = ""


class CallFilter(Paging):
    limit: int = Field(50, ge=1, le=100)
    agent: str = ""
    status: Status | Literal[""] = ""


class Changing(Schema):
    dry_run: bool = Field(False, description="Only report. A read-only token may do this.")
    comment: str = Field("", max_length=MAX_COMMENT, description="Kept with the version.")
    replay_days: int = Field(0, ge=0, le=LONGEST_DURATION.days, description="With dry_run: replay these days' calls.")
    plan: str = Field("", description="The `plan` of a dry run. The change is refused if it would now do otherwise.")


class Applying(Changing):
    prune: bool = Field(False, description="Archive the team's agents that the policy does not name.")


class Policy(BaseModel):
    """The content of a policy file. docs/policy.md has every key."""

    model_config = ConfigDict(extra="forbid", json_schema_extra={"minProperties": 1})

    version: Literal[1] | None = 1
    settings: Object | None = None
    teams: Object | None = None
    sources: Object | None = None
    approvers: Object | None = None
    roles: Object | None = None
    agents: Object | None = None


class PolicyAnswer(Schema, Policy):
    model_config = ConfigDict(extra="allow")


class File(Incoming):
    model_config = ConfigDict(strict=False)

    name: str = Field(min_length=1, max_length=255, description="Its ending says whether it is JSON or YAML.")
    content: Base64Bytes
    attached: dict[str, Base64Bytes] = Field({}, description="The files that its sources name in `file`.")


class Files(Incoming):
    files: list[File] = Field(min_length=1, max_length=1000)


class NewKey(Incoming):
    expires_in: Duration | None = Field(None, description="Such as 90d. By default, never.")


class Review(Incoming):
    meaning: str = Field(description="That of the definition which was read. A later one is not accepted.")
    settings: Object | None = Field(None, description="As in a policy file. By default, as stated or suggested.")


class Waiting(Schema):
    """The change was not made. It waits for a second admin."""

    id: UUID
    status: str
    url: str


class Change(Schema):
    kind: str
    subject: str
    details: list[str]
    before: Any = None
    after: Any = None


class Outcome(Schema):
    changes: list[Change]
    warnings: list[str]
    version: int | None = Field(description="The version that it made, if it made one.")
    needs_second_person: bool
    plan: str | None = Field(description="From a dry run: a digest of what it would do.")
    replay: Object | None = Field(description="As `policy replay --json` prints it, with its text in `lines`.")


class Agent(Schema):
    name: str
    team: str | None
    paused: bool
    settings: Object


class Key(Schema):
    prefix: str
    state: Literal["live", "expired", "revoked"]
    created_at: datetime
    expires_at: datetime | None
    last_used_at: datetime | None


class CreatedKey(Schema):
    key: str = Field(description="It cannot be shown again.")


class Stopped(Schema):
    stopped: bool


class Source(Schema):
    name: str
    team: str | None
    shared_with: dict[str, list[Action]]
    server: Object | None = Field(description="How its MCP server is doing. Only its own team is told.")


class Synced(Schema):
    tools: dict[str, list[str]] = Field(description="Names by what happened to them.")
    error: str | None


class Tool(Schema):
    id: int
    source: str
    name: str
    state: ToolState
    meaning: str = Field(description="A digest of the definition.")
    definition: Any
    settings: Object
    suggested_actions: Any


class Record(Schema):
    """A line of `audit export`. docs/audit.md has its other keys."""

    kind: str
    at: datetime


class Version(Schema):
    number: int
    at: datetime
    author: str
    approved_by: str | None
    comment: str


class VersionDiff(Version):
    changes: list[Change]


class ChangeRequest(Schema):
    id: UUID
    status: Literal["waiting", "approved", "rejected", "withdrawn", "expired"]
    author: str
    comment: str
    at: datetime
    decided_by: str | None
    answer: str
    changes: list[Change]


class Page(Schema):
    next: str | None = Field(description="Send it as `after`. Null on the last page.")


class Agents(Page):
    items: list[Agent]


class Keys(Page):
    items: list[Key]


class Sources(Page):
    items: list[Source]


class Tools(Page):
    items: list[Tool]


class Calls(Page):
    items: list[Record]


class Versions(Page):
    items: list[Version]


class ChangeRequests(Page):
    items: list[ChangeRequest]


class Feed(Schema):
    items: list[Record] = Field(description="Empty once the reader has caught up.")
    next: str
