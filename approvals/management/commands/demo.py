import shlex
import sys
from typing import Any

from django.conf import settings

from approvals.errors import Refused
from approvals.management.commands import serve
from approvals.models import Agent
from approvals.policy import applying, files, keys
from approvals.sample import FOLDER

AGENT = "sales-assistant"


class Command(serve.Command):
    help = "Serve a sample company from a data folder of its own."

    def run(self, **options: Any) -> None:
        if not settings.DEMO:
            raise Refused("Start the demo with `toolcontrol demo` or `python manage.py demo`.")
        if not Agent.objects.exists():
            applying.apply("demo", [files.read_path(FOLDER / "policy.yaml")])
        super().run(**options)

    def welcome(self) -> None:
        super().welcome()
        key = keys.create_key("demo", AGENT)
        program = f"{sys.executable} {sys.argv[0]}" if sys.argv[0].endswith(".py") else sys.argv[0]
        self.stdout.write(f"""
The sales assistant's key: {key}

Reserve 300 units. The call waits until someone approves it, through the link that will appear here:

  curl {settings.BASE_URL}/api/v1/decisions -H 'Authorization: Bearer {key}' \\
    -d '{{"tool": "erp__reserve_stock", "arguments": {{"sku": "A-17", "units": 300}}, "wait": 300}}'

See what was recorded:

  TOOLCONTROL_DATA_DIR={shlex.quote(str(settings.DATA_DIR))} {program} audit export
""")
