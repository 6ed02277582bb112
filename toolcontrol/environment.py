"""Turns the TOOLCONTROL_* variables into Django's settings, refusing those that make no sense."""

import os
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured


def text(name: str, default: str = "") -> str:
    return os.environ.get(f"TOOLCONTROL_{name}", "").strip() or default


def number(name: str, default: int) -> int:
    value = text(name, str(default))
    if not (value.isascii() and value.isdigit()):
        raise ImproperlyConfigured(f"TOOLCONTROL_{name} must be a whole number, not {value!r}.")
    return int(value)


def flag(name: str) -> bool:
    value = text(name, "false").lower()
    if value not in ("true", "false", "1", "0"):
        raise ImproperlyConfigured(f"TOOLCONTROL_{name} must be true or false, not {value!r}.")
    return value in ("true", "1")


def url(name: str, *schemes: str) -> str:
    value = text(name)
    try:
        parts = urlsplit(value)
        valid = not value or (parts.scheme in schemes and parts.port != 0)
    except ValueError:
        valid = False
    if not valid:
        # The value is left out because it may hold a password.
        raise ImproperlyConfigured(f"TOOLCONTROL_{name} must be a URL that starts with {':// or '.join(schemes)}://.")
    return value


def database(data_folder: Path) -> dict[str, Any]:
    address = url("DATABASE_URL", "postgres", "postgresql", "sqlite")
    config: dict[str, Any] = environ.Env.db_url_config(address) if address else {"NAME": data_folder / "db.sqlite3"}
    options = config.setdefault("OPTIONS", {})
    if address.startswith("postgres"):
        # Bounded waits, so that an outage becomes a 503 and not a pile of stuck threads.
        for name, limit in {"connect_timeout": 5, "tcp_user_timeout": 15000, "options": "-c lock_timeout=20s"}.items():
            options.setdefault(name, limit)
        options["pool"] = {"min_size": 1, "max_size": number("DATABASE_POOL", 10), "timeout": 10}
        return config | {"CONN_HEALTH_CHECKS": True}
    # FULL makes a commit survive a power cut, which "recorded first" needs.
    options |= {"transaction_mode": "IMMEDIATE", "timeout": 20, "init_command": "PRAGMA synchronous=FULL"}
    return config | {"ENGINE": "django.db.backends.sqlite3"}
