from django.db import models

from approvals import clock
from approvals.models.people import Person


class Invitation(models.Model):
    """A one-use link that sets a password and gives a level of access. Only its hash is kept."""

    digest = models.CharField(max_length=64, unique=True)
    # Empty for the link that makes the first admin.
    person = models.OneToOneField(Person, models.CASCADE, null=True, related_name="invitation")
    level = models.CharField(max_length=10, choices=Person.Level)
    invited_by = models.TextField()
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"{self.person or 'the first admin'} as {self.level}"

    @property
    def expired(self) -> bool:
        return self.expires_at <= clock.now()
