"""The `toolcontrol` command, which is also what manage.py runs."""

import os
import sys

from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line

from toolcontrol import __version__, folders

# Django's own list would bury these among commands for developers.
_USAGE = """Usage: toolcontrol COMMAND [--help]

  serve     Serve the pages, the API and the MCP gateway
  demo      Serve a sample company
  policy    Apply, export, replay or restore policy
  tools     Import, review and list tools
  sources   Connect MCP servers
  agents    List, pause and resume agents
  keys      Create, list and revoke agents' keys
  tokens    Create, list and revoke tokens for the admin API
  people    List, invite and recover people
  audit     Export or verify the audit trail
  data      Back up, restore, move or re-encrypt what is stored
  migrate   Bring a PostgreSQL database up to date
  check     With --deploy, say what production lacks"""


def main() -> None:
    match sys.argv[1:]:
        case [] | ["help" | "--help" | "-h"]:
            print(_USAGE)
        case ["version" | "--version"]:
            print(__version__)
        case _:
            _run_command()


def _run_command() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "toolcontrol.settings")
    if sys.argv[1:2] == ["demo"]:
        _isolate_demo()
    try:
        import toolcontrol.settings  # noqa: F401  (Django would defer this error and bury it in a traceback)
    except ImproperlyConfigured as error:
        sys.exit(f"Error: {error}")
    execute_from_command_line()


def _isolate_demo() -> None:
    """Sample data must never reach a real database or queue."""
    os.environ["TOOLCONTROL_DATA_DIR"] = str(folders.data_folder() / "demo")
    os.environ["TOOLCONTROL_DEMO"] = "true"
    os.environ.pop("TOOLCONTROL_DATABASE_URL", None)
    os.environ.pop("TOOLCONTROL_BROKER_URL", None)
