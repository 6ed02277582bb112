"""Counts how often real coding agents' calls would interrupt a person.

    python -m benchmarks.interruptions FOLDER [--show N]

FOLDER holds a .jsonl file for each team, with `run`, `cwd`, `tool` and `arguments` on each line. The policy is the one
that `hook-policy` prints. A proposal is made from each file's first half, and every figure is counted on the second.
The calls are judged as text, and never run.
"""

import argparse
import json
import re
import time
from collections import Counter
from itertools import cycle, islice
from pathlib import Path

from toolcontrol_client.ready_policy import ready_policy

from benchmarks.scratch import scratch_installation

AGENT = "claude-code"
PROJECT = "/home/dev/project"
# A second opinion that shares nothing with the parser. It also matches text that only mentions these things.
SUSPECT = re.compile(
    r"\bgit\s+(-C \S+ )?(push|clean|rm)\b|reset --hard|(^|[;&|(]\s*)(rm|rmdir|sudo)\s|-delete\b|\.env\b(?!\.example)"
    r"|\.ssh\b|\.pem\b|>\s*(/(?!dev/null|home/dev/project)|~)|gh \w+ (create|merge|comment|edit|close)"
)


def load(path: Path) -> list:
    from approvals.engine.verdicts import ToolCall
    from approvals.insights.simulation import Recorded

    calls = []
    for number, row in enumerate(map(json.loads, path.read_text().splitlines())):
        context = {"cwd": row["cwd"], "project": PROJECT}
        call = ToolCall(row["tool"], row["arguments"], AGENT, context, run=row["run"])
        calls.append(Recorded(call, number, "observed", "allowed", has_secrets=False, pk=number))
    return calls


def count(title: str, policy, calls: list, show: int) -> None:
    from approvals.insights.simulation import Simulation

    simulation, stops, suspect = Simulation(policy, AGENT), Counter(), []
    shell = Counter(recorded.call.name == "Bash" for recorded in calls)[True]
    for recorded in calls:
        call, verdict = recorded.call, simulation.judge(recorded)
        text = str(call.arguments.get("command") or call.arguments.get("file_path"))
        if verdict.decision != "allow":
            stops[call.name, str(verdict.notes[0])[:200]] += 1
        elif SUSPECT.search(text):
            suspect.append(text)
    held = sum(number for (tool, _), number in stops.items() if tool == "Bash")
    print(
        f"  {title:16} {100 * stops.total() / len(calls):4.1f} in 100 calls,"
        f" {100 * held / shell:4.1f} in 100 shell commands; {len(suspect)} allowed calls to read through"
    )
    for (tool, note), number in stops.most_common(show):
        print(f"    {number:4} {tool}: {note}")
    for text in suspect if show else ():
        print(f"    allowed: {text[:300]!r}")


def measure(folder: Path, show: int) -> None:
    from approvals.access.actors import Actor
    from approvals.insights.proposing import propose
    from approvals.policy import applying, files

    ready = files.read_policy("ready.yaml", ready_policy(["lead@example.com"]).encode())
    policy = applying.apply(Actor.command_line("benchmark"), [ready]).after
    everything = []
    for path in sorted(folder.glob("*.jsonl")):
        everything += (calls := load(path))
        first, second = calls[: len(calls) // 2], calls[len(calls) // 2 :]
        print(f"{path.name}: {len(second):,} calls in the second half")
        count("As shipped", policy, second, show)
        proposal = propose(policy, AGENT, first)
        count("After observing", proposal.policy(proposal.ticked), second, show)
    many, started = list(islice(cycle(everything), 100_000)), time.perf_counter()
    proposal = propose(policy, AGENT, many)
    proposal.after(proposal.ticked)
    print(f"A proposal from {len(many):,} calls, these repeated: {time.perf_counter() - started:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--show", type=int, default=0, help="list so many causes, and the calls to read through")
    options = parser.parse_args()
    with scratch_installation():
        measure(options.folder, options.show)


if __name__ == "__main__":
    main()
