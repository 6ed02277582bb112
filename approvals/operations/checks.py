"""What `check --deploy` says that production lacks."""

from collections.abc import Iterator
from typing import Any

from django.conf import settings
from django.core import checks

from toolcontrol import environment


def deployment(**_: Any) -> list[checks.CheckMessage]:
    return [checks.Warning(text, hint=hint, id=f"toolcontrol.W{number:03}") for number, text, hint in _missing()]


def _missing() -> Iterator[tuple[int, str, str]]:
    if not settings.BASE_URL.startswith("https://"):
        yield 1, "Keys, passwords and approval links travel in the clear.", "Set TOOLCONTROL_BASE_URL to an https URL."
    elif not settings.ALLAUTH_TRUSTED_PROXY_COUNT:
        yield 2, "Sign-in throttling counts everyone as the proxy.", "Set TOOLCONTROL_PROXY_COUNT, usually to 1."
    if not settings.EMAIL_URL:
        yield 3, "Mail goes to files, so no approver is told.", "Set TOOLCONTROL_EMAIL_URL."
    if not environment.text("EMAIL_FROM"):
        yield 4, "Mail comes from an address that servers will refuse.", "Set TOOLCONTROL_EMAIL_FROM."
    if "sqlite" in settings.DATABASES["default"]["ENGINE"]:
        yield 5, "SQLite serves one machine only.", "Set TOOLCONTROL_DATABASE_URL to PostgreSQL."
    if not settings.BROKER_URL:
        yield 6, "Background work runs inside the web processes.", "Set TOOLCONTROL_BROKER_URL, and run Celery."
    if not environment.text("SECRET_KEY"):
        yield 7, "The secret key is a file that other nodes do not have.", "Set TOOLCONTROL_SECRET_KEY on every node."
