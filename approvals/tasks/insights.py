"""Keeping figures and advice current."""

from approvals.insights import rolling
from toolcontrol.celery import periodic


@periodic("approvals.tally", seconds=5)
def tally() -> None:
    rolling.catch_up()
