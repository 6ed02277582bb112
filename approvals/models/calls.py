from datetime import UTC, datetime

from django.db import models
from django.db.models import Q, Value
from django.db.models.functions import Coalesce
from django.utils.translation import gettext_lazy as _

from approvals.engine.notes import Note
from approvals.engine.secrets import anonymous
from approvals.formats import codec
from approvals.models.catalogue import Tool
from approvals.models.fields import ExactJsonField
from approvals.models.policy import Agent

OPEN = ("pending", "approved")
LONGEST_ECHOED_CONTEXT = 65_536
# The `watch_until` of an open request.
WHILE_OPEN = datetime(9000, 1, 1, tzinfo=UTC)


class Call(models.Model):
    """One attempt to use a tool. What it asked and its first answer never change; events record the rest."""

    class Decision(models.TextChoices):
        ALLOW = "allow", _("Allow")
        DENY = "deny", _("Deny")
        PENDING = "pending", _("Ask")

    class Status(models.TextChoices):
        PENDING = "pending", _("Waiting")
        APPROVED = "approved", _("Approved")
        ALLOWED = "allowed", _("Allowed")
        DENIED = "denied", _("Denied")
        REJECTED = "rejected", _("Rejected")
        EXPIRED = "expired", _("Expired")
        CANCELLED = "cancelled", _("Cancelled")

    uuid = models.UUIDField(unique=True)
    created_at = models.DateTimeField()
    # Agents and tools are never deleted, and checking that on every insert would lock their rows.
    agent = models.ForeignKey(Agent, models.DO_NOTHING, related_name="calls", db_constraint=False, db_index=False)
    tool = models.ForeignKey(
        Tool, models.DO_NOTHING, related_name="calls", null=True, db_constraint=False, db_index=False
    )
    key_prefix = models.TextField(blank=True)
    # The tool's source and own name, or what was asked for when no one tool fits.
    source = models.TextField(blank=True)
    tool_name = models.TextField()
    asked_as = models.TextField()
    call_id = models.TextField(blank=True)
    # Calls are of one run if they have the same agent, `on_behalf_of` and this.
    run = models.TextField(null=True)  # noqa: DJ001
    # The W3C trace context that the runtime sent.
    traceparent = models.TextField(null=True)  # noqa: DJ001
    # An object with its secrets hidden, or the string that a model wrote in place of one.
    arguments = ExactJsonField()
    context = ExactJsonField(default=dict)
    on_behalf_of = models.TextField(blank=True)
    justification = models.TextField(blank=True)
    accept_edits = models.BooleanField(default=False)
    # True if the runtime said that it could ask the person at its keyboard.
    can_prompt = models.BooleanField(null=True)
    # Equal for identical calls to tools of one name.
    fingerprint = models.TextField()

    # Comma-separated, in the order read, write, send, delete.
    actions = models.TextField(blank=True)
    # The revision of policy that judged it, and the engine's verdict. Calls recorded by 0.1.0 have neither.
    revision = models.BigIntegerField(null=True)
    verdict = models.TextField(choices=Decision, null=True)  # noqa: DJ001
    verdict_reason = models.TextField(null=True)  # noqa: DJ001
    # The first answer, which is the verdict as it was enforced.
    decision = models.TextField(choices=Decision)
    reason = models.TextField()
    notes = ExactJsonField(default=list)

    status = models.TextField(choices=Status)
    edited_arguments = ExactJsonField(null=True)
    allowed_at = models.DateTimeField(null=True)
    attempt = models.TextField(blank=True, db_default="")
    outcome = models.TextField(blank=True, db_default="")
    # Until then this call bears on how an identical one is decided. Empty for most calls, which keeps its index small.
    watch_until = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                "agent",
                "fingerprint",
                "tool",
                Coalesce("run", Value(""), output_field=models.TextField()),
                condition=Q(status__in=OPEN),
                name="one_open_request",
            )
        ]
        indexes = [
            models.Index(fields=["created_at"], name="calls_by_time"),
            models.Index(fields=["agent", "created_at"], name="calls_by_agent"),
            models.Index(fields=["tool", "created_at"], name="calls_by_tool"),
            models.Index(fields=["run", "agent", "created_at"], condition=Q(run__isnull=False), name="calls_by_run"),
            models.Index(
                fields=["fingerprint", "watch_until"], condition=Q(watch_until__isnull=False), name="watched_calls"
            ),
        ]

    def __str__(self) -> str:
        return str(self.uuid)

    @property
    def is_open(self) -> bool:
        return self.status in OPEN

    @property
    def action_list(self) -> list[str]:
        return self.actions.split(",") if self.actions else []

    @property
    def final_arguments(self) -> codec.Json:
        return self.arguments if self.edited_arguments is None else self.edited_arguments

    @property
    def for_matching(self) -> codec.JsonObject:
        """What lets a workflow match an answer to its question."""
        context = anonymous(self.context) if len(codec.encode(self.context)) <= LONGEST_ECHOED_CONTEXT else None
        return {"call_id": self.call_id or None, "run": self.run, "context": context}

    @property
    def would(self) -> codec.JsonObject:
        """What policy said of it. A call recorded by 0.1.0 has only its answer."""
        return {"decision": self.verdict or self.decision, "reason": self.verdict_reason or self.reason}

    @property
    def why(self) -> tuple[Note, ...]:
        return tuple(Note.from_json(note) for note in self.notes)


class HidingKey(models.Model):
    """When a secret key last hid the secrets of a call that must not run twice."""

    # Tells keys apart, and reveals nothing of them.
    name = models.CharField(max_length=64, primary_key=True)
    used_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.name


class CallAlias(models.Model):
    """A runtime's `call_id`. Several can name one call, since models retry under new ids."""

    # A hash of the agent, the run and the call_id.
    key = models.UUIDField(primary_key=True)
    # A hash of the tool's name as it was sent, and the arguments.
    digest = models.UUIDField()
    call = models.ForeignKey(
        Call, models.DO_NOTHING, to_field="uuid", related_name="+", db_constraint=False, db_index=False
    )
    # False where a repeat is decided afresh: a plain read, or a call that policy denied.
    binding = models.BooleanField()

    def __str__(self) -> str:
        return str(self.key)


def alias_key(agent_id: int, call_id: str, run: str | None, person: str, *, is_own: bool) -> str:
    """A call_id belongs to its run, and a run to its agent and person. `is_own` says that they connected themselves."""
    return codec.digest([agent_id, call_id, run or "", person] if run or is_own else [agent_id, call_id])[:32]
