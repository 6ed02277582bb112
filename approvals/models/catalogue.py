from django.db import models
from django.utils.translation import gettext_lazy as _

from approvals import clock
from approvals.engine.actions import ToolActions
from approvals.engine.secrets import secret_keys
from approvals.formats import codec
from approvals.formats.definitions import Definition, read_definition
from approvals.models.fields import ExactJsonField


class Source(models.Model):
    name = models.CharField(max_length=32, unique=True)
    team = models.CharField(max_length=64, blank=True, db_default="")
    # The most that each other team may permit.
    shared_with = ExactJsonField(default=dict)
    created_at = models.DateTimeField(default=clock.now)

    def __str__(self) -> str:
        return self.name


class Tool(models.Model):
    """Never deleted, since calls refer to it: one that its source no longer offers is `removed`."""

    class State(models.TextChoices):
        UNREVIEWED = "unreviewed", _("Unreviewed")
        REVIEWED = "reviewed", _("Reviewed")
        CHANGED = "changed", _("Changed")
        REMOVED = "removed", _("Removed")
        BROKEN = "broken", _("Broken")

    source = models.ForeignKey(Source, models.PROTECT, related_name="tools")
    name = models.CharField(max_length=200)
    state = models.CharField(max_length=10, choices=State, default=State.UNREVIEWED)

    # As its publisher last wrote it, in JSON, and what follows from that.
    definition = models.TextField()
    meaning = models.CharField(max_length=64)
    problem = models.TextField(blank=True)
    suggestion = ExactJsonField(default=dict)
    tokens = models.PositiveIntegerField(default=0)
    removed = models.BooleanField(default=False)
    # Whether a policy file, rather than an import or a server, last changed or removed it.
    from_policy_file = models.BooleanField(default=False)

    # What the last review accepted; empty before the first.
    accepted_definition = models.TextField(blank=True)
    accepted_meaning = models.CharField(max_length=64, blank=True)
    spec = ExactJsonField(default=dict)

    updated_at = models.DateTimeField(default=clock.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["source", "name"], name="one_tool_per_name")]

    def __str__(self) -> str:
        return f"{self.source.name}/{self.name}"

    def refresh_state(self) -> None:
        self.updated_at = clock.now()
        if self.removed:
            self.state = self.State.REMOVED
        elif self.problem:
            self.state = self.State.BROKEN
        elif not self.accepted_meaning:
            self.state = self.State.UNREVIEWED
        else:
            self.state = self.State.REVIEWED if self.meaning == self.accepted_meaning else self.State.CHANGED

    @property
    def actions(self) -> codec.Json:
        """In the policy file's form: as stated, or as suggested until someone states them."""
        return self.spec.get("actions") or self.suggestion["actions"]

    @property
    def untrusted(self) -> bool:
        """As stated, or as suggested until someone states its settings."""
        return bool((self.spec or self.suggestion).get("untrusted"))

    @property
    def detects_secrets(self) -> bool:
        return "secret_arguments" not in self.spec or bool(self.spec["secret_arguments"])

    @property
    def secret_arguments(self) -> list[str]:
        """Those that are stated, and those detected in its schema."""
        exempt = secret_keys(self.spec.get("not_secret", ()))
        detected = self.suggestion["secret_arguments"] if self.detects_secrets else []
        kept = (name for name in detected if name.casefold() not in exempt)
        return list(dict.fromkeys([*self.spec.get("secret_arguments", ()), *kept]))

    @property
    def flat_actions(self) -> tuple[str, ...]:
        return ToolActions(self.actions).flat

    def read(self) -> Definition:
        return read_definition(codec.loads(self.definition))
