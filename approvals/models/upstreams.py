from django.db import models

from approvals import clock
from approvals.models.catalogue import Source, Tool
from approvals.models.fields import EncryptedJsonField
from approvals.models.policy import Agent


class Upstream(models.Model):
    """The MCP server behind a source, and how its last listing went."""

    source = models.OneToOneField(Source, models.CASCADE, primary_key=True, related_name="upstream")
    # An UpstreamSpec. All of it is encrypted, since URLs and arguments carry secrets too.
    spec = EncryptedJsonField()
    # Rises with each change to how it is reached, so that versions can tell of a new secret without holding it.
    revision = models.PositiveIntegerField(default=0)

    checked_at = models.DateTimeField(null=True)
    listed_at = models.DateTimeField(null=True)
    # Why the last check failed; empty if it did not.
    error = models.TextField(blank=True)
    due_at = models.DateTimeField(default=clock.now)

    def __str__(self) -> str:
        return self.source.name


class SignIn(models.Model):
    """The tokens of one OAuth sign-in to an upstream."""

    upstream = models.ForeignKey(Upstream, models.CASCADE, related_name="sign_ins")
    # An address, or "" for the source's own.
    person = models.CharField(max_length=254, blank=True)
    held = EncryptedJsonField()
    made_by = models.TextField()
    created_at = models.DateTimeField(default=clock.now)
    has_lapsed = models.BooleanField(default=False)
    # Whoever raises the version may spend the refresh token, and has until then to store the next.
    version = models.PositiveBigIntegerField(default=0)
    renewing_until = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["upstream", "person"], name="one_sign_in_each")]

    def __str__(self) -> str:
        return f"{self.upstream} {self.person}"


class PendingSignIn(models.Model):
    """A browser that has been sent to an upstream's authorization server."""

    # The digest of OAuth's `state`.
    state = models.CharField(max_length=64, primary_key=True)
    upstream = models.ForeignKey(Upstream, models.CASCADE, related_name="pending_sign_ins")
    person = models.CharField(max_length=254, blank=True)
    started_by = models.TextField()
    # One that a command started belongs to no session, and its state alone finishes it.
    in_browser = models.BooleanField()
    is_answered = models.BooleanField(default=False)
    held = EncryptedJsonField()
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"{self.upstream} {self.person}"


class KeptResult(models.Model):
    """The whole text of a result that was too long for the model."""

    # The id of the call.
    uuid = models.UUIDField(primary_key=True)
    agent = models.ForeignKey(Agent, models.DO_NOTHING, related_name="+", db_constraint=False, db_index=False)
    tool = models.ForeignKey(Tool, models.DO_NOTHING, related_name="+", db_constraint=False, db_index=False)
    text = EncryptedJsonField()
    expires_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return str(self.uuid)


class Cancellation(models.Model):
    """An older MCP client gives up on a request by sending another, which any process may receive."""

    # A hash of the key and the JSON-RPC id.
    request = models.CharField(max_length=40, primary_key=True)
    at = models.DateTimeField()

    def __str__(self) -> str:
        return self.request
