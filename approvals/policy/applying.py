"""Makes the database say what policy files say, in one transaction."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from approvals import changes
from approvals.access import owners
from approvals.access.actors import Actor, Forbidden, OutOfReach, Right
from approvals.catalogue import importing, reviewing, syncing
from approvals.catalogue.importing import Incoming
from approvals.engine import visibility
from approvals.engine.policy import Policy
from approvals.engine.specs import AgentSpec
from approvals.engine.teams import INSTALLATION
from approvals.errors import Invalid, Refused
from approvals.formats.text import quote
from approvals.models import Agent, Source, Tool
from approvals.policy import editing, teams, upstreams
from approvals.policy import sources as source_changes
from approvals.policy.attempts import Attempt, attempt
from approvals.policy.files import PolicyFile, SourceSpec, describe_all, locate
from approvals.policy.reading import policy_for
from approvals.policy.references import Problem
from approvals.upstreams import store


def apply(
    actor: Actor,
    files: list[PolicyFile],
    *,
    dry_run: bool = False,
    prune: bool = False,
    comment: str = "",
    check: changes.Check = changes.no_check,
) -> Attempt:
    actor.require_somewhere(Right.ADMINISTER)
    try:
        made = attempt(actor, _prepared(actor, files, prune, check), keep=not dry_run, comment=comment)
    except OutOfReach as error:
        raise Forbidden(str(locate(files, error.problems))) from None
    except Invalid as error:
        raise locate(files, error.problems) from None
    made.warnings += describe_all(files, list(_agent_warnings(made.after, _merged(files, "agents"))))
    return made


def _prepared(actor: Actor, files: list[PolicyFile], prune: bool, check: changes.Check) -> Callable[[], list[str]]:
    """Does the slow work, with no lock held, and returns the change."""
    sources = _without_shared(actor, _merged(files, "sources"))
    groups, roles, agents, team_specs = (_merged(files, key) for key in ("approvers", "roles", "agents", "teams"))
    stating = [file for file in files if file.spec.settings is not None]
    if len(stating) > 1:
        raise Refused(stating[1].describe(("settings",), f"is also in {stating[0].name}"))
    carried = {name: importing.prepare(name, found) for file in files for name, found in file.definitions.items()}
    servers = {name: server for file in files for name, server in file.servers.items()}
    listed = _list_servers(actor, sources, carried, servers)

    def change() -> list[str]:
        check()
        for settings in filter(None, (file.spec.settings for file in stating)):
            teams.set_settings(actor, settings)
        if team_specs:
            teams.save(actor, team_specs)
        warnings = []
        for name, spec in sources.items():
            if name in servers:
                upstreams.save(actor, importing.ensure_source(actor, name, spec.team), servers[name], listed.get(name))
            warnings += _apply_source(actor, name, spec, carried.get(name), listed.get(name))
        warnings += editing.save(actor, groups=groups, roles=roles, agents=agents)
        if prune:
            _prune(actor, agents)
        return describe_all(files, warnings)

    return change


def _without_shared(actor: Actor, sources: dict[str, SourceSpec]) -> dict[str, SourceSpec]:
    """Another team's source may be in a file only as an export has it: its team, and the actor's share."""
    seen, own = policy_for(actor).owners, {}
    stored = dict(Source.objects.filter(name__in=sources).values_list("name", "team"))
    for name, spec in sources.items():
        is_others = name in stored and not actor.may(Right.ADMINISTER, stored[name])
        if not (is_others and name in seen and spec == SourceSpec.model_validate(seen[name].stated())):
            owners.team_to_give(actor, ("sources", name), spec.team, stored.get(name))
            own[name] = spec
    return own


def _prune(actor: Actor, agents: dict[str, AgentSpec]) -> None:
    """The installation's files leave a team's agents alone, unless they have some of that team's."""
    within = {INSTALLATION, *(spec.team or INSTALLATION for spec in agents.values())}
    if not actor.may(Right.ADMINISTER):
        own = actor.teams_with(Right.ADMINISTER)
        within = set(own if len(own) == 1 else Agent.objects.filter(name__in=agents).values_list("team", flat=True))
    for name in Agent.objects.filter(archived=False, team__in=within).order_by("name").values_list("name", flat=True):
        if name not in agents:
            editing.archive_agent(actor, name)


def _agent_warnings(policy: Policy, names: Iterable[str]) -> Iterator[Problem]:
    for name in names:
        agent = policy.agents[name]
        if agent.observing:
            yield ("agents", name, "mode"), "is observing, so its permissions will hold and deny nothing"
        if agent.spec.listing != "search" and (refusing := visibility.refusing_formats(policy, agent)):
            limits = ", ".join(f"{most} for {format}" for format, most in refusing.items())
            yield ("agents", name), f"sees more tools than some providers take in one request: {limits}"


def _merged(files: list[PolicyFile], section: str) -> dict[str, Any]:
    merged, seen_in = {}, dict[str, PolicyFile]()
    for file in files:
        for name, spec in getattr(file.spec, section).items():
            if name in merged:
                raise Refused(file.describe((section, name), f"is also in {seen_in[name].name}"))
            merged[name], seen_in[name] = spec, file
    return merged


def _list_servers(
    actor: Actor,
    sources: dict[str, SourceSpec],
    carried: dict[str, list[Incoming]],
    servers: dict[str, upstreams.Stated],
) -> dict[str, upstreams.Listed]:
    """Those that are new, and those of which a file says something that the catalogue does not."""
    for server in servers.values():
        server.require_reachable(actor)
    stored = store.all_stored()
    new = {name: spec for name, server in servers.items() if (spec := server.completed(actor)) != stored.get(name)}
    doubted = {
        name: stored[name]
        for name in sources
        if name in stored and _is_news(name, sources[name], carried.get(name, []))
    }
    listed = upstreams.list_servers(doubted | new)
    for name in new:
        listing, place = listed[name].listing, ("sources", name, "mcp")
        if not listing.error or name in carried:
            continue
        if not listing.needs_sign_in:
            raise Invalid([(place, f"cannot list its tools: {listing.error}")])
        if sources[name].tools and not Tool.objects.filter(source__name=name).exists():
            raise Invalid(
                [(place, "lists its tools only after a sign-in; apply it without `tools` first, and sign in")]
            )
    return listed


def _is_news(name: str, spec: SourceSpec, carried: list[Incoming]) -> bool:
    rows = Tool.objects.filter(source__name=name).values_list("name", "meaning", "accepted_meaning")
    known = {tool: meanings for tool, *meanings in rows}
    unknown = (item.definition.meaning not in known.get(item.definition.name, ()) for item in carried)
    return any(unknown) or not spec.tools.keys() <= known.keys()


def _apply_source(
    actor: Actor, name: str, spec: SourceSpec, carried: list[Incoming] | None, listed: upstreams.Listed | None
) -> list[Problem]:
    if carried is None and not Source.objects.filter(name=name).exists():
        raise Invalid([(("sources", name), "has not been imported; give it `file`, `definitions` or `mcp`")])
    source = importing.ensure_source(actor, name, spec.team)
    source_changes.set_owner(actor, name, spec.ownership)
    source.refresh_from_db()
    tools = {tool.name: tool for tool in source.tools.all()}
    meanings = {item.definition.name: item.definition.meaning for item in carried or ()}
    if carried is not None:
        taken = [item for item in carried if _takes(tools.get(item.definition.name), item, spec)]
        # An export leaves out what was never accepted, so only a whole catalogue file can drop such a tool.
        gone = [
            tool.name
            for tool in tools.values()
            if tool.name not in meanings and tool.from_policy_file and (spec.file or tool.accepted_meaning)
        ]
        importing.store(actor, source, tools, taken, gone, from_policy_file=True)

    warnings: list[Problem] = []
    if listed and listed.listing.needs_sign_in:
        warnings.append((("sources", name), f"needs a sign-in, from its page or with `sources sign-in {name}`"))
    elif listed and listed.listing.error:
        warnings.append((("sources", name), f"its server is down: {listed.listing.error}"))
    elif listed:
        # Where the file carries a definition, that is what it reviews. The server's comes after, and may close it.
        offered = {item.definition.name: item for item in listed.incoming}
        uncarried = [item for tool_name, item in offered.items() if tool_name not in meanings]
        importing.store(actor, source, tools, uncarried, sorted(tools.keys() - offered.keys() - meanings.keys()))
    warnings += _state_tools(actor, name, spec, tools, meanings)
    if listed:
        syncing.take(actor, name, listed.listing, listed.incoming)
    return warnings


def _state_tools(
    actor: Actor, name: str, spec: SourceSpec, tools: dict[str, Tool], meanings: dict[str, str]
) -> list[Problem]:
    problems: list[Problem] = []
    warnings: list[Problem] = []
    decisions = []
    for tool_name, stated in spec.tools.items():
        place = "sources", name, "tools", tool_name
        if (tool := tools.get(tool_name)) is None:
            problems.append((place, f"{name} has no tool named {quote(tool_name)}"))
            continue
        usable = not tool.problem and not tool.removed
        # Without the definition, only the first statement is a review: a repeat must not accept what came since.
        accept = usable and (meanings.get(tool_name) == tool.meaning or not tool.spec)
        if stated.actions is None or (usable and not reviewing.is_stated(tool, stated)):
            problems += [((*place, *at), text) for at, text in reviewing.spec_problems(tool, stated)]
        decisions.append((tool, stated, accept))
        if not accept and tool.state != Tool.State.REVIEWED:
            warnings.append((place, f"stays closed: {_why_closed(tool)}"))
    if problems:
        raise Invalid(problems)
    reviewing.settle(actor, decisions)
    return warnings


def _why_closed(tool: Tool) -> str:
    if tool.removed:
        return "its source no longer offers it"
    return tool.problem or f"it has changed and this file does not carry the change; see `tools review {tool.source}`"


def _takes(tool: Tool | None, carried: Incoming, spec: SourceSpec) -> bool:
    """Whether a definition in the file replaces the current one.

    One that is already known is no news, and must not undo what a server or an import has since changed or removed.
    """
    if tool is None or carried.definition.meaning not in (tool.meaning, tool.accepted_meaning):
        return True
    if not tool.from_policy_file:
        return False
    return bool(spec.file) or (tool.removed and tool.name in spec.tools)
