"""Where the project's files and its data are, in a checkout and once installed."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
IN_CHECKOUT = (PACKAGE.parent / "manage.py").is_file() and not (PACKAGE / "templates").is_dir()
# The wheel carries templates/ and static/ inside the package.
ASSETS = PACKAGE.parent if IN_CHECKOUT else PACKAGE


def data_folder() -> Path:
    if chosen := os.environ.get("TOOLCONTROL_DATA_DIR"):
        return Path(chosen).expanduser().resolve()
    if IN_CHECKOUT:
        return ASSETS / "data"
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "toolcontrol"


def secret_key(folder: Path) -> str:
    path = folder / "secret-key"
    if not path.exists():
        # Linking a finished, owner-only file: of several processes starting at once, all read the same key.
        with tempfile.NamedTemporaryFile("w", dir=folder) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(48))
            draft.flush()
            os.link(draft.name, path)
    return path.read_text().strip()
