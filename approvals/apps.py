from django.apps import AppConfig
from django.core import checks

from approvals.operations.checks import deployment


class ApprovalsConfig(AppConfig):
    name = "approvals"
    verbose_name = "Toolcontrol"

    def ready(self) -> None:
        checks.register(deployment, deploy=True)
