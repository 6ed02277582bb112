from django.apps import AppConfig
from django.core import checks

from approvals.operations.checks import deployment


class ApprovalsConfig(AppConfig):
    name = "approvals"
    verbose_name = "Toolcontrol"

    def ready(self) -> None:
        from approvals import changes
        from approvals.calls import run_upkeep
        from approvals.calls.holds import grants
        from approvals.policy import connections, versions

        checks.register(deployment, deploy=True)
        changes.wrappers.append(versions.versioned)
        changes.follow_ups.append(grants.end_void)
        changes.follow_ups.append(connections.end_void)
        changes.follow_ups.append(run_upkeep.forget_unread_lookups)
