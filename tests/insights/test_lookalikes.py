import pytest

from approvals.catalogue.suggest import suggest
from approvals.formats import codec
from approvals.formats.definitions import read_definitions
from approvals.insights.lookalikes import Candidate, find_lookalikes
from tests import needs


def tool(name, description="", *, source="erp", does="read"):
    return source, name, description, frozenset({does})


def found(*tools):
    return find_lookalikes([Candidate(number, *fields) for number, fields in enumerate(tools)])


def kinds(*tools):
    return [finding.kind for finding in found(*tools)]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("notification-send-user", "notification-send-channel"),
        ("get_user", "get_users"),
        ("delete_flag", "flag_remove"),
        ("erp_list_orders", "list_orders"),
        ("send_mail", "send_email"),
    ],
)
def test_names_that_are_easy_to_mix_up_are_a_finding(first, second):
    assert kinds(tool(first), tool(second)) == ["name"]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("get_issue", "create_issue"),
        ("get_config", "set_config"),
        ("list_users", "list_groups"),
        ("get_issue_labels", "get_issue_comments"),
        ("celsius_to_kelvin", "kelvin_to_celsius"),
    ],
)
def test_names_that_follow_a_pattern_are_not(first, second):
    assert kinds(tool(first), tool(second)) == []


def test_one_name_on_two_sources_is_reported_once():
    (finding,) = found(tool("read_file", "Reads a file."), tool("readFile", "Reads a file.", source="disk"))
    assert (finding.kind, finding.score, finding.actions_differ) == ("same_name", 1, False)


def test_shared_wording_counts_under_one_verb_and_a_copied_description_under_any():
    wording = "{} a record in the current workspace, given its identifier and the name of the table that holds it."
    assert kinds(tool("get_row", wording.format("Get")), tool("fetch_entry", wording.format("Gets"))) == ["description"]
    assert kinds(tool("get_row", wording.format("Get")), tool("set_row", wording.format("Set"))) == []
    assert kinds(tool("get_row", wording.format("Get")), tool("set_row", wording.format("Get"))) == ["description"]


def test_tools_whose_actions_differ_come_first():
    findings = found(tool("a"), tool("a", source="crm"), tool("sync_order"), tool("sync_orders", does="delete"))
    assert [(finding.kind, finding.actions_differ) for finding in findings] == [("name", True), ("same_name", False)]


def test_many_tools_that_are_all_alike_are_a_chain_and_not_every_pair():
    assert len(found(*(tool("search", source=f"s{number}") for number in range(30)))) == 29


def test_the_list_for_each_real_catalogue_is_short():
    paths = list(needs.catalogues().glob("*.json"))
    assert paths
    for path in paths:
        tools = [
            (path.stem, one.name, one.description, frozenset(suggest(one).actions) - {"by"})
            for one in read_definitions(codec.loads(path.read_bytes()))
        ]
        assert len(found(*tools)) <= 5 + len(tools) // 30, path.name
