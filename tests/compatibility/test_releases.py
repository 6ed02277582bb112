import gzip
import json
import subprocess
from pathlib import Path

import pytest

from tests import needs
from tests.company import Runtime
from tests.compatibility.record import VARYING, converse, read_as_admin
from tests.installation import answer_by_link, submit_form

RECORDINGS = sorted(recording.parent for recording in Path(__file__).parent.glob("*/recording.json"))
PASSWORD = "plum kettle orbit"


def as_recorded(now, then, varying=()):
    """`now` without what a later release may add, and with `then`'s values where they are free to differ."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {
            key: then[key] if key in varying else as_recorded(now[key], then[key], varying) for key in now.keys() & then
        }
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return [as_recorded(*pair, varying) for pair in zip(now, then, strict=True)]
    return now


def restore(installation, folder):
    """As docs/operations.md says to. SQLite is migrated by the first command that opens it."""
    if (dump := folder / "db.dump").exists():
        pg_restore = needs.program("pg_restore")
        installation.use_postgres(needs.postgres(), migrate=False)
        url = installation.env["TOOLCONTROL_DATABASE_URL"]
        subprocess.run([pg_restore, "--no-owner", "--exit-on-error", "--dbname", url, dump], check=True)
        installation.run("migrate")
    else:
        (installation.folder / "data").mkdir()
        (installation.folder / "data/db.sqlite3").write_bytes(gzip.decompress((folder / "db.sqlite3.gz").read_bytes()))


@pytest.mark.parametrize("folder", RECORDINGS, ids=lambda folder: folder.name)
def test_a_releases_data_opens_whole_and_its_conversation_replays(installation, folder):
    recorded = json.loads((folder / "recording.json").read_text())
    installation.env["TOOLCONTROL_SECRET_KEY"] = recorded["secret_key"]
    restore(installation, folder)

    trail = [json.loads(line) for line in installation.run("audit", "export").stdout.splitlines()]
    assert as_recorded(trail, recorded["trail"], ["message"]) == recorded["trail"]
    (installation.folder / "policy.yaml").write_text(recorded["policy"])
    assert installation.run("policy", "apply", "policy.yaml").stdout.strip() == "No changes."

    installation.serve()
    if "token" in recorded:
        read = read_as_admin(installation.url, recorded["token"], recorded["admin"])
        assert as_recorded(read, recorded["admin"]) == recorded["admin"]
    # The earliest recording has one link and no invitation.
    for link in recorded.get("links") or [recorded["link"]]:
        assert answer_by_link(installation.url + link, "approve").status_code == 200
    then = recorded["conversation"]
    now = list(converse(Runtime(installation.url, recorded["key"]), [each["request"] for each in then]))
    assert as_recorded(now, then, VARYING) == then

    if "invitation" in recorded:
        joined = submit_form(installation.url + recorded["invitation"], password1=PASSWORD, password2=PASSWORD)
        assert (joined.status_code, joined.url.path) == (200, "/")

    # The release's own seals, and those that this one has added after them.
    verified = installation.run("audit", "verify", "--head", recorded["head"]).stdout
    assert "intact" in verified
    assert verified.split()[-1] != recorded["head"]
