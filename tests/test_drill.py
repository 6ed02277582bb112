"""The fault drill in its short form: each kind of fault once."""

import os
import shutil
import subprocess
import sys
import tempfile

import psycopg
import pytest
from psycopg.rows import namedtuple_row

from benchmarks.drill import cast, limits
from benchmarks.drill.faults import FAULTS
from benchmarks.drill.forwarded import Entry, Forwarded, Record
from benchmarks.drill.ledger import Answer, Ledger, Reply
from benchmarks.drill.servers import postgres_programs
from tests import needs
from tests.installation import ROOT


@pytest.fixture
def drill():
    """Starts it, and afterwards checks that it left no file and no process behind."""
    if not (postgres_programs() and shutil.which("redis-server")):
        needs.missing("needs PostgreSQL's server programs and redis-server")
    started = []

    def start(calls, faults):
        command = [sys.executable, "-m", "benchmarks.drill", "--calls", str(calls), "--faults", str(faults)]
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(
            subprocess.Popen(command, cwd=ROOT, env=os.environ | {"TMPDIR": folder}, process_group=0, **output)
        )
        return started[-1]

    # Not pytest's own folder, which PostgreSQL's user cannot enter when the tests run as root.
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o711)
        yield start
        for process in started:
            process.terminate()
            process.communicate()
            with pytest.raises(ProcessLookupError):
                os.killpg(process.pid, 0)
        assert os.listdir(folder) == []


def test_every_promise_holds_through_every_kind_of_fault(drill):
    process = drill(3000, len(FAULTS))
    report, progress = process.communicate()
    assert process.returncode == 0, report + progress
    assert report.startswith(f"3,000 calls and {len(FAULTS)} faults")
    assert all(f"{fault} (1)" in report for fault in FAULTS)
    assert report.count("\nok ") == 14


# agent-0 may pay 25 units in 3 seconds. Its meter was saved at second 4, and lists only the second payment.
TWO_PAYMENTS = """
CREATE TEMP TABLE approvals_agent AS SELECT 1 AS id, 'agent-0' AS name;
CREATE TEMP TABLE approvals_call AS
    SELECT 1 AS agent_id, 'pay_supplier' AS tool_name, '{"units": 20}' AS arguments, 'allowed' AS status,
           to_timestamp(second) AS allowed_at
    FROM unnest(ARRAY[1, 4]) AS second;
CREATE TEMP TABLE approvals_meter AS
    SELECT 'm' AS key, 1 AS agent_id, '20' AS total, 4000000 AS oldest, 7000000 AS lapses;
CREATE TEMP TABLE approvals_use AS SELECT 'm' AS meter_id, '20' AS amount;
"""


@pytest.mark.parametrize(
    ("change", "excesses", "wrong_meters"),
    [
        ("", 0, 0),
        ("UPDATE approvals_call SET allowed_at = to_timestamp(1.000001) WHERE allowed_at < to_timestamp(2)", 1, 1),
        ("UPDATE approvals_meter SET total = '40'", 0, 1),
        ("DELETE FROM approvals_use", 0, 1),
        ("UPDATE approvals_call SET allowed_at = now(); DELETE FROM approvals_meter", 1, 1),
    ],
)
def test_the_drill_notices_an_exceeded_limit_and_a_wrong_meter(change, excesses, wrong_meters):
    with psycopg.connect(needs.postgres(), row_factory=namedtuple_row) as database:
        database.execute(TWO_PAYMENTS + change)
        usage = limits.Usage(database)
    assert (len([*usage.excesses()]), len([*usage.wrong_meters()])) == (excesses, wrong_meters)


# A large write that was approved at second 1, allowed at 2 and run at 3.
LARGE = {"sku": "approve1", "units": cast.ASKS_ABOVE + 1}
RESULT = {"content": [], "structuredContent": {"receipt": 1}, "isError": False}
ENTRY = Entry(1, 3, cast.WRITE, LARGE)
RECORD = Record("c", cast.WRITE, LARGE, "pending", "allowed", "succeeded", 2, {"result": RESULT})
FORBIDDEN = {"tool": cast.FORBIDDEN, "arguments": {}}


@pytest.mark.parametrize(
    ("entries", "stored", "approved_at", "noticed"),
    [
        ([{}], {}, {"c": 1}, []),
        ([{}, {"receipt": 2, "arguments": {"sku": "other"}}], {}, {"c": 1}, ["unallowed"]),
        ([{}], {"allowed_at": 4}, {"c": 1}, ["unallowed", "twice"]),
        ([{}, {"receipt": 2}], {}, {"c": 1}, ["twice", "undue"]),
        ([{}], {}, {}, ["undue"]),
        ([{}], {}, {"c": 4}, ["undue"]),
        ([FORBIDDEN], FORBIDDEN | {"decision": "allow"}, {}, ["undue"]),
        ([{}], {"outcome": "", "detail": {}}, {"c": 1}, ["unrecorded"]),
        ([{}], {"detail": {"result": RESULT | {"structuredContent": {"receipt": 2}}}}, {"c": 1}, ["unrecorded"]),
    ],
)
def test_the_drill_notices_what_the_gateway_got_wrong(entries, stored, approved_at, noticed):
    answer = Answer("agent-0", "key", cast.WRITE, LARGE, "mcp0", "mcp0", 0, 4, "c", "allow", "approved", LARGE)
    ledger = Ledger(replies=[Reply(answer, 0, "succeeded", RESULT)])
    journal = [ENTRY._replace(**change) for change in entries]
    findings = Forwarded(ledger, journal, [RECORD._replace(**stored)], approved_at, set()).findings()
    names = ["unallowed", "twice", "undue", "unrecorded"]
    assert [name for name, finding in zip(names, findings, strict=True) if finding.breaches] == noticed


def test_the_gateways_checks_fail_with_nothing_to_look_at():
    assert [finding.passed for finding in Forwarded(Ledger(), [], [], {}, set()).findings()] == [False] * 4
