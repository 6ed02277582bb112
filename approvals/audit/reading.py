"""Ways to follow calls and events while more are being written."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from django.db import connection, transaction

from approvals import changes
from approvals.models import Call, Event


class Mark(NamedTuple):
    """A place in the trail, as the last id of each kind."""

    call: int = 0
    event: int = 0

    def passes(self, other: "Mark") -> bool:
        return self.call > other.call or self.event > other.event


def newest() -> Mark:
    return Mark(*(model.objects.order_by("pk").values_list("pk", flat=True).last() or 0 for model in (Call, Event)))


def settled(since: Mark) -> Mark:
    """The end of the trail, with no lower id still waiting to commit. It holds up decisions only if there is news."""
    if not newest().passes(since):
        return since
    with changes.exclusively():
        return newest()


@contextmanager
def one_view() -> Iterator[None]:
    """Every query inside sees the database as of one moment, and no writer waits. For reading only."""
    if connection.in_atomic_block:
        yield
    elif connection.vendor == "postgresql":
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            yield
    else:
        # Django's own transactions take SQLite's write lock.
        with connection.cursor() as cursor:
            cursor.execute("BEGIN DEFERRED")
            try:
                yield
            finally:
                cursor.execute("ROLLBACK")
