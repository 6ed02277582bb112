"""Keys and personal links: random, shown once, and kept only as a hash."""

import hashlib
import secrets


def new_token() -> str:
    # Letters and digits only, so that mail programs and double clicks take all of it.
    return secrets.token_hex(24)


def token_digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
