from django.db import models

from approvals import clock
from approvals.models.fields import ExactJsonField
from approvals.models.policy import Agent


class Advice(models.Model):
    """A finding as last worked out, so that the overview need not work out every agent's."""

    key = models.CharField(max_length=80, primary_key=True)
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="+")
    weight = models.BigIntegerField(db_index=True)
    finding = ExactJsonField()

    def __str__(self) -> str:
        return self.key


class Dismissal(models.Model):
    key = models.CharField(max_length=80, primary_key=True)
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="+")
    created_at = models.DateTimeField(default=clock.now)

    def __str__(self) -> str:
        return self.key
