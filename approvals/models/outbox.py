from uuid import uuid4

from django.db import models
from django.db.models import Q

from approvals import clock
from approvals.models.channels import Target
from approvals.models.holds import Ask, Hold
from approvals.models.people import Person
from approvals.models.versions import ChangeRequest

FAILING = Q(sent_at__isnull=True, dismissed=False, error__gt="")


class Delivery(models.Model):
    """A message to a person or a target, written in the transaction that called for it."""

    class Kind(models.TextChoices):
        ASK = "ask"
        REMINDER = "reminder"
        ESCALATION = "escalation"
        HELD = "held"
        DECIDED = "decided"
        EXPIRED = "expired"
        TEST = "test"
        CHANGE = "change"
        REVIEW = "review"

    uuid = models.UUIDField(default=uuid4)
    kind = models.CharField(max_length=20, choices=Kind)
    person = models.ForeignKey(Person, models.CASCADE, null=True, related_name="deliveries", db_index=False)
    target = models.ForeignKey(Target, models.CASCADE, null=True, related_name="deliveries", db_index=False)
    # Only a message about a call has a hold, and only such mail has an ask.
    hold = models.ForeignKey(Hold, models.CASCADE, null=True, related_name="deliveries")
    ask = models.ForeignKey(Ask, models.CASCADE, null=True, related_name="deliveries")
    change = models.ForeignKey(ChangeRequest, models.CASCADE, null=True, related_name="deliveries")
    # A webhook's body, fixed when the change was made.
    payload = models.TextField(blank=True)
    created_at = models.DateTimeField(default=clock.now)
    # When to try next; a worker pushes it out while it sends. Empty once sent, given up or no longer needed.
    due_at = models.DateTimeField(null=True, default=clock.now, db_index=True)
    # When `due_at` was set. If that lies in the future, the clock has stepped back since.
    planned_at = models.DateTimeField(default=clock.now)
    # Names the attempt under way. It lapses at `due_at`.
    lease = models.UUIDField(null=True)
    # Whether it went out as part of a burst.
    gathered = models.BooleanField(default=False)
    attempts = models.PositiveIntegerField(default=0)
    sent_at = models.DateTimeField(null=True)
    error = models.TextField(blank=True)
    # The mail server refused the address for good, so other mail to it will fail too.
    bounced = models.BooleanField(default=False)
    dismissed = models.BooleanField(default=False)

    class Meta:
        indexes = [
            models.Index(fields=["person", "sent_at"], name="deliveries_by_person"),
            models.Index(fields=["target", "sent_at"], name="deliveries_by_target"),
            models.Index(fields=["created_at"], condition=FAILING, name="failing_deliveries"),
        ]

    def __str__(self) -> str:
        return f"{self.kind} {self.pk}"

    @property
    def state(self) -> str:
        if self.sent_at:
            return "sent"
        if self.due_at:
            return "retrying" if self.error else "queued"
        return "failed" if self.error else "dropped"
