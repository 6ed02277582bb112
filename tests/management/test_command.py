import re

import pytest

import toolcontrol


def test_the_command_lists_what_an_operator_uses_and_knows_its_version(installation):
    listed = set(re.findall(r"^  (\w+)", installation.run().stdout, re.MULTILINE))
    django_says = installation.run("help", "--commands").stdout.split()
    assert {"serve", "policy", "migrate"} <= listed <= set(django_says)
    assert installation.run("--version").stdout == f"{toolcontrol.__version__}\n"


@pytest.mark.parametrize("command", [["createsuperuser"], ["changepassword", "admin@example.com"]])
def test_djangos_commands_that_would_change_a_person_off_the_record_point_elsewhere(installation, command):
    refused = installation.run(*command, check=False)
    assert (refused.returncode, "`people " in refused.stderr) == (1, True)
