"""What needs someone, the most pressing first."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta

from django.db.models import Count, Min
from django.urls import reverse
from django.utils.text import get_text_list
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from approvals import clock, labels
from approvals.access import scoped
from approvals.access.actors import Actor, Right
from approvals.audit import checking
from approvals.engine.policy import Agent, Policy
from approvals.models import Pulse
from approvals.notifications import outbox
from approvals.policy.reading import own_tools
from approvals.upstreams import store
from approvals.views.frame import Frame

# The sweep runs every two seconds.
SILENCE = timedelta(minutes=1)
NAMED = 3


@dataclass(frozen=True)
class Item:
    tone: str
    icon: str
    title: str
    detail: str
    href: str = ""


def items(actor: Actor, policy: Policy, frame: Frame) -> list[Item]:
    return [
        *_trail(actor),
        *_worker(),
        *_waiting(actor, frame.holds_waiting),
        *_changes(len(frame.changes_waiting)),
        *_deliveries(actor),
        *_observing(policy),
        *_approvers(policy),
        *_sources(actor),
        *_tools(actor, policy),
    ]


def worker_is_silent() -> bool:
    return not Pulse.objects.filter(task="sweep", at__gt=clock.now() - SILENCE).exists()


def _trail(actor: Actor) -> Iterator[Item]:
    if actor.may(Right.READ) and (report := checking.status(actor).report) and not report.ok:
        title = _("The audit trail failed verification")
        detail = _("Some records or seals are not as they were.")
        yield Item("error", "shield-alert", title, detail, reverse("integrity"))


def _worker() -> Iterator[Item]:
    if worker_is_silent():
        last = Pulse.objects.filter(task="sweep").first()
        title = _("The worker has not started")
        if last:
            title = _("The worker has been silent for %(time)s") % {
                "time": labels.length_of_time(clock.now() - last.at)
            }
        detail = _("Calls are still decided, but no mail goes out. Check the Celery worker, beat and the broker.")
        yield Item("error", "heart-pulse", title, detail)


def _waiting(actor: Actor, theirs: list[int]) -> Iterator[Item]:
    still_open = scoped.holds(actor).filter(check_at__isnull=False, call__status="pending", expires_at__gt=clock.now())
    found = still_open.aggregate(count=Count("pk"), oldest=Min("asked_at"))
    if count := found["count"]:
        # They may also be asked about another team's calls, which this page leaves out.
        own = len(theirs) if actor.may(Right.READ) else still_open.filter(pk__in=theirs).count()
        title = ngettext("%(count)d call is waiting for a person", "%(count)d calls are waiting for a person", count)
        detail = ngettext("%(count)d is yours to decide.", "%(count)d are yours to decide.", own) % {"count": own}
        if (waited := clock.now() - found["oldest"]) >= timedelta(minutes=1):
            age = _("The oldest has waited %(time)s.") % {"time": labels.length_of_time(waited)}
        else:
            age = _("People were asked just now.")
        href = reverse("inbox" if own else "inbox-others")
        yield Item("ask", "hand", title % {"count": count}, f"{age} {detail}" if own else age, href)


def _changes(count: int) -> Iterator[Item]:
    if count:
        title = ngettext("%(count)d change to policy waits for you", "%(count)d changes to policy wait for you", count)
        detail = _("Nothing changes until another admin has approved it.")
        yield Item("ask", "file-diff", title % {"count": count}, detail, reverse("inbox"))


def _deliveries(actor: Actor) -> Iterator[Item]:
    newest = outbox.undelivered(scoped.deliveries(actor)).order_by("-created_at").values_list("error", flat=True)
    counts = outbox.undelivered(scoped.deliveries(actor)).aggregate(all=Count("pk"), notices=Count("target"))
    if count := counts["all"] - counts["notices"]:
        title = ngettext("%(count)d mail was not delivered", "%(count)d mails were not delivered", count)
        yield Item(
            "error", "mail-x", title % {"count": count}, newest.filter(target=None).first() or "", "/settings/mail/"
        )
    if count := counts["notices"]:
        title = ngettext(
            "%(count)d chat or webhook message was not delivered",
            "%(count)d chat or webhook messages were not delivered",
            count,
        )
        error = newest.exclude(target=None).first() or ""
        yield Item("error", "webhook", title % {"count": count}, error, "/settings/notices/")


def _observing(policy: Policy) -> Iterator[Item]:
    if names := [name for name, agent in policy.agents.items() if agent.observing]:
        title = ngettext("%(names)s is observing", "%(names)s are observing", len(names)) % {"names": _some(names)}
        detail = _("Policy is not enforced: what it would hold or deny is allowed, and recorded.")
        yield Item(
            "info", "binoculars", title, detail, reverse("agent", args=names) if len(names) == 1 else reverse("agents")
        )


def _approvers(policy: Policy) -> Iterator[Item]:
    short = {name for name, group in policy.groups.items() if len(group.members) < group.spec.quorum}
    if named := sorted(filter(None, short)):
        title = ngettext("%(names)s cannot reach its quorum", "%(names)s cannot reach their quorums", len(named))
        href = reverse("group", args=named) if len(named) == 1 else reverse("groups")
        detail = _("A group needs as many active members as approvals.")
        yield Item("error", "users", title % {"names": _some(named)}, detail, href)
    if short and (stranded := [name for name, agent in policy.agents.items() if _groups_asked(agent) & short]):
        title = _("Held calls from %(names)s would find no approver") % {"names": _some(stranded)}
        href = reverse("agent-settings", args=stranded[:1])
        yield Item("error", "user-x", title, _("They are denied instead. Add members, or ask another group."), href)


def _groups_asked(agent: Agent) -> set[str]:
    """Those behind a permission that can hold a call."""
    entries = (entry for holder in (agent.own, *agent.roles) for entry in holder.spec.permissions)
    accesses = (agent.access(entry.source, tool) for entry in entries for tool in entry.tool or [""])
    return {
        access.group
        for access in accesses
        if any(setting.effect == "ask" for setting in access.settings.values())
        or any(condition.otherwise == "ask" for condition in (*access.rules, *access.limits))
    }


def _sources(actor: Actor) -> Iterator[Item]:
    statuses = store.statuses(actor).values()
    if names := [status.source for status in statuses if status.state == "needs sign-in"]:
        title = ngettext("%(names)s needs sign-in", "%(names)s need sign-in", len(names))
        href = reverse("source", args=names) if len(names) == 1 else reverse("sources")
        yield Item("error", "key-round", title % {"names": _some(names)}, _("An admin has to sign in."), href)
    if down := [status for status in statuses if status.state == "down"]:
        names = [status.source for status in down]
        title = ngettext("The server of %(names)s is down", "The servers of %(names)s are down", len(down))
        href = reverse("source", args=names) if len(down) == 1 else reverse("sources")
        yield Item("error", "unplug", title % {"names": _some(names)}, down[0].error, href)


def _tools(actor: Actor, policy: Policy) -> Iterator[Item]:
    states = Counter(tool.state for tool in own_tools(actor, policy))
    if count := states["changed"]:
        title = ngettext("%(count)d tool has changed", "%(count)d tools have changed", count) % {"count": count}
        href = reverse("tools-review", query={"state": "changed"})
        yield Item("warning", "git-compare", title, _("Closed to agents until reviewed again."), href)
    if count := states["broken"]:
        title = ngettext("%(count)d tool is broken", "%(count)d tools are broken", count) % {"count": count}
        href = reverse("tools", query={"state": "broken"})
        yield Item("warning", "triangle-alert", title, _("Closed until the definition is corrected."), href)
    if count := states["unreviewed"]:
        title = ngettext("%(count)d tool is unreviewed", "%(count)d tools are unreviewed", count) % {"count": count}
        href = reverse("tools-review", query={"state": "unreviewed"})
        yield Item("info", "circle-dashed", title, _("Closed to agents until reviewed."), href)


def _some(names: Sequence[str]) -> str:
    more = len(names) - NAMED
    rest = [ngettext("%(count)d other", "%(count)d others", more) % {"count": more}] if more > 0 else []
    return get_text_list([*names[:NAMED], *rest], _("and"))
