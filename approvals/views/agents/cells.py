"""The rows and cells of the permission grid."""

from dataclasses import dataclass
from functools import cached_property

from django.utils.text import get_text_list
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from approvals import labels
from approvals.engine import visibility
from approvals.engine.actions import ACTIONS, EFFECTS
from approvals.engine.policy import Access, Setting
from approvals.engine.tools import Tool
from approvals.formats.text import shorten
from approvals.views.agents.holders import Holder

_DOES = {
    "read": gettext_lazy("reads"),
    "write": gettext_lazy("writes"),
    "send": gettext_lazy("sends"),
    "delete": gettext_lazy("deletes"),
}


@dataclass
class Cell:
    action: str
    # None for an action that the tool does not have.
    setting: Setting | None
    # Whether it is stated in this very cell.
    own: bool
    # For a cell that `never` locks: the effect that would hold without it.
    beneath: str = "deny"

    @property
    def label(self) -> str:
        return str(labels.ACTIONS[self.action])

    @property
    def state(self) -> str:
        """What a change to this cell must find still true."""
        return f"{self.setting.effect}{'' if self.own else '-inherited'}" if self.setting else ""

    @property
    def locked(self) -> bool:
        return self.setting is not None and self.setting.origin.kind in ("never", "share")

    @property
    def choices(self) -> list[tuple[str, str]]:
        return [(effect, str(labels.EFFECTS[effect])) for effect in EFFECTS]

    @property
    def origin(self) -> str:
        kind, holder = (self.setting.origin.kind, self.setting.origin.holder) if self.setting else ("", "")
        if kind == "role":
            return _("role %(role)s") % {"role": holder}
        if kind == "agent":
            return _("set here") if self.own else _("from the source")
        if kind == "share":
            return _("not shared")
        if kind == "never" and self.beneath != "deny":
            return _("never (else %(effect)s)") % {"effect": labels.EFFECTS[self.beneath]}
        return _("never") if kind == "never" else _("by default")


@dataclass
class Row:
    """A tool, or with no tool, its whole source."""

    holder: Holder
    source: str
    tool: Tool | None = None

    @property
    def name(self) -> str:
        return self.tool.name if self.tool else ""

    @property
    def key(self) -> str:
        return f"{self.source}_{self.tool.id if self.tool else 0}"

    @cached_property
    def access(self) -> Access:
        return self.holder.agent.access(self.source, self.name)

    @cached_property
    def cells(self) -> list[Cell]:
        present = self.tool.actions.flat if self.tool else ACTIONS
        return [self.cell(action) if action in present else Cell(action, None, False) for action in ACTIONS]

    def cell(self, action: str) -> Cell:
        setting = self.access.settings[action]
        if setting.origin.kind == "never":
            beneath = self.holder.without_never.access(self.source, self.name).settings[action]
            return Cell(action, setting, False, beneath.effect)
        return Cell(action, setting, setting.origin.kind == "agent" and bool(setting.origin.tool) == bool(self.tool))

    @cached_property
    def usable(self) -> frozenset[str]:
        return visibility.usable_actions(self.holder.agent, self.tool) if self.tool else frozenset()

    @property
    def conditions(self) -> int:
        return len(self.access.rules) + len(self.access.limits)

    @property
    def summary(self) -> str:
        return shorten(" ".join(self.tool.definition.description[:300].split()), 140) if self.tool else ""

    @property
    def can_have_caveat(self) -> bool:
        """Such a row keeps room for one, so that a click never changes its height."""
        return self.tool is not None and (len(self.tool.actions.flat) > 1 or self.tool.definition.provider_run)

    @property
    def caveat(self) -> str:
        """Says so when the cells alone would mislead."""
        tool = self.tool
        if tool is None or tool.state != "reviewed":
            return ""
        denied = [action for action in tool.actions.flat if self.access.settings[action].effect == "deny"]
        if len(denied) == len(tool.actions.flat):
            return ""
        if not self.usable and denied:
            return _("Closed, because it also %(does)s.") % {
                "does": get_text_list([_DOES[a] for a in denied], _("and"))
            }
        if not self.usable:
            return _("Closed: the provider runs it, so it needs a plain allow with no rule or limit.")
        if denied and (only := visibility.as_listed(self.holder.agent, tool).only):
            return _("Open for: %(operations)s") % {"operations": shorten(", ".join(map(str, only[1])), 80)}
        return ""
