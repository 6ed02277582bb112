"""No two teams, agents, roles or groups get names that a person would take for the same."""

import unicodedata
from collections.abc import Iterable

from django.utils.translation import gettext as _

from approvals.models import Agent, Group, Role, Team


def clashes(model: type[Team | Agent | Group | Role], names: Iterable[str]) -> list[tuple[str, str]]:
    """Each new name that differs from another only by case, and why it is refused. Stored names always pass."""
    stored = set(model.objects.values_list("name", flat=True))
    taken = {_folded(name): name for name in sorted(stored)}
    found = []
    for name in names:
        if name not in stored and (other := taken.setdefault(_folded(name), name)) != name:
            text = _("%(name)s is too like %(other)s: names must differ by more than case.")
            found.append((name, text % {"name": name, "other": other}))
    return found


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()
