"""Takes steps that were worked out earlier: those back to an old version, or those that a second person approved."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime

from approvals import changes
from approvals.access.actors import Actor, Right
from approvals.catalogue import importing, reviewing
from approvals.engine.entries import Step
from approvals.engine.specs import AgentSpec, GroupSpec, RoleSpec, SettingsSpec, TeamSpec
from approvals.engine.teams import Ownership
from approvals.errors import Refused, describe_problem
from approvals.formats import codec
from approvals.formats.codec import JsonObject
from approvals.formats.definitions import read_definition
from approvals.models import Source, Tool
from approvals.policy import absences, editing, people, sources, teams
from approvals.upstreams import store
from approvals.upstreams.spec import UpstreamSpec


def write(actor: Actor, steps: list[Step], carried: JsonObject) -> list[str]:
    """Through the same commands as any other change. Returns warnings."""
    actor.require_somewhere(Right.ADMINISTER)
    kept: dict[str, dict[str, JsonObject]] = defaultdict(dict)
    gone = defaultdict(list)
    for step in steps:
        if step.after is None:
            gone[step.kind].append(step.name)
        else:
            kept[step.kind][step.name] = step.after
    with changes.policy_change():
        if kept["settings"] or gone["settings"]:
            teams.set_settings(actor, SettingsSpec.model_validate(kept["settings"].get("")))
        teams.save(actor, {name: TeamSpec.model_validate(spec) for name, spec in kept["team"].items()})
        for name, stated in kept["source"].items():
            importing.ensure_source(actor, name, stated.get("team"))
            sources.set_owner(actor, name, Ownership(**stated))
        for name in kept["server"]:
            store.save(actor, Source.objects.get(name=name), UpstreamSpec.read(carried["servers"][name]))
        _import_tools(actor, carried.get("tools", {}))
        closed = dict.fromkeys(gone["tool"], {"meaning": "", "settings": {}})  # noqa: RUF024
        _review_tools(actor, kept["tool"] | closed, carried.get("tools", {}))
        warnings = editing.save(
            actor,
            groups={name: GroupSpec.model_validate(spec) for name, spec in kept["group"].items()},
            roles={name: RoleSpec.model_validate(spec) for name, spec in kept["role"].items()},
            agents={name: AgentSpec.model_validate(spec) for name, spec in kept["agent"].items()},
            from_history=True,
        )
        for name in gone["agent"]:
            editing.archive_agent(actor, name)
        for name in gone["role"]:
            editing.delete_role(actor, name)
        for name in gone["group"]:
            editing.delete_group(actor, name, along_with=gone["group"])
        for name in gone["team"]:
            teams.delete(actor, name)
    return [describe_problem(place, text) for place, text in warnings]


def write_person(actor: Actor, email: str, wanted: JsonObject) -> None:
    """Each command checks the actor for itself, since anyone may name their own deputy."""
    match wanted:
        case {"level": level}:
            people.set_level(actor, email, level)
        case {"active": True}:
            people.reactivate(actor, email)
        case {"second_factor": False}:
            people.remove_second_factor(actor, email)
        case {"deputy": deputy, "away_until": until}:
            absences.set_away(actor, email, datetime.fromisoformat(until), deputy)
        case _:
            raise ValueError(f"No command makes {wanted}.")


def _import_tools(actor: Actor, carried: Mapping[str, JsonObject]) -> None:
    """A tool whose definition has changed again since is left as it is, and so stays closed."""
    batches = defaultdict(list)
    for full_name, tool in carried.items():
        source, _slash, name = full_name.partition("/")
        if tool["definition"]:
            batches[source, tool["from_policy_file"]].append((name, tool))
    for (source, from_policy_file), batch in batches.items():
        row = importing.ensure_source(actor, source)
        rows = {tool.name: tool for tool in row.tools.all()}
        fresh = [
            (name, tool) for name, tool in batch if tool["replaces"] == (rows[name].meaning if name in rows else "")
        ]
        incoming = [importing.Incoming(read_definition(codec.loads(tool["definition"]))) for _name, tool in fresh]
        removed = [name for name, tool in fresh if tool["removed"]]
        importing.store(actor, row, rows, incoming, removed, from_policy_file=from_policy_file)


def _review_tools(actor: Actor, wanted: Mapping[str, JsonObject], carried: Mapping[str, JsonObject]) -> None:
    rows = Tool.objects.filter(source__name__in={name.partition("/")[0] for name in wanted}).select_related("source")
    tools = {str(tool): tool for tool in rows}
    reviews = []
    for name, entry in wanted.items():
        if (tool := tools.get(name)) is None:
            raise Refused(f"The tool {name} no longer exists.")
        known = {tool.meaning: tool.definition, tool.accepted_meaning: tool.accepted_definition, "": ""}
        meaning = entry["meaning"]
        definition = known[meaning] if meaning in known else carried[name]["accepted_definition"]
        reviews.append((tool, entry["settings"], meaning, definition))
    reviewing.put_back(actor, reviews)
