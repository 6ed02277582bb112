"""Ending the timed grants that a change of policy has made void."""

from approvals.calls import grants
from toolcontrol.celery import periodic


@periodic("approvals.end_void_grants", seconds=5)
def end_void_grants() -> None:
    grants.sweep()
