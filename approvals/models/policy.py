"""Agents, roles and groups keep their settings as `spec`: the very entry that the policy file has for them."""

from django.db import models

from approvals import clock
from approvals.models.fields import ExactJsonField


class PolicyState(models.Model):
    """One row. Its revision rises with every change that can alter a decision."""

    revision = models.BigIntegerField(default=0)
    stopped = models.BooleanField(default=False)

    class Meta:
        constraints = [models.CheckConstraint(condition=models.Q(id=1), name="one_policy_state")]

    def __str__(self) -> str:
        return f"revision {self.revision}"


class Named(models.Model):
    name = models.CharField(max_length=64, unique=True)
    spec = ExactJsonField(default=dict)
    created_at = models.DateTimeField(default=clock.now)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.name


class Group(Named):
    pass


class Role(Named):
    pass


class Agent(Named):
    """Never deleted, since calls refer to it. An archived agent's keys open nothing."""

    paused = models.BooleanField(default=False)
    archived = models.BooleanField(default=False)


class Key(models.Model):
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="keys")
    prefix = models.CharField(max_length=16, unique=True)
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(default=clock.now)
    expires_at = models.DateTimeField(null=True, blank=True)
    revoked_at = models.DateTimeField(null=True, blank=True)
    last_used_at = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return self.prefix

    @property
    def state(self) -> str:
        if self.revoked_at:
            return "revoked"
        return "expired" if self.expires_at and self.expires_at <= clock.now() else "live"
