import sqlite3
from contextlib import closing

from tests.company import POLICY_FILE, Runtime
from tests.installation import eventually


def test_a_served_install_seals_by_itself_and_verify_exits_1_on_tampering(installation):
    installation.run("policy", "apply", POLICY_FILE)
    sales = Runtime(installation.url, installation.run("keys", "create", "sales-assistant").stdout.strip())
    server = installation.serve()
    with sales.http:
        answer = sales.ask("check_stock", {"sku": "A"})
    (path,) = (installation.folder / "data").glob("*.sqlite3")
    with closing(sqlite3.connect(path, timeout=30, isolation_level=None)) as database:
        for table in ("approvals_seal", "approvals_tallymark"):
            eventually(lambda table=table: database.execute(f"SELECT 1 FROM {table} WHERE last_call > 0").fetchall())
        assert "Head: " in installation.run("audit", "verify").stdout
        database.execute("""UPDATE approvals_call SET arguments = '{"sku":"B"}'""")
    failed = installation.run("audit", "verify", check=False)
    assert (failed.returncode, answer["id"] in failed.stdout) == (1, True)
    assert "Traceback" not in server.log.read_text()
