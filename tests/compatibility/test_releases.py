import gzip
import json
from pathlib import Path

import pytest

from tests.company import Runtime
from tests.compatibility.record import VARYING, converse
from tests.installation import answer_by_link


def as_recorded(now, then, varying=()):
    """`now` without what a later release may add, and with `then`'s values where they are free to differ."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {
            key: then[key] if key in varying else as_recorded(now[key], then[key], varying) for key in now.keys() & then
        }
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return [as_recorded(*pair, varying) for pair in zip(now, then, strict=True)]
    return now


@pytest.mark.parametrize("version", ["0.1.0"])
def test_a_releases_data_opens_whole_and_its_conversation_replays(installation, version):
    folder = Path(__file__).parent / version
    recorded = json.loads((folder / "recording.json").read_text())
    (installation.folder / "data").mkdir()
    (installation.folder / "data/db.sqlite3").write_bytes(gzip.decompress((folder / "db.sqlite3.gz").read_bytes()))
    installation.env["TOOLCONTROL_SECRET_KEY"] = recorded["secret_key"]

    trail = [json.loads(line) for line in installation.run("audit", "export").stdout.splitlines()]
    assert as_recorded(trail, recorded["trail"], ["message"]) == recorded["trail"]
    assert "intact" in installation.run("audit", "verify", "--head", recorded["head"]).stdout
    (installation.folder / "policy.yaml").write_text(recorded["policy"])
    assert installation.run("policy", "apply", "policy.yaml").stdout.strip() == "No changes."

    installation.serve()
    assert answer_by_link(installation.url + recorded["link"], "approve").status_code == 200
    then = recorded["conversation"]
    now = list(converse(Runtime(installation.url, recorded["key"]), [each["request"] for each in then]))
    assert as_recorded(now, then, VARYING) == then
