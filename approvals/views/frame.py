"""What surrounds every page: its sections and banners, and the reader's language and time zone."""

import zoneinfo
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponseBase
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from approvals.access.actors import Actor, Right
from approvals.calls.holds.inbox import awaiting
from approvals.engine.policy import Policy
from approvals.models import ChangeRequest
from approvals.policy import change_requests, snapshot, switches


@dataclass
class Frame:
    request: Any

    @cached_property
    def policy(self) -> Policy:
        return snapshot.current().policy

    @cached_property
    def actor(self) -> Actor:
        user = self.request.user
        return Actor.signed_in(user) if user.is_authenticated else Actor.person("")

    @property
    def can_edit(self) -> bool:
        owner = getattr(self.request, "owner", None)
        return self.actor.may_somewhere(Right.ADMINISTER) if owner is None else self.actor.may(Right.ADMINISTER, owner)

    @property
    def is_staff(self) -> bool:
        return self.actor.may_somewhere(Right.READ)

    @property
    def edits_all(self) -> bool:
        return self.actor.may(Right.ADMINISTER)

    @property
    def sees_all(self) -> bool:
        return self.actor.may(Right.READ)

    @property
    def stopped(self) -> bool:
        return self.policy.stopped

    @property
    def stop_version(self) -> str:
        return switches.stop_version()

    @property
    def demo(self) -> bool:
        return settings.DEMO

    @cached_property
    def holds_waiting(self) -> list[int]:
        return awaiting(self.request.user, self.policy)

    @cached_property
    def changes_waiting(self) -> list[ChangeRequest]:
        return change_requests.awaiting(self.actor) if self.policy.second_person else []

    @property
    def waiting(self) -> int:
        return len(self.holds_waiting) + len(self.changes_waiting)

    @property
    def sections(self) -> list[dict[str, object]]:
        approvals = "/approvals/", "inbox", _("Approvals")
        connections = [("/connections/", "plug", _("Connections"))] if self.policy.agents_with_users else []
        everything = [
            ("/", "layout-dashboard", _("Overview")),
            approvals,
            ("/agents/", "bot", _("Agents")),
            ("/tools/", "wrench", _("Tools")),
            ("/activity/", "activity", _("Activity")),
            *connections,
            ("/settings/", "settings", _("Settings")),
        ]
        first = self.request.path.split("/")[1]
        here = "agents" if first in ("roles", "access") else first
        return [
            {"href": href, "icon": icon, "label": label, "current": href.strip("/") == here}
            for href, icon, label in (everything if self.is_staff else [approvals, *connections])
        ]


def context(request: HttpRequest) -> dict[str, Frame]:
    return {"frame": Frame(request)}


@cache
def time_zones() -> frozenset[str]:
    return frozenset(zoneinfo.available_timezones())


def localise(get_response: Callable[[HttpRequest], HttpResponseBase]) -> Callable[[Any], HttpResponseBase]:
    """A person's own choices come first, then what their browser says."""

    def middleware(request: Any) -> HttpResponseBase:
        zone = getattr(request.user, "time_zone", "") or request.COOKIES.get("time_zone")
        request.time_zone = zone if zone in time_zones() else ""
        if language := getattr(request.user, "language", ""):
            translation.activate(language)
        with timezone.override(request.time_zone or "UTC"):
            return get_response(request)

    return middleware
