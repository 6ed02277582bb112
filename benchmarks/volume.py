"""Fills a PostgreSQL installation with a long history, by copying the calls that it has."""

import psycopg

from tests.installation import Installation

CATCH_UP = """
from approvals.audit import sealing
from approvals.insights import rolling
from approvals.models import Call
last = Call.objects.latest("pk").pk
while rolling.mark().call < last:
    rolling.catch_up()
sealing.seal_pending()
"""
# Copies are spread over the last 30 days, and each gets an id of its own.
COPY = """
WITH kept AS (SELECT *, row_number() OVER () - 1 AS place FROM approvals_call WHERE decision <> 'pending' LIMIT 20000)
INSERT INTO approvals_call (uuid, created_at, {columns})
SELECT (lpad(to_hex(n), 12, '0') || substr(md5(n::text), 1, 20))::uuid,
       now() - interval '30 days' * (1 - n::float / %(count)s), {columns}
FROM generate_series(1, %(count)s) AS n JOIN kept ON place = n %% (SELECT count(*) FROM kept) ORDER BY n
"""


def store_calls(place: Installation, count: int) -> None:
    with psycopg.connect(place.env["TOOLCONTROL_DATABASE_URL"], autocommit=True) as database:
        names = [column.name for column in database.execute("SELECT * FROM approvals_call LIMIT 0").description]
        columns = ", ".join(name for name in names if name not in ("id", "uuid", "created_at"))
        database.execute(COPY.format(columns=columns), {"count": count})
        place.run("shell", "-v0", "-c", CATCH_UP)
        database.execute("VACUUM ANALYZE")
        database.execute("CHECKPOINT")
