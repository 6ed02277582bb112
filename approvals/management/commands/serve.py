import os
import socket
from argparse import ArgumentParser, ArgumentTypeError
from typing import Any

from django.conf import settings
from django.db import connection

from approvals.errors import Refused
from approvals.management import base
from approvals.policy import people
from toolcontrol import environment, server


class Command(base.Command):
    help = "Serve the pages and the API. With no broker set, also run the Celery worker and its schedule."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="Default: 127.0.0.1, this machine only.")
        parser.add_argument("--port", type=_between(0, 65535), default=8000)
        parser.add_argument("--workers", type=_between(1, 256), default=1, help="How many processes serve.")

    def run(self, **options: Any) -> None:
        host, port = options["host"], options["port"]
        try:
            listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
        except OSError as error:
            raise Refused(
                f"Cannot listen on {host}, port {port}: {error.strerror}. Choose another with --port."
            ) from None
        if not environment.text("BASE_URL"):
            shown = "127.0.0.1" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
            # In the environment too, which is where other serving processes get their settings.
            settings.BASE_URL = os.environ["TOOLCONTROL_BASE_URL"] = f"http://{shown}:{listener.getsockname()[1]}"
            settings.ALLOWED_HOSTS.append(shown)
        self.welcome()
        self.stdout.flush()
        connection.close()
        server.run(listener, options["workers"])

    def welcome(self) -> None:
        self.say(f"Toolcontrol is at {settings.BASE_URL}")
        if link := people.setup_link():
            self.say(f"There is no admin yet. Create the first one, within 24 hours, at {link}")
        self.tell(f"Its data folder is {settings.DATA_DIR}")
        if not settings.EMAIL_URL:
            self.tell(f"No mail server is set (TOOLCONTROL_EMAIL_URL), so mail goes to files in {settings.MAIL_DIR}")
        if settings.BROKER_URL:
            self.tell("A broker is set: run `celery -A toolcontrol worker` and `celery -A toolcontrol beat` as well.")


def _between(low: int, high: int) -> Any:
    def number(text: str) -> int:
        if not low <= int(text) <= high:
            raise ArgumentTypeError(f"must be from {low} to {high}")
        return int(text)

    return number
