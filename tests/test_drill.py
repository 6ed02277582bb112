"""The fault drill in its short form: each kind of fault once."""

import os
import shutil
import subprocess
import sys
import tempfile

import pytest

from benchmarks.drill.faults import FAULTS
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
    assert report.count("\nok ") == 7
