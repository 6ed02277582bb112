"""People as the list of them shows them."""

from typing import Any

from allauth.mfa.models import Authenticator
from django.db.models import Exists, OuterRef, QuerySet

from approvals.models import Person


def everyone() -> QuerySet[Any]:
    """With each person's invitation, and `second_factor`."""
    apps = Authenticator.objects.filter(user=OuterRef("pk"), type=Authenticator.Type.TOTP)
    found = Person.objects.select_related("invitation").annotate(second_factor=Exists(apps))
    return found.order_by("-is_active", "email")


def state(person: Person) -> str:
    if not person.is_active:
        return "deactivated"
    if hasattr(person, "invitation"):
        return "invitation expired" if person.invitation.expired else "invited"
    return "active"
