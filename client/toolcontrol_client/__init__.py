"""Asks a Toolcontrol server before a tool runs."""

from typing import TYPE_CHECKING

from toolcontrol_client.errors import Blocked, Denied, Pending, Unavailable

if TYPE_CHECKING:
    from toolcontrol_client.client import Client
    from toolcontrol_client.decision import Decision

__all__ = ["Blocked", "Client", "Decision", "Denied", "Pending", "Unavailable"]


def __getattr__(name: str) -> object:
    # Loaded on first use: the hook must be able to block before anything slow or breakable is imported.
    if name in ("Client", "Decision"):
        from toolcontrol_client import client

        return getattr(client, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
