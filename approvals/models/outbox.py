from django.db import models

from approvals import clock
from approvals.models.holds import Ask


class Delivery(models.Model):
    """A message to send, written in the transaction that called for it."""

    class Kind(models.TextChoices):
        ASK = "ask"
        REMINDER = "reminder"
        ESCALATION = "escalation"

    kind = models.CharField(max_length=20, choices=Kind)
    ask = models.ForeignKey(Ask, models.CASCADE, related_name="deliveries")
    created_at = models.DateTimeField(default=clock.now)
    # When to try next; a worker pushes it out while it sends. Empty once sent or no longer needed.
    due_at = models.DateTimeField(null=True, default=clock.now, db_index=True)
    attempts = models.PositiveIntegerField(default=0)
    sent_at = models.DateTimeField(null=True)
    error = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"{self.kind} {self.pk}"
