"""The light client's `policy` commands, and the CI example that runs them."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from approvals.formats import yamltext
from approvals.models import Version
from approvals.policy import tokens
from tests.actors import TESTER
from tests.client.conftest import COMMAND
from tests.installation import ROOT
from tests.views.conftest import person


@pytest.fixture
def run(firm, tmp_path):
    settings = {"TOOLCONTROL_URL": firm.url, "TOOLCONTROL_TOKEN": tokens.create(TESTER, "ci", team="sales")}
    settings["PATH"] = f"{Path(COMMAND).parent}:{os.environ['PATH']}"

    def command(*arguments, **more):
        return subprocess.run(arguments, env=settings | more, cwd=tmp_path, capture_output=True, text=True, timeout=120)

    return command


def test_plan_shows_the_changes_and_their_replay_and_apply_makes_them(firm, run, tmp_path):
    firm.reserving(200)
    (tmp_path / "policy.yaml").write_text(run(COMMAND, "policy", "export").stdout)
    clean = run(COMMAND, "policy", "plan", "policy.yaml", "--fail-on-drift")
    assert (clean.returncode, clean.stdout) == (0, "No changes.\n")

    (tmp_path / "policy.yaml").write_text((tmp_path / "policy.yaml").read_text().replace("max: 100", "max: 500"))
    plan = run(COMMAND, "policy", "plan", "policy.yaml", "--fail-on-drift")
    assert (plan.returncode, "agent seller: changed" in plan.stdout, "pending -> allow: 1" in plan.stdout) == (
        2,
        True,
        True,
    ), plan.stdout
    assert firm.reserving(201) == "pending"
    applied = run(COMMAND, "policy", "apply", "policy.yaml", "--plan", plan.stdout.split()[-1], "--comment", "More")
    assert (applied.returncode, firm.reserving(202), Version.objects.latest("number").comment) == (0, "allow", "More")


def test_errors_name_their_cause_and_a_waiting_change_has_its_own_status(firm, run, tmp_path):
    (tmp_path / "bad.yaml").write_text("agents:\n  seller:\n    mode: sleep\n")
    for more, cause in (
        ({}, "bad.yaml, line 3"),
        ({"TOOLCONTROL_TOKEN": "wrong"}, "token"),
        ({"TOOLCONTROL_TOKEN": ""}, "TOKEN"),
    ):
        failed = run(COMMAND, "policy", "apply", "bad.yaml", **more)
        assert (failed.returncode, cause in failed.stderr, failed.stdout) == (1, True, ""), failed.stderr
    person("admin")
    firm.apply({"settings": {"second_person": True}})
    (tmp_path / "more.json").write_text(json.dumps(firm.seller_up_to(500)))
    waiting = run(COMMAND, "policy", "apply", "more.json")
    assert (waiting.returncode, "/approvals/changes/" in waiting.stdout) == (3, True)


def test_the_ci_examples_steps_plan_apply_and_find_drift(firm, run, tmp_path):
    shutil.copytree(ROOT / "examples/ci", tmp_path, dirs_exist_ok=True)
    workflow = yamltext.loads((tmp_path / "workflow.yml").read_bytes(), 64)[0]
    steps = {name: job["steps"][-1]["run"] for name, job in workflow["jobs"].items()}
    statuses = [
        run("bash", "-ec", steps[name], COMMIT="abc123").returncode for name in ("plan", "drift", "apply", "drift")
    ]
    assert statuses == [0, 2, 0, 0]
    assert Version.objects.latest("number").comment == "abc123"
