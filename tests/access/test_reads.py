import ast
import inspect

import pytest

from approvals.access import scoped
from approvals.access.actors import Actor, Forbidden
from approvals.calls.holds import grants
from approvals.engine.fields import duration
from approvals.models import Grant, Person
from tests.access.source import DOORS
from tests.company import BIG_ORDER, CFO, DEPUTY, LEAD

# The only places where a door reads without an actor's scope.
UNSCOPED = {
    # Nobody is signed in yet, or the rows are the person's own.
    "views.accounts.adapters": {"Person"},
    "views.accounts.signing_in": {"Person"},
    "views.accounts.sso": {"Person"},
    "views.accounts.profile": {"Authenticator"},
    "views.accounts.second_factor": {"Authenticator"},
    "views.receipts": {"Submission"},
    # Whether someone may see a held call depends on whom policy asks, which `Review.may_see` works out.
    "views.approvals.approve": {"Hold", "policy"},
    "views.approvals.inbox": {"policy"},
    "views.approvals.rows": {"Call", "Hold", "policy"},
    # The calls of its own run that a held call was judged by.
    "views.approvals.evidence": {"Call"},
    # What a person's own agents can do, and the names of the tools that they called.
    "views.oauth.consent": {"policy"},
    "views.connections.pages": {"policy"},
    # The stop switches and the inbox's count, around every page.
    "views.frame": {"policy"},
    # The worker's heartbeat.
    "views.overview.attention": {"Pulse"},
    # For the use of limits by an agent that was found through `policy_for`.
    "views.agents.conditions": {"policy"},
}


def unscoped_reads(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and node.attr in ("objects", "_default_manager"):
            yield ast.unparse(node.value)
        elif isinstance(node, ast.Attribute) and ast.unparse(node) == "snapshot.current":
            yield "policy"
        elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith("_or_404"):
            rows = ast.unparse(node.args[0])
            if "(" not in rows:
                yield rows


def test_doors_start_their_queries_from_the_actor():
    found = {name.removeprefix("approvals."): set(unscoped_reads(tree)) for name, tree in DOORS.items()}
    assert {name: reads for name, reads in found.items() if reads} == UNSCOPED


@pytest.fixture
def granted(company):
    company.vote(company.sales.ask("reserve_stock", BIG_ORDER), grant_scope="tool", grant_length=duration("10m"))


def test_an_approver_sees_no_row_but_their_own_votes(granted):
    functions = inspect.getmembers(scoped, inspect.isfunction)
    queries = {
        name: query for name, query in functions if not name.startswith("_") and query.__module__ == scoped.__name__
    }

    def seen_by(actor):
        return {name for name, query in queries.items() if query(actor).exists()}

    empty = {"targets", "teams", "tokens", "connections", "own_calls", "sign_ins"}
    assert seen_by(Actor.signed_in(Person(email=CFO, level="auditor"))) == queries.keys() - empty
    assert seen_by(Actor.signed_in(Person.objects.get(email=LEAD))) == {"votes"}
    assert seen_by(Actor.signed_in(Person.objects.get(email=DEPUTY))) == set()
    assert seen_by(Actor.agent("sales-assistant")) == set()


def test_a_grant_is_ended_only_by_an_admin_or_someone_who_could_decide_its_call(granted):
    for actor in (Actor.signed_in(Person(email="auditor@example.com", level="auditor")), Actor.agent(LEAD)):
        with pytest.raises(Forbidden):
            grants.end_grant(actor, Grant.objects.get())
    assert grants.running().exists()
    grants.end_grant(Actor.person(DEPUTY), Grant.objects.get())
    assert not grants.running().exists()
