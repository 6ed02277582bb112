import logging
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress

import pytest

from approvals.engine.values.sql import MAX_SQL, check_dialect, sql_actions
from tests.engine.values.mutations import passing

EVERYTHING = {"read", "write", "send", "delete"}
COMMON = ["", "postgres", "mysql", "sqlite"]


@pytest.mark.parametrize("dialect", COMMON)
@pytest.mark.parametrize(
    "sql",
    [
        "select 1;",
        "SELECT 'a; DROP TABLE t', 'it''s', deleted, \"update\" FROM t -- DELETE FROM t\r\n/* ; DROP */",
        "SELECT a, COUNT(*), ROUND(AVG(b), 2) FROM t WHERE a IN (1, 2) AND NOT (b) GROUP BY (a) HAVING SUM(b) > (1)",
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL (SELECT i + 1 FROM n)) SELECT * FROM n JOIN t USING (i)",
        "SELECT RANK() OVER (PARTITION BY a ORDER BY b), CAST(a AS DECIMAL(10, 2)), COALESCE(LOWER(é), '') FROM t",
        "SELECT CASE WHEN (a) THEN (1) ELSE (2) END, EXTRACT(YEAR FROM d), CURRENT_DATE FROM t WHERE EXISTS (SELECT 1)",
        "SELECT REPLACE(a, 'x', 'y'), date_trunc('month', d), strftime('%Y', d) FROM t WHERE a = ? LIMIT 5",
        *["(SELECT 1) UNION (SELECT 2)", "SELECT 1; SELECT 2", "BEGIN; SELECT 1; COMMIT"],
        *["EXPLAIN SELECT 1", "EXPLAIN DELETE FROM t", "EXPLAIN QUERY PLAN SELECT 1", "EXPLAIN ANALYZE SELECT 1"],
        *[
            "EXPLAIN (FORMAT JSON) SELECT 1",
            "SHOW TABLES",
            "SHOW CREATE TABLE t",
            "DESCRIBE s.t",
            "PRAGMA table_info(t)",
        ],
    ],
)
def test_a_query_only_reads(sql, dialect):
    assert sql_actions(sql, dialect) == {"read"}


@pytest.mark.parametrize(
    ("dialect", "sql"),
    [
        ("postgres", "SELECT DISTINCT ON (a) j->>'k', b::numeric(5,2), $$;$$ FROM t WHERE a = ANY($1) AND c ~* 'x'"),
        ("postgres", "SELECT count(*) FILTER (WHERE a), percentile_cont(0.5) WITHIN GROUP (ORDER BY b) FROM t"),
        ("postgres", "--note\nSELECT now() - interval '1 day', ARRAY[1], pg_catalog.lower(a) FROM unnest(x) AS u(a)"),
        ("postgres", "SELECT E'a\\n', x'ff', 1.5e3, .5, DATE '2027-01-01' FROM t ORDER\n BY 1 FETCH FIRST 5 ROWS ONLY"),
        ("mysql", "SELECT `a`, GROUP_CONCAT(b SEPARATOR ','), DATE_SUB(NOW(), INTERVAL 1 DAY) FROM t # note"),
        ("mysql", "SELECT * FROM t USE INDEX (i) WHERE MATCH (a) AGAINST ('x')"),
        ("tsql", "SELECT TOP (5) [a], N'x', DATEADD(day, -1, GETDATE()) FROM dbo.t WITH (NOLOCK)"),
        ("bigquery", "SELECT * EXCEPT (a), SAFE_DIVIDE(a, b) FROM `p.d.t`, UNNEST(x) QUALIFY ROW_NUMBER() OVER () = 1"),
        ("snowflake", "SELECT v:a::string, IFF(a, 1, 2) FROM t, LATERAL FLATTEN(input => v)"),
        ("sqlite", r"SELECT * FROM [t] WHERE a LIKE 'x\_%' ESCAPE '\'"),
        ("postgres", "VALUES (1), (2)"),
        ("", "--top rows\nSELECT 1"),
        ("duckdb", "FROM t SELECT a"),
        ("mysql", "SELECT a DIV (2) FROM t WHERE a REGEXP ('x')"),
        ("clickhouse", "SELECT toStartOfDay(d), uniq(a) FROM t GROUP BY 1"),
        ("", "SELECT `a` FROM `t` WHERE b = $1"),
    ],
)
def test_a_query_in_its_own_dialect_only_reads(dialect, sql):
    assert sql_actions(sql, dialect) == {"read"}


@pytest.mark.parametrize("dialect", ["", "postgres"])
@pytest.mark.parametrize(
    ("sql", "actions"),
    [
        ("INSERT INTO t (a) VALUES (1)", "write"),
        ("INSERT INTO t (a) SELECT 1", "write"),
        ("INSERT INTO s.t (a) VALUES (1) ON CONFLICT (a) DO UPDATE SET a = 2", "write"),
        ("INSERT INTO t SELECT * FROM u", "read write"),
        ("INSERT INTO t VALUES (1) RETURNING a", "read write"),
        ("UPDATE t SET a = lower(b) WHERE c = 1", "write"),
        ("UPDATE t SET a = u.a FROM u", "read write"),
        ("DELETE FROM t WHERE a = 1", "delete"),
        ("DELETE FROM t USING u", "read delete"),
        ("DELETE FROM t WHERE a IN (SELECT a FROM u)", "read delete"),
        ("DROP TABLE IF EXISTS t CASCADE", "delete"),
        ("TRUNCATE t", "delete"),
        ("SELECT 1; DELETE FROM t", "read delete"),
        ("SELECT 1 -- x\n; DELETE FROM t", "read delete"),
        ("BEGIN; UPDATE t SET a = 1; COMMIT;", "write"),
        ("WITH d AS (DELETE FROM t RETURNING *) SELECT * FROM d", "read delete"),
        ("WITH d AS (UPDATE t SET a = 1) SELECT 1", "read write"),
        ("SELECT * INTO u FROM t", "read write"),
        ("SELECT * FROM t FOR UPDATE", "read write"),
        ("EXPLAIN ANALYZE DELETE FROM t", "read delete"),
        ("explain (verbose, analyse true) update t set a = 1", "read write"),
        ("MERGE INTO t USING u ON t.a = u.a WHEN MATCHED THEN DELETE", "read delete"),
        ("MERGE INTO t USING u ON t.a = u.a WHEN NOT MATCHED THEN INSERT (a) VALUES (1)", "read write"),
        ("MERGE INTO t USING u ON t.a = u.a WHEN MATCHED THEN UPDATE SET a = 1", "read write"),
        ("REPLACE INTO t (a) VALUES (1)", "write delete"),
        ("INSERT OR REPLACE INTO t VALUES (1)", "write delete"),
        ("INSERT OVERWRITE TABLE t VALUES (1)", "write delete"),
        (
            "CREATE TABLE t (a varchar(9) PRIMARY KEY, b int REFERENCES u (b), FOREIGN KEY (a) REFERENCES v (a))",
            "write",
        ),
        ("CREATE TEMP TABLE u AS SELECT * FROM t", "read write"),
        ("CREATE OR REPLACE TABLE u AS SELECT 1", "write delete"),
        ("CREATE UNIQUE INDEX i ON t (a)", "write"),
        ("ALTER TABLE t ADD COLUMN a int", "write"),
        ("ALTER TABLE t RENAME TO u", "write"),
        ("ALTER TABLE t DROP COLUMN a", "write delete"),
    ],
)
def test_a_change_has_its_own_actions(sql, actions, dialect):
    assert sql_actions(sql, dialect) == set(actions.split())


@pytest.mark.parametrize("dialect", COMMON)
@pytest.mark.parametrize(
    "sql",
    [
        *["", " ; ", "-- x", "COMMIT", "SELEC 1", "SELECT 'a", "SELECT (", "hello", "1", "EXPLAIN", "SELECT 1\0"],
        *["CALL p()", "DO $$ x $$", "EXEC p", "SET ROLE x", "GRANT ALL ON t TO x", "VACUUM", "COPY t TO '/x'", "USE d"],
        *["PRAGMA writable_schema = 1", "ATTACH 'x' AS y", "DROP FUNCTION f", "CREATE FUNCTION f() AS 'x'", "NOTIFY c"],
        *["SELECT pg_sleep(1)", "SELECT nextval('s')", "SELECT s.nextval", "SELECT NEXT VALUE FOR s", "SELECT évil(1)"],
        *["SELECT * FROM dblink('a', 'b')", "SELECT * FROM read_csv('x')", "SELECT s.lower(a)", 'SELECT "lower"(a)'],
        *["SELECT f /**/ (1)", "SELECT lower(f(1))", "EXPLAIN SELECT f(1)", "SHOW TABLES WHERE f(1)", "SELECT ſum(1)"],
        *["SELECT 1 /*! , f() */", "SELECT 1 /*M! , f() */", "SELECT /*+ SET_VAR(a=1) */ 1", "SELECT 1 {# ; x #}"],
        *[
            "SELECT * FROM t INTO OUTFILE '/x'",
            "SELECT 1 INTO DUMPFILE '/x'",
            "SELECT 1 /* /* */ ; DROP TABLE t; -- */",
        ],
        *["SELECT 1 -- x\r; DROP TABLE t", "CREATE TABLE t (a int) ENGINE=FEDERATED", "INSERT INTO t VALUES (f())"],
        *['EXPLAIN ("analyze") DELETE FROM t', "CREATE TABLE t (a int DEFAULT f())", "SELECT 1 FROM t, LATERAL f(1)"],
        pytest.param("SELECT " + "(" * 5000 + "1" + ")" * 5000, id="too deep"),
        pytest.param("SELECT 1" + ",1" * 10_000, id="too many tokens"),
        pytest.param("SELECT 1 FROM t" + " JOIN t" * 40, id="too much backtracking"),
        pytest.param("SELECT 1" + " " * MAX_SQL, id="too long"),
    ],
)
def test_what_cannot_be_judged_has_every_action(sql, dialect):
    assert sql_actions(sql, dialect) == EVERYTHING


@pytest.mark.parametrize(
    ("dialect", "sql"),
    [
        *[(dialect, "SELECT 1 DELETE FROM t") for dialect in ["", "tsql"]],
        *[(dialect, r"SELECT 'a\'; DELETE FROM t; -- '") for dialect in COMMON],
        ("", "SELECT 1 --1; DELETE FROM t"),
        ("", "SELECT a[' ]; DELETE FROM t; -- ']"),
        ("", "SELECT `'`; DELETE FROM t; -- `'`"),
        ("", "SELECT $$'$$; DELETE FROM t; -- '"),
        ("", "SHOW x DELETE FROM t"),
        ("tsql", "SELECT 1 SHUTDOWN"),
        ("tsql", "EXPLAIN DELETE FROM t"),
        ("oracle", "SELECT q'[']', f() FROM t -- '"),
        ("sqlite", "UPDATE OR REPLACE t SET a = 1"),
        ("mysql", "DESC ANALYZE DELETE t FROM t JOIN u"),
        ("clickhouse", "INSERT INTO FUNCTION url('x') SELECT 1"),
        ("clickhouse", "INSERT INTO TABLE FUNCTION s3(a) VALUES (1)"),
        ("clickhouse", "ALTER TABLE t DELETE WHERE 1"),
        ("tsql", "INSERT INTO OPENQUERY(a, b) VALUES (1)"),
        ("duckdb", "SELECT * FROM 'https://other.test/a.csv'"),
        ("duckdb", 'SELECT * FROM "https://other.test/a.csv"'),
        ("spark", "SELECT TRANSFORM (a) USING 'cat' FROM t"),
        ("spark", "INSERT OVERWRITE DIRECTORY '/x' SELECT 1"),
        ("hive", "ALTER TABLE t DROP PARTITION (a = 1)"),
    ],
)
def test_a_danger_that_only_some_databases_see_is_counted(dialect, sql):
    assert "delete" in sql_actions(sql, dialect)


def test_an_unknown_dialect_is_named_beside_the_valid_ones():
    for name in [*COMMON, "tsql"]:
        check_dialect(name)
    with pytest.raises(ValueError, match=r"'postgresql'.* postgres,"):
        check_dialect("postgresql")


def test_statements_never_reach_the_log(caplog):
    caplog.set_level(logging.DEBUG)
    sql_actions("CREATE ROLE r PASSWORD 'secret'", "postgres")
    sql_actions("SELECT JSON_EXTRACT(a, '$$secret[')", "mysql")
    assert not caplog.records


def test_sqlglot_is_not_loaded_until_needed():
    script = "import sys, approvals.engine.values.sql; sys.exit('sqlglot' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def what_sqlite_does(sql):
    kinds = {sqlite3.SQLITE_INSERT: "write", sqlite3.SQLITE_UPDATE: "write", sqlite3.SQLITE_DELETE: "delete"}
    done = set()

    def watch(code, *details):
        done.add(kinds.get(code))
        return sqlite3.SQLITE_OK

    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript("CREATE TABLE t (a); INSERT INTO t VALUES (1)")
        database.create_function("f", 0, lambda: done.add("send"))
        database.set_authorizer(watch)
        with suppress(sqlite3.Error):
            database.executescript(sql)
    return done - {None}


@pytest.mark.parametrize("dialect", ["", "sqlite"])
def test_sqlite_does_nothing_that_was_not_counted(dialect):
    assert what_sqlite_does("SELECT f(); DELETE FROM t") == {"send", "delete"}
    seeds = [
        *["SELECT 'a; DELETE FROM t; --' FROM t", "SELECT 1 /* ; DELETE FROM t; */", "SELECT a -- , f()\nFROM t"],
        *['SELECT 1 "; DELETE FROM t; --"', "UPDATE t SET a = 'x, a = f() --'", "SELECT 1 `; DELETE FROM t; --`"],
    ]
    pieces = [*"'\"`[]\\;#$@:\n\r ()x", "--", "-- ", "/*", "*/", "''", "$$", "{#", "#}", "; DELETE FROM t;", ", f()"]
    for sql in passing(lambda sql: sql_actions(sql, dialect) != EVERYTHING, seeds, pieces, 5000):
        assert what_sqlite_does(sql) <= sql_actions(sql, dialect), sql
