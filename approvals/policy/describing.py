"""Changes to policy as events, and events as the lines that commands print."""

from collections.abc import Iterator

from approvals.engine.entries import Step
from approvals.formats import differences
from approvals.formats.text import shorten
from approvals.models import Event

# The verb for a thing that begins, changes and ends, where those are not the usual ones.
_VERBS = {
    "agent": ("created", "changed", "archived"),
    "source": ("created", "changed", "removed"),
    "server": ("connected", "replaced", "disconnected"),
    "settings": ("changed", "changed", "changed"),
}


def as_event(step: Step) -> Event:
    """One that is not saved, so that a step is worded as the log words it."""
    before, after = step.before, step.after
    begins, changes, ends = _VERBS.get(step.kind, ("created", "changed", "deleted"))
    verb, topic, more = begins if before is None else ends if after is None else changes, step.kind, {}
    if step.kind == "tool":
        old, new = ((side or {}).get("meaning", "") for side in (before, after))
        verb = "changed" if old == new else "reviewed" if new else "closed"
        before, after = ((side or {}).get("settings") or None for side in (before, after))
    elif step.kind == "server":
        before, after = (side and {k: v for k, v in side.items() if k != "revision"} for side in (before, after))
        topic, more = "upstream", {"new_secret": True} if before == after else {}
    elif step.kind == "settings":
        before, after = ({"second_person": bool(side)} for side in (before, after))
    elif step.kind == "person":
        before = None
    return Event(kind=f"{topic}.{verb}", subject=step.name, detail={"before": before, "after": after, **more})


def lines(events: list[Event]) -> Iterator[str]:
    for event in events:
        topic, _dot, verb = event.kind.partition(".")
        yield f"{topic} {event.subject}".strip() + f": {verb}"
        yield from (f"  {line}" for line in details(event))


def details(event: Event) -> list[str]:
    detail = event.detail
    if event.kind == "source.imported":
        return [f"{len(names)} {what}: {shorten(', '.join(names), 200)}" for what, names in detail.items()]
    if detail.get("before") is None or detail.get("after") is None:
        return []
    return differences.phrases(detail["before"], detail["after"], 400)
