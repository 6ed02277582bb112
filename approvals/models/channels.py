from django.db import models

from approvals import clock
from approvals.models.fields import EncryptedJsonField
from approvals.models.policy import Group


class Target(models.Model):
    """A chat channel that hears of one group's held calls, or a webhook that hears of its team's or of all."""

    class Kind(models.TextChoices):
        CHAT = "chat"
        WEBHOOK = "webhook"

    kind = models.CharField(max_length=10, choices=Kind)
    name = models.CharField(max_length=64, unique=True)
    # For chat, empty means the admins.
    group = models.ForeignKey(Group, models.CASCADE, null=True, related_name="targets")
    # For a webhook. A chat channel belongs to its group's team.
    team = models.CharField(max_length=64, blank=True)
    # All that is ever shown of the URL: the service's name, or the webhook's host.
    service = models.TextField()
    # `url`, and a webhook's signing `secret`.
    credentials = EncryptedJsonField()
    language = models.CharField(max_length=10, blank=True)
    time_zone = models.CharField(max_length=64, blank=True)
    created_at = models.DateTimeField(default=clock.now)

    def __str__(self) -> str:
        return self.name

    @property
    def owner(self) -> str:
        return self.group.team if self.group else self.team
