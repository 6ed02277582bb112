"""What is stored, and the constraints that hold it together."""

from approvals.models import accounts, advice, channels, runs, seals, submissions, tallies, upstreams, usage  # noqa: F401
from approvals.models.calls import Call, CallAlias
from approvals.models.catalogue import Source, Tool
from approvals.models.connections import Connection
from approvals.models.history import Event, Pulse
from approvals.models.holds import Ask, Grant, Hold, Link, Vote
from approvals.models.outbox import Delivery
from approvals.models.people import Person
from approvals.models.policy import AdminToken, Agent, Group, Key, PolicyState, Role, Team
from approvals.models.reviews import AccessReview
from approvals.models.versions import ChangeRequest, Version, VersionEntry

__all__ = [
    "AccessReview",
    "AdminToken",
    "Agent",
    "Ask",
    "Call",
    "CallAlias",
    "ChangeRequest",
    "Connection",
    "Delivery",
    "Event",
    "Grant",
    "Group",
    "Hold",
    "Key",
    "Link",
    "Person",
    "PolicyState",
    "Pulse",
    "Role",
    "Source",
    "Team",
    "Tool",
    "Version",
    "VersionEntry",
    "Vote",
]
