"""Turns the TOOLCONTROL_* variables into Django's settings, refusing those that make no sense."""

import os
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured
from psycopg import IsolationLevel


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


def choice(name: str, *options: str) -> str:
    """The first option is the default."""
    value = text(name, options[0]).lower()
    if value not in options:
        raise ImproperlyConfigured(f"TOOLCONTROL_{name} must be one of {', '.join(options)}, not {value!r}.")
    return value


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


def oidc() -> dict[str, str]:
    """Empty unless single sign-on is set up."""
    found = {
        "issuer": url("OIDC_ISSUER", "https", "http").rstrip("/"),
        "client_id": text("OIDC_CLIENT_ID"),
        "client_secret": text("OIDC_CLIENT_SECRET"),
    }
    if not any(found.values()):
        return {}
    if missing := [f"TOOLCONTROL_OIDC_{name.upper()}" for name, value in found.items() if not value]:
        raise ImproperlyConfigured(f"Single sign-on also needs {' and '.join(missing)}.")
    issuer = urlsplit(found["issuer"])
    # TLS is what proves that an identity came from the provider.
    if issuer.scheme == "http" and issuer.hostname not in ("127.0.0.1", "localhost", "::1"):
        raise ImproperlyConfigured("TOOLCONTROL_OIDC_ISSUER must start with https://, unless it is on this machine.")
    return found | {"name": text("OIDC_NAME", "SSO")}


def database(data_folder: Path) -> dict[str, Any]:
    address = url("DATABASE_URL", "postgres", "postgresql", "sqlite")
    config: dict[str, Any] = environ.Env.db_url_config(address) if address else {"NAME": data_folder / "db.sqlite3"}
    options = config.setdefault("OPTIONS", {})
    if address.startswith("postgres"):
        # Bounded waits, so that an outage becomes a 503 and not a pile of stuck threads.
        for name, limit in {"connect_timeout": 5, "tcp_user_timeout": 15000, "options": "-c lock_timeout=20s"}.items():
            options.setdefault(name, limit)
        options["pool"] = {
            "min_size": 1,
            "max_size": number("DATABASE_POOL", 10),
            "timeout": 10,
            "reconnect_timeout": 5,
        }
        # Whatever the server's default: a statement must see all that the lock before it waited for.
        options["isolation_level"] = IsolationLevel.READ_COMMITTED
        return config | {"CONN_HEALTH_CHECKS": True}
    # FULL makes a commit survive a power cut, which "recorded first" needs.
    options |= {"transaction_mode": "IMMEDIATE", "timeout": 20, "init_command": "PRAGMA synchronous=FULL"}
    return config | {"ENGINE": "django.db.backends.sqlite3"}
