from django.core.management import call_command

from toolcontrol.celery import periodic


@periodic("approvals.clear_sessions", 3600)
def clear_sessions() -> None:
    call_command("clearsessions")
