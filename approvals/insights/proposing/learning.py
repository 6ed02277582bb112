"""Replays an agent's calls under today's policy, and notes what each that would be stopped is in need of."""

import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from approvals.catalogue import sketching
from approvals.engine.policy import Agent, Policy
from approvals.engine.shell import Script
from approvals.engine.tools import Tool
from approvals.engine.values import places
from approvals.engine.verdicts import ToolCall, Verdict
from approvals.insights.proposing import folders, names, targets
from approvals.insights.proposing.lines import CommandLine, Evidence, FolderLine, Line, bounds_reading
from approvals.insights.proposing.proposal import Count, Proposal
from approvals.insights.proposing.targets import Target
from approvals.insights.proposing.tool_lines import ORDINARY, ToolLines, is_forbidden
from approvals.insights.simulation import Recorded, Simulation

# Agents choose names, so each kind of line has a bound. The most used are kept.
MAX_SKETCHES, MAX_COMMANDS, MAX_FOLDERS = 100, 100, 20
# Before a folder outside the project counts as part of the work.
FOLDER_CALLS, FOLDER_RUNS = 5, 2


def propose(policy: Policy, name: str, calls: Sequence[Recorded], connected: Collection[str] = ()) -> Proposal:
    """Pure. `calls` are oldest first, and `connected` the sources that have only the tools of an MCP server."""
    simulation, agent = Simulation(policy, name), policy.agents[name]
    found = _targets(policy, agent, calls, connected)
    needs, before, stopped = _Needs(agent), Count(), []
    for recorded in calls:
        call, verdict = recorded.call, simulation.judge(recorded)
        if before.add(call, verdict):
            stopped.append(recorded)
            # What enforced policy turned away was no part of its work.
            if recorded.status != "denied" and not call.problem and (target := found.get((call.name, call.source))):
                needs.add(target, recorded, verdict)
    reviews = {(target.tool.source, target.tool.name): target for target in found.values() if target.review}
    # No line tightens anything, so what ran before still does, unless the calls before it bear on it.
    again = calls if simulation.remembering else stopped
    return Proposal(policy, agent, list(needs.lines(policy)), reviews, before, again)


def _targets(
    policy: Policy, agent: Agent, calls: Sequence[Recorded], connected: Collection[str]
) -> dict[tuple[str, str | None], Target]:
    """By the name and source that calls gave."""
    by_name = defaultdict(list)
    for recorded in calls:
        by_name[recorded.call.name, recorded.call.source].append(recorded.call)
    known: dict[Tool, list[tuple[str, str | None]]] = defaultdict(list)
    unknown = defaultdict(list)
    for name, source in sorted(by_name, key=lambda asked: -len(by_name[asked])):
        tools = targets.find(policy, agent, name, source)
        if len(tools) == 1:
            known[tools[0]].append((name, source))
        elif not tools and (place := sketching.place_of(agent.name, source or "", name)) and place[0] not in connected:
            unknown[place].append((name, source))
    made = [(targets.of_tool(tool), spellings) for tool, spellings in known.items()]
    for number, (place, spellings) in enumerate(list(unknown.items())[:MAX_SKETCHES], 1):
        made.append(
            (targets.of_calls(*place, [call for each in spellings for call in by_name[each]], number), spellings)
        )
    return {asked: target for target, spellings in made if target and _is_open_to(agent, target) for asked in spellings}


def _is_open_to(agent: Agent, target: Target) -> bool:
    """Only a source's own team reviews its tools."""
    owner = agent.owners.get(target.tool.source)
    return not (target.review and owner and agent.team not in ("", owner.team))


class _Needs:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._actions: dict[Target, dict[frozenset[str], Evidence]] = defaultdict(lambda: defaultdict(Evidence))
        self._commands: dict[str, Evidence] = defaultdict(Evidence)
        # By source and area.
        self._reads: dict[tuple[str, str], Evidence] = defaultdict(Evidence)
        self._paths: dict[tuple[str, str], set[str]] = defaultdict(set)

    def add(self, target: Target, recorded: Recorded, verdict: Verdict) -> None:
        tool, call = target.tool, recorded.call
        script = tool.script_of(call.arguments, self._agent.project_commands)
        access, actions = self._agent.access(tool.source, tool.name), tool.actions_of(call.arguments, script)
        if script:
            actions = self._add_commands(script, recorded)
        if not is_forbidden(access, actions):
            self._actions[target][actions].add(recorded)
            self._add_reads(tool, script, recorded, verdict)

    def lines(self, policy: Policy) -> Iterator[Line]:
        by_use = sorted(self._actions.items(), key=lambda pair: -sum(len(each.calls) for each in pair[1].values()))
        for target, needs in by_use:
            yield from ToolLines(policy, self._agent, target, frozenset[str]().union(*needs)).lines(needs)
        for command, evidence in sorted(self._commands.items(), key=lambda pair: -len(pair[1].calls))[:MAX_COMMANDS]:
            doubt = _doubt_about(command, evidence)
            # A single use of something unfamiliar is not worth a line.
            if not doubt or len(evidence.calls) > 1:
                yield CommandLine(command=command, calls=len(evidence.calls), runs=evidence.runs, doubt=doubt)
        for key, evidence in sorted(self._reads.items(), key=lambda pair: -len(pair[1].calls))[:MAX_FOLDERS]:
            calls, runs = len(evidence.calls), evidence.runs
            doubt = "rejected" if evidence.rejected else "rare" if runs < FOLDER_RUNS else ""
            if calls >= FOLDER_CALLS:
                folder = folders.narrowest(self._paths[key])
                yield FolderLine(source=key[0], folder=folder, calls=calls, runs=runs, doubt=doubt)

    def _add_commands(self, script: Script, recorded: Recorded) -> frozenset[str]:
        """The script's actions, were its project commands stated."""
        own = [part for part in script.parts if part.is_project_command and part.known <= ORDINARY]
        for command in {part.name for part in own}:
            self._commands[command].add(recorded)
        each = ({"write", *part.known} if part in own else part.actions for part in script.parts)
        return frozenset[str]().union(*each) or script.actions

    def _add_reads(self, tool: Tool, script: Script | None, recorded: Recorded, verdict: Verdict) -> None:
        """For a call that is stopped by nothing but where it reads."""
        failed = [condition for condition, failures in verdict.tested if failures]
        if not failed or not all(each.origin.kind == "agent" and bounds_reading(each.spec) for each in failed):
            return
        call, stated = recorded.call, failed[0].spec.stated()
        inside = [f"{places.fill(folder, call.context)}/" for folder in stated["under"]]
        home, areas = f"{places.fill('~', call.context)}/", set()
        for path in _read_paths(call, script, stated["argument"]):
            if not f"{path}/".startswith((*inside,)):
                # From the home folder, so that it holds for each person who runs the agent.
                path = f"~/{path.removeprefix(home)}" if path.startswith(home) else path
                # One level down is where people keep all their projects.
                if (area := folders.area(path)) and area.count("/") > 1:
                    areas.add(area)
                    self._paths[tool.source, area].add(path)
        for area in areas:
            self._reads[tool.source, area].add(recorded)


def _read_paths(call: ToolCall, script: Script | None, arguments: str | list[str]) -> list[str]:
    if script:
        located = [file.located(call.context) for file in script.files if file.action == "read"]
    else:
        given = map(call.arguments.get, [arguments] if isinstance(arguments, str) else arguments)
        located = [places.locate(path, call.context) for path in given if isinstance(path, str)]
    return [posixpath.normpath(path) for path in located if path]


def _doubt_about(command: str, evidence: Evidence) -> str:
    if evidence.rejected:
        return "rejected"
    if names.is_risky(command):
        return "risky"
    return "" if names.is_developing(command) else "unfamiliar"
