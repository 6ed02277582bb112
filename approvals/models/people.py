from typing import TYPE_CHECKING, ClassVar

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models
from django.db.models.functions import Lower
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext_lazy as _

from approvals import clock
from approvals.models.fields import ExactJsonField

if TYPE_CHECKING:
    from approvals.models.accounts import Invitation


class People(BaseUserManager["Person"]):
    def get_by_natural_key(self, username: str | None) -> "Person":
        return self.get(email=(username or "").lower())


class Person(AbstractBaseUser):
    """Someone known by their email address. An approver needs no password."""

    class Level(models.TextChoices):
        ADMIN = "admin", _("Admin")
        AUDITOR = "auditor", _("Auditor")
        APPROVER = "approver", _("Approver")

    email = models.EmailField(_("email"), unique=True)
    name = models.CharField(_("name"), max_length=100, blank=True)
    level = models.CharField(_("access"), max_length=10, choices=Level, default=Level.APPROVER)
    is_active = models.BooleanField(default=True)
    # Known only from an invitation that they have not accepted. They have no access, and are asked about nothing.
    invited = models.BooleanField(default=False)
    language = models.CharField(_("language"), max_length=10, blank=True)
    time_zone = models.CharField(_("time zone"), max_length=64, blank=True)
    created_at = models.DateTimeField(default=clock.now)
    # Raising it ends every session, half-finished sign-in and password link from before.
    sign_in_version = models.PositiveIntegerField(default=0)

    # The teams that they administer, kept in step with the teams' settings.
    teams = ExactJsonField(default=list)
    # What the identity provider said at their last sign-in, and their level without what those groups gave.
    sso_groups = ExactJsonField(default=list)
    level_without_sso = models.CharField(max_length=10, choices=Level, blank=True)
    away_until = models.DateTimeField(null=True, db_index=True)
    deputy = models.ForeignKey("self", models.SET_NULL, null=True, related_name="stands_in_for")

    objects: ClassVar[People] = People()

    USERNAME_FIELD = "email"
    EMAIL_FIELD = "email"

    class Meta:
        constraints = [
            models.CheckConstraint(condition=models.Q(email=Lower("email")), name="email_in_lower_case"),
            models.CheckConstraint(
                condition=models.Q(invited=False) | models.Q(is_active=False, level="approver"),
                name="invited_without_access",
            ),
        ]

    def __str__(self) -> str:
        return self.name or self.email

    @property
    def is_active_admin(self) -> bool:
        return self.is_active and self.level == self.Level.ADMIN

    @property
    def is_staff(self) -> bool:
        """Whether they can do more than decide calls, and so must sign in with more than an emailed code."""
        return self.level != self.Level.APPROVER or bool(self.teams)

    @property
    def invitation(self) -> "Invitation | None":
        """The link that lasts longest. All of a person's links give the same level."""
        return max(self.invitations.all(), key=lambda link: link.expires_at, default=None)

    @property
    def live_invitation(self) -> "Invitation | None":
        invitation = self.invitation
        return invitation if invitation and not invitation.expired else None

    @property
    def offered_level(self) -> str:
        """Their level once they have accepted what is open."""
        return (self.invitation or self).level

    def _get_session_auth_hash(self, secret: str | None = None) -> str:
        # Django makes both the current hash and those under older secret keys with this.
        value = f"{self.password}:{self.sign_in_version}"
        return salted_hmac("session", value, secret=secret, algorithm="sha256").hexdigest()
