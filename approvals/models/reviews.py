from django.db import models

from approvals import clock
from approvals.models.fields import ExactJsonField
from approvals.models.policy import Agent


class AccessReview(models.Model):
    """The last time that someone confirmed or trimmed what an agent may do. Earlier ones are events."""

    agent = models.OneToOneField(Agent, models.PROTECT, primary_key=True, related_name="access_review")
    reviewed_at = models.DateTimeField(default=clock.now)
    reviewer = models.TextField()
    comment = models.TextField(blank=True)
    # What was taken away, in words.
    removed = ExactJsonField(default=list)
    # Of the access that was left, to tell whether it has changed since.
    digest = models.CharField(max_length=64)

    def __str__(self) -> str:
        return f"{self.agent} by {self.reviewer}"
