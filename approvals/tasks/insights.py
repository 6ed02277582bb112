"""Keeping figures and advice current."""

from approvals.insights import advice, rolling
from toolcontrol.celery import periodic


@periodic("approvals.tally", seconds=5)
def tally() -> None:
    rolling.catch_up()


@periodic("approvals.advise", seconds=10)
def advise() -> None:
    advice.refresh_stale(seconds=0.5)
