"""The held calls that one person may decide."""

from django.db.models import Exists, OuterRef

from approvals import clock
from approvals.calls.standing import Standing
from approvals.engine.policy import Policy
from approvals.models import Hold, Person, Vote


def awaiting(person: Person, policy: Policy) -> list[Hold]:
    """Those that still need this person's answer, nearest deadline first, without their arguments."""
    answered = Vote.objects.filter(person=person, hold=OuterRef("pk"), version=OuterRef("version"))
    open_holds = Hold.objects.filter(check_at__isnull=False, call__status="pending", expires_at__gt=clock.now())
    holds = open_holds.filter(~Exists(answered), asks__person=person).select_related("call__agent")
    light = holds.defer("call__arguments", "call__edited_arguments", "call__context", "call__agent__spec")
    return [hold for hold in light.order_by("expires_at") if person.email in Standing(hold, policy).people]
