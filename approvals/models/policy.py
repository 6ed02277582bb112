"""Teams, agents, roles and groups keep their settings as `spec`: the very entry that the policy file has for them."""

from django.db import models

from approvals import clock
from approvals.models.fields import ExactJsonField


class PolicyState(models.Model):
    """One row. Its revision rises with every change that can alter a decision."""

    revision = models.BigIntegerField(default=0)
    stopped = models.BooleanField(default=False)
    # Whether a change that loosens policy waits for another admin.
    second_person = models.BooleanField(default=False, db_default=False)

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


class Team(Named):
    pass


class Owned(Named):
    # A copy of the spec's, for queries. Empty for what belongs to the installation's admins.
    team = models.CharField(max_length=64, blank=True, db_default="")

    class Meta:
        abstract = True


class Group(Owned):
    pass


class Role(Owned):
    pass


class Agent(Owned):
    """Never deleted, since calls refer to it. An archived agent's keys open nothing."""

    paused = models.BooleanField(default=False)
    archived = models.BooleanField(default=False)


class Secret(models.Model):
    """Only its hash is kept."""

    prefix = models.CharField(max_length=16, unique=True)
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(default=clock.now)
    expires_at = models.DateTimeField(null=True, blank=True)
    revoked_at = models.DateTimeField(null=True, blank=True)
    last_used_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.prefix

    @property
    def state(self) -> str:
        if self.revoked_at:
            return "revoked"
        return "expired" if self.expires_at and self.expires_at <= clock.now() else "live"


class Key(Secret):
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="keys")


class AdminToken(Secret):
    """Opens the admin API."""

    name = models.CharField(max_length=64)
    team = models.CharField(max_length=64, blank=True)
    read_only = models.BooleanField(default=False)
    # The address of the admin who made it, and answers for it. Empty if the command line did.
    sponsor = models.CharField(max_length=254, blank=True)
