"""Turns the TOOLCONTROL_* variables into Django's settings, refusing those that make no sense."""

import os
import re
import ssl
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured
from psycopg import IsolationLevel, ProgrammingError
from psycopg.conninfo import conninfo_to_dict

# What comes before the hosts, the hosts, and the rest.
_POSTGRESQL_URL = re.compile(r"(postgres(?:ql)?://(?:[^/?]*@)?)([^/?]*)(.*)", re.IGNORECASE)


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


def names(name: str) -> list[str]:
    """Separated by commas, since they can hold spaces."""
    return [each.strip() for each in text(name).split(",") if each.strip()]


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


def ca_file(name: str) -> str | None:
    if not (path := text(name)):
        return None
    try:
        ssl.create_default_context(cafile=path)
    except OSError as error:
        cause = "it holds none" if isinstance(error, ssl.SSLError) else error.strerror
        raise ImproperlyConfigured(f"TOOLCONTROL_{name} must be a file of PEM certificates: {cause}.") from None
    return path


def broker_tls(address: str, authority: str | None) -> tuple[str, dict[str, Any] | None]:
    """Celery's `broker_url` and `broker_use_ssl`. Left alone, it checks no host name, and for Redis nothing at all."""
    parts = urlsplit(address)
    if parts.scheme == "amqps":
        return address, {"cert_reqs": ssl.CERT_REQUIRED, "server_hostname": parts.hostname, "ca_certs": authority}
    if parts.scheme == "rediss":
        # In the URL, since any ssl_ option there replaces all of `broker_use_ssl`.
        checks = {"ssl_cert_reqs": "required", "ssl_check_hostname": "true"}
        trust = {"ssl_ca_certs": authority} if authority else {}
        return parts._replace(query=urlencode(checks | trust | dict(parse_qsl(parts.query)))).geturl(), None
    return address, None


def database(data_folder: Path) -> dict[str, Any]:
    if found := _POSTGRESQL_URL.fullmatch(text("DATABASE_URL")):
        return _postgresql(*found.groups())
    address = url("DATABASE_URL", "postgres", "postgresql", "sqlite")
    config: dict[str, Any] = environ.Env.db_url_config(address) if address else {"NAME": data_folder / "db.sqlite3"}
    # FULL makes a commit survive a power cut, which "recorded first" needs.
    options = {"transaction_mode": "IMMEDIATE", "timeout": 20, "init_command": "PRAGMA synchronous=FULL"}
    return config | {"ENGINE": "toolcontrol.backends.sqlite", "OPTIONS": config.get("OPTIONS", {}) | options}


def _postgresql(before: str, hosts: str, after: str) -> dict[str, Any]:
    try:
        config: dict[str, Any] = environ.Env.db_url_config(before + after)
        # libpq reads the hosts, since there can be several, each with its own port or none.
        servers = conninfo_to_dict(f"postgresql://{hosts}")
        valid = re.fullmatch("[0-9,]*", str(servers.get("port", "")))
    except (ValueError, ProgrammingError):
        valid = None
    if not valid:
        raise ImproperlyConfigured(
            "TOOLCONTROL_DATABASE_URL must be like postgresql://user:password@host:5432/name, "
            "with the password percent-encoded and commas between several hosts."
        )
    config |= {name.upper(): value for name, value in servers.items()}
    # Bounded waits, so that an outage becomes a 503 and not a pile of stuck threads.
    options = {"connect_timeout": 5, "tcp_user_timeout": 15000} | config.get("OPTIONS", {})
    if "," in (config["HOST"] or options.get("host", "")):
        # The first that answers may be a standby.
        options.setdefault("target_session_attrs", "read-write")
    # A serving process keeps one more for its shared commits.
    options["pool"] = {
        "min_size": 1,
        "max_size": number("DATABASE_POOL", 10) + 1,
        "timeout": 10,
        "reconnect_timeout": 5,
    }
    # Whatever the server's default: a statement must see all that the lock before it waited for.
    options["isolation_level"] = IsolationLevel.READ_COMMITTED
    return config | {"ENGINE": "toolcontrol.backends.postgresql", "OPTIONS": options, "CONN_HEALTH_CHECKS": True}
