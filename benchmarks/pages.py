"""Each page's time and queries on the demo's data, and with a large catalogue, 200 agents and a million calls.

Run `TEST_POSTGRES_URL=postgresql://... python -m benchmarks.pages CATALOGUE.json`. Pages are rendered by Django's test
client, as an admin. A time is the median of several loads, after one that fills the process's caches.
"""

import argparse
import json
import os
import statistics
import tempfile
import time
from pathlib import Path
from random import Random

from benchmarks import volume
from tests.installation import ROOT, Installation

AGENTS, LOADS = 200, 9
AGENT = "/agents/sales-assistant/"
PAGES = [
    *("/", "/approvals/", "/approvals/{held}/", "/approvals/history/", "/agents/", "/roles/", "/roles/erp-user/"),
    *(AGENT + tab for tab in ("", "?q=issue", "rules/", "rules/new/?source={source}", "try/", "advice/", "listing/")),
    *(AGENT + tab for tab in ("keys/", "connect/", "settings/")),
    *("/tools/", "/tools/?q=issue", "/tools/review/", "/tools/{tool}/", "/tools/unknown/"),
    *("/activity/", "/activity/?decision=deny", "/activity/?action=delete", "/activity/?agent=sales-assistant"),
    *("/activity/calls/{held}/", "/activity/changes/", "/settings/groups/", "/settings/people/", "/settings/mail/"),
    *("/access/", "/access/sales-assistant/", "/activity/versions/", "/activity/versions/1/"),
]


def inside(place: Installation, code: str) -> str:
    """Runs this module's functions in a process that has the installation's settings."""
    place.env["PYTHONPATH"] = str(ROOT)
    return place.run("shell", "-v0", "-c", f"from benchmarks.pages import *; {code}").stdout


def grow() -> None:
    """Every agent sees the whole catalogue, through the demo's role, and has called some of it."""
    from approvals.access.actors import Actor
    from approvals.calls.caller import identify
    from approvals.calls.cases import Question
    from approvals.calls.deciding import decide_alone
    from approvals.engine.specs import AgentSpec
    from approvals.engine.verdicts import ToolCall
    from approvals.formats.credentials import token_digest
    from approvals.policy import editing, keys, permissions, snapshot

    actor = Actor.command_line("benchmark")
    policy, random = snapshot.current().policy, Random(1)
    role = policy.roles["erp-user"].spec
    for action in ("read", "write"):
        role = permissions.set_effect(role, "large", [""], action, "allow")
    names = [f"agent-{number}" for number in range(AGENTS - len(policy.agents))]
    editing.save(actor, roles={"erp-user": role}, agents=dict.fromkeys(names, AgentSpec(roles=["erp-user"])))
    tools = list(policy.catalogue.by_source["large"])
    for key in [token_digest(keys.create_key(actor, name)) for name in names]:
        for tool in random.sample(tools, 10):
            decide_alone(Question(identify(snapshot.current(), key), ToolCall(tool, {})))


def measure(source: str) -> None:
    from django.db import connection
    from django.test import Client
    from django.test.utils import CaptureQueriesContext

    from approvals.insights import advice
    from approvals.models import Call, Person, Tool

    advice.refresh()
    client = Client(SERVER_NAME="127.0.0.1")
    client.force_login(Person.objects.get(email="admin@example.com"))
    held, tool = Call.objects.filter(status="pending").last(), Tool.objects.get(name="check_stock")
    found = {}
    for page in PAGES:
        path, times = page.format(held=held.uuid, tool=tool.pk, source=source), []
        assert client.get(path).status_code == 200, path
        for _ in range(LOADS):
            started = time.perf_counter()
            client.get(path)
            times.append(1000 * (time.perf_counter() - started))
        with CaptureQueriesContext(connection) as queries:
            client.get(path)
        found[page] = statistics.median(times), len(queries)
    print(json.dumps(found))


def change_a_cell() -> None:
    """Prints its median time, and how many characters its version stores."""
    from approvals.access.actors import Actor
    from approvals.models import VersionEntry
    from approvals.policy import permissions, versions
    from approvals.policy.holders import Holder

    actor, times = Actor.command_line("benchmark"), []
    for effect in ["deny", "allow"] * LOADS:
        holder, started = Holder.find(actor, "agent", "sales-assistant"), time.perf_counter()
        holder.change(actor, lambda now: permissions.set_effect(now.spec, "erp", ["check_stock"], "read", effect))  # noqa: B023
        times.append(1000 * (time.perf_counter() - started))
    stored = VersionEntry.objects.filter(since=versions.latest_number()).values_list("text", flat=True)
    print(f"{statistics.median(times):.0f} ms and {sum(map(len, stored))} characters", end="")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.pages", description=__doc__)
    parser.add_argument("catalogue", type=Path, help="a large tools/list result")
    parser.add_argument("--calls", type=int, default=1_000_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Installation(folder) as place:
        place.use_postgres(os.environ["TEST_POSTGRES_URL"])
        inside(place, "from approvals.sample import history; history.create_company()")
        small = json.loads(inside(place, "measure('erp')"))
        small_change, started = inside(place, "change_a_cell()"), time.perf_counter()
        said = place.run("tools", "import", "large", options.catalogue.resolve()).stdout.splitlines()[0]
        print(f"Imported in {time.perf_counter() - started:.1f} s, the command's start included: {said}")
        place.run("tools", "review", "large")
        inside(place, "grow()")
        volume.store_calls(place, options.calls)
        large = json.loads(inside(place, "measure('large')"))
        print(f"A change to one cell: {small_change} on the demo, and {inside(place, 'change_a_cell()')} here.")
    print(f"{'':<56}{'demo':>8}{'large':>8}   queries")
    for page in PAGES:
        print(f"{page:<56}{small[page][0]:>5.0f} ms{large[page][0]:>5.0f} ms   {small[page][1]:>2} {large[page][1]:>2}")
    slowest = max(PAGES, key=lambda page: large[page][0])
    print(f"The slowest page, {slowest}, takes {large[slowest][0] / small[slowest][0]:.1f} times its time on the demo,")
    print(f"and {large[slowest][0] / max(ms for ms, _ in small.values()):.1f} times that of the demo's slowest page.")


if __name__ == "__main__":
    main()
