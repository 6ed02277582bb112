"""The `toolcontrol` command, which is also what manage.py runs."""

import os
import sys

from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line

from toolcontrol import folders


def main() -> None:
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
