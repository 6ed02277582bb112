"""Policy's history, which retention never touches, and the changes that wait for a second person."""

from uuid import uuid4

from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from approvals import clock
from approvals.models.fields import EncryptedJsonField, ExactJsonField
from approvals.models.policy import AdminToken


class Version(models.Model):
    number = models.PositiveIntegerField(primary_key=True)
    created_at = models.DateTimeField(default=clock.now)
    author = models.TextField()
    approved_by = models.TextField(blank=True)
    comment = models.TextField(blank=True)
    # The first revision under which it decided calls.
    revision = models.BigIntegerField(db_index=True)

    def __str__(self) -> str:
        return f"version {self.number}"


class VersionEntry(models.Model):
    """One thing's settings, from the version that gave them until the one that changed or removed them."""

    kind = models.CharField(max_length=10)
    name = models.TextField()
    team = models.CharField(max_length=64, blank=True)
    # JSON, which is compared without being parsed.
    text = models.TextField()
    since = models.PositiveIntegerField(db_index=True)
    until = models.PositiveIntegerField(null=True, db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["kind", "name"], condition=Q(until=None), name="one_entry_now")]
        indexes = [models.Index(fields=["kind", "name", "since"], name="entries_by_name")]

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"


class ChangeRequest(models.Model):
    class Status(models.TextChoices):
        WAITING = "waiting", _("Waiting")
        APPROVED = "approved", _("Approved")
        REJECTED = "rejected", _("Rejected")
        WITHDRAWN = "withdrawn", _("Withdrawn")
        EXPIRED = "expired", _("Expired")

    uuid = models.UUIDField(default=uuid4, unique=True)
    created_at = models.DateTimeField(default=clock.now)
    expires_at = models.DateTimeField()
    author = models.TextField()
    token = models.ForeignKey(AdminToken, models.PROTECT, null=True, related_name="+")
    # The person who may not approve it: its author, or whoever made the token.
    sponsor = models.CharField(max_length=254, blank=True)
    comment = models.TextField(blank=True)
    # Its approver must administer them all. "" is the installation.
    teams = ExactJsonField()
    steps = ExactJsonField()
    # What the steps need and must not show or keep: servers' secrets and tools' definitions. Emptied once it is closed.
    carried = EncryptedJsonField()
    # Equal for repeats of one change.
    digest = models.CharField(max_length=64)

    stored_status = models.CharField(max_length=10, choices=Status, default=Status.WAITING, db_index=True)
    decided_by = models.TextField(blank=True)
    decided_at = models.DateTimeField(null=True)
    answer = models.TextField(blank=True)

    def __str__(self) -> str:
        return str(self.uuid)

    @property
    def status(self) -> Status:
        """Without waiting for a worker to notice that time is up."""
        is_late = self.stored_status == self.Status.WAITING and self.expires_at <= clock.now()
        return self.Status.EXPIRED if is_late else self.Status(self.stored_status)

    @property
    def is_waiting(self) -> bool:
        return self.status == self.Status.WAITING
