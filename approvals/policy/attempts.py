"""Makes a change and reports what it did. A preview is the same change, rolled back."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass

from django.db import transaction
from django.db.models import Max

from approvals import changes
from approvals.access.actors import Actor, Right
from approvals.engine.policy import Policy
from approvals.errors import Refused
from approvals.models import Event
from approvals.policy.reading import policy_for

MAX_COMMENT = 2000


@dataclass
class Attempt:
    events: list[Event]
    warnings: list[str]
    # The actor's part of policy, without the change and with it, even if it was then undone.
    before: Policy
    after: Policy
    change: changes.Change


def attempt(actor: Actor, make: Callable[[], list[str]], *, keep: bool, comment: str = "") -> Attempt:
    """`make` returns its warnings."""
    actor.require_somewhere(Right.ADMINISTER)
    if len(comment) > MAX_COMMENT or "\0" in comment:
        raise Refused(f"A comment can be up to {MAX_COMMENT:,} characters of plain text.")
    # Loaded first, so that decisions wait only while the change itself is compiled.
    policy_for(actor)
    with nullcontext() if keep else transaction.atomic():
        with changes.policy_change() as change:
            change.comment, change.is_trial = comment, not keep
            last, before = Event.objects.aggregate(last=Max("pk"))["last"] or 0, policy_for(actor)
            warnings = make()
            events = Event.objects.filter(pk__gt=last).order_by("pk")
            # A change to a source can end things that are another team's.
            told = [each for each in events if each.actor == actor.name or actor.may(Right.READ, each.team or "")]
            made = Attempt(told, warnings, before, policy_for(actor), change)
        if not keep:
            transaction.set_rollback(True)
    return made
