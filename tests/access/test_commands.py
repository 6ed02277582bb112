"""Every function below the doors that takes an actor is found and tried, so a new command cannot skip its check."""

import ast
import inspect
import re
from contextlib import AbstractContextManager
from importlib import import_module

import pytest

from approvals.access.actors import SYSTEM, Actor, Forbidden, Right
from approvals.models import Person
from approvals.policy import files, holders, people
from tests.access.source import BELOW_DOORS, DOORS
from tests.actors import ADMIN

AUDITOR = Actor.signed_in(Person(email="auditor@example.com", level="auditor"))
NO_RIGHTS = {
    "approver": Actor.signed_in(Person(email="approver@example.com", level="approver")),
    "deactivated admin": Actor.signed_in(Person(email="gone@example.com", level="admin", is_active=False)),
    "link": Actor.person(ADMIN.name),
    "agent": Actor.agent("bot"),
}
# An auditor may call these.
READS = {"checking.status", "checking.check", "checking.request_check", "exporting.export", "exporting.export_yaml"}
READS |= {"reading.policy_for", "reading.visible_part", "reading.own_tools", "versions.as_seen_by", "sources.users"}
READS |= {"history.retirement", "advice.top_findings", "store.statuses", "feed.page", "change_requests.preview"}
# The system may call these too.
SYNCS = {"syncing.sync", "syncing.sync_all", "syncing.take", "importing.store"}
# An admin may not call these.
ON_THE_SERVER = {"backups.back_up", "restoring.restore", "voiding.void", "copying.transfer", "rekeying.rekey"}
ON_THE_SERVER |= {"checking.reseal", "people.recover", "files.read_path", "change_requests.close_all"}
# These act on the actor's own account, or depend on the row. Each has a test of its own.
PERSONAL = {"people.set_profile", "people.set_password", "grants.end_grant", "grants.may_end"}
PERSONAL |= {f"connections.{name}" for name in ("open_agents", "personal_sources", "connect", "revoke")}
PERSONAL |= {"sign_ins.finish", "change_requests.withdraw", "writing.write_person"}
PERSONAL |= {"access_review.confirm", "access_review.may_confirm", "second_person.may_decide"}
# These give no rows to an actor who may see none.
QUERIES = ("scoped.", "roster.", "change_requests.visible", "change_requests.awaiting", "access_review.agents_for")
# Parts of commands, which take an actor only to record it. No door may call one.
STEPS = {"changes.record", "editing.add_people", "person_changes.changing", "announcing.settled"}
STEPS |= {"grants.give_if_agreed", "voting.settle_if_agreed", "connections.end", "store.forget_sign_ins"}
STEPS |= {"changes.record_all", "editing.store", "tokens.end_unsponsored"}
STEPS |= {f"second_person.{name}" for name in ("record", "applies_to", "is_needed", "require_for_person")}
STEPS |= {f"holding.{name}" for name in ("approve", "reject", "claim", "close", "move")}
# These change something on the strength of a link or the identity provider, or for another command.
WITHOUT_ACTOR = {"people.set_up", "people.accept_invitation", "people.arrive_by_sso", "provided.follow_groups"}
# The worker does this unasked.
WITHOUT_ACTOR |= {"clock_steps.follow", "absences.end_due"}


def public_functions():
    for module, tree in BELOW_DOORS.items():
        for node in tree.body:
            if isinstance(node, ast.FunctionDef) and not node.name.startswith("_"):
                takes_actor = "actor" in [argument.arg for argument in (*node.args.posonlyargs, *node.args.args)]
                yield f"{module.rpartition('.')[2]}.{node.name}", module, node, takes_actor


def commands():
    return {
        name: getattr(import_module(module), node.name)
        for name, module, node, takes_actor in public_functions()
        if takes_actor and "actor: Actor" in ast.unparse(node.args)
        if name not in PERSONAL | STEPS and not name.startswith(QUERIES)
    }


def refuses(command, actor):
    """With no database and None for every other argument, so only a check that comes first passes."""
    parameters = inspect.signature(command).parameters.values()
    arguments = {each.name: None for each in parameters if each.default is each.empty} | {"actor": actor}
    try:
        if isinstance(result := command(**arguments), AbstractContextManager):
            result.__enter__()
    except Exception as error:
        return isinstance(error, Forbidden)
    return False


def open_to(actor):
    return {name for name, command in commands().items() if not refuses(command, actor)}


@pytest.mark.parametrize("who", NO_RIGHTS)
def test_no_command_is_open_to_an_actor_without_rights(who):
    assert len(commands()) > 50
    assert open_to(NO_RIGHTS[who]) == set()


def test_an_auditor_only_reads():
    assert open_to(AUDITOR) == READS


def test_the_system_only_reads_and_syncs():
    assert open_to(SYSTEM) == READS | SYNCS


def test_an_admin_may_do_all_but_what_needs_the_server():
    assert commands().keys() - open_to(ADMIN) == ON_THE_SERVER


def test_a_holder_is_changed_only_by_an_admin():
    assert refuses(holders.Holder("agent", "bot", None).change, AUDITOR)


def test_whatever_changes_policy_or_people_takes_an_actor():
    changing = re.compile(r"with (changes\.(policy_change|exclusively)|changing)\(")
    found = {
        name
        for name, _, node, takes_actor in public_functions()
        if not takes_actor and changing.search(ast.unparse(node))
    }
    assert found - WITHOUT_ACTOR == set()


def test_no_door_calls_a_step():
    for module, tree in DOORS.items():
        used = {ast.unparse(node) for node in ast.walk(tree) if isinstance(node, ast.Attribute)}
        for node in ast.walk(tree):
            if isinstance(node, ast.ImportFrom):
                used |= {f"{node.module.rpartition('.')[2]}.{alias.name}" for alias in node.names}
        assert used & STEPS == set(), module


def test_only_the_command_line_may_name_a_command_or_a_file(tmp_path):
    assert Actor.command_line("root").may(Right.CONFIGURE_COMMANDS)
    (tmp_path / "policy.yaml").write_text("agents: {bot: }")
    with pytest.raises(Forbidden):
        files.read_path(ADMIN, tmp_path / "policy.yaml")


def test_the_trail_names_each_kind_of_actor():
    actors = ADMIN, Actor.command_line("root"), Actor.command_line(""), SYSTEM, Actor.agent("bot")
    assert [actor.name for actor in actors] == ["admin@example.com", "command:root", "command", "system", "agent:bot"]


def test_people_change_only_their_own_account(db):
    for email in (AUDITOR.name, ADMIN.name):
        Person.objects.create(email=email)
    people.set_profile(AUDITOR, "Audrey", "", "")
    with people.changing_second_factor(AUDITOR, AUDITOR.name):
        pass
    with pytest.raises(Forbidden), people.changing_second_factor(AUDITOR, ADMIN.name):
        pass
    rows = Person.objects.order_by("email").values_list("name", "sign_in_version")
    assert list(rows) == [("", 0), ("Audrey", 1)]
