from django.db import models

from approvals import clock
from approvals.models.calls import Call
from approvals.models.fields import ExactJsonField


class Event(models.Model):
    """Something that someone did. It names people and things in text, so that it outlives them."""

    created_at = models.DateTimeField(default=clock.now, db_index=True)
    actor = models.TextField()
    # Such as agent.changed or call.approved.
    kind = models.TextField()
    subject = models.TextField(blank=True)
    call = models.ForeignKey(Call, models.DO_NOTHING, related_name="events", null=True, db_constraint=False)
    # The team whose admins may see it. A call's events go with the call.
    team = models.TextField(null=True)  # noqa: DJ001
    # For a change: `before` and `after`.
    detail = ExactJsonField(default=dict)

    def __str__(self) -> str:
        return f"{self.kind} {self.subject}"


class Pulse(models.Model):
    """When a periodic task last ran."""

    task = models.CharField(max_length=40, primary_key=True)
    at = models.DateTimeField()

    def __str__(self) -> str:
        return self.task
