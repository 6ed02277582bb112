"""The fault drill in its short form: each kind of fault once."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from types import SimpleNamespace

import psycopg
import pytest
from psycopg.rows import namedtuple_row

from benchmarks.drill import gateway, limits
from benchmarks.drill.faults import FAULTS
from benchmarks.drill.ledger import Ledger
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
    process = drill(4000, len(FAULTS))
    report, progress = process.communicate()
    assert process.returncode == 0, report + progress
    assert report.startswith(f"4,000 calls and {len(FAULTS)} faults")
    assert all(f"{fault} (1)" in report for fault in FAULTS)
    assert report.count("\nok ") == 11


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


@pytest.mark.parametrize(
    ("ran", "told", "units", "breaches"),
    [
        (["a"], "succeeded", 1, 0),
        (["a"], "unknown", 1, 0),
        (["a", "a"], "unknown", 1, 1),
        (["a"], "failed", 1, 1),
        ([], "succeeded", 1, 1),
        (["a"], "succeeded", 200, 1),
    ],
)
def test_the_drill_notices_a_call_that_the_gateway_should_not_have_run(ran, told, units, breaches):
    call = SimpleNamespace(tool_name="ship", status="allowed", arguments=json.dumps({"sku": "a", "units": units}))
    assert len([*gateway.misrun(Ledger(shipments={"a": told}), ran, [call])]) == breaches
