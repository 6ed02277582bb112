"""Where the server is, and the key to show it."""

import os
import re

from toolcontrol_client.logins import Login


class Server:
    def __init__(self, url: str | None, key: str | None, variable: str = "TOOLCONTROL_KEY") -> None:
        """Each defaults to its environment variable. Raises ValueError."""
        self.url = server_url(url)
        self.key = _setting(key, variable)
        if not re.fullmatch(r"[!-~]+", self.key):
            raise ValueError("The key holds characters that no key has.")

    @property
    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.key}", "Content-Type": "application/json"}


def server_url(given: str | None) -> str:
    url = _setting(given, "TOOLCONTROL_URL").rstrip("/")
    if not re.fullmatch(r"https?://[^\s/?#@]+[^\s?#]*", url):
        raise ValueError("The server's URL must look like https://toolcontrol.example.com.")
    return url


def login_for(url: str | None, key_file: str | None, profile: str | None) -> Login | None:
    """The sign-in that a command uses. None if it was given a key."""
    has_key = key_file is not None or bool(os.environ.get("TOOLCONTROL_KEY", "").strip())
    return None if has_key and profile is None else Login(server_url(url), profile)


def read_key(path: str | None) -> str | None:
    if path is None:
        return None
    with open(os.path.expanduser(path), encoding="utf-8") as file:
        return file.read().removeprefix("\ufeff")


def _setting(given: str | None, variable: str) -> str:
    # An empty value that was given must not fall back to another agent's key.
    value = os.environ.get(variable, "") if given is None else given
    if value.strip():
        return value.strip()
    raise ValueError(f"{variable} is not set, and no value was given for it.")
