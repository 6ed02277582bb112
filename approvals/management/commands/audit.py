from argparse import ArgumentParser
from typing import Any

from approvals.access import scoped
from approvals.audit import checking, feed, naming, records
from approvals.audit.reading import newest, one_view
from approvals.errors import Refused
from approvals.management import base

_FAULTS = {
    "altered": "was altered",
    "removed": "was removed",
    "inserted": "was inserted",
    "disagrees": "was altered: its events do not explain its {column}",
    "forged": "was altered, or was signed with a key that is in neither TOOLCONTROL_SECRET_KEY nor "
    "TOOLCONTROL_OLD_SECRET_KEYS",
    "unchained": "does not follow the seal before it: seals were removed or replaced",
    "cut_off": "is missing: the trail has been cut off since the head was taken",
    "replaced": "is not the one that the head names: the trail has been rewritten since",
}


class Command(base.Command):
    help = "The record of decisions and changes."

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(required=True, dest="action")
        export = self.action(actions, "export", self.export, "Print everything as JSON Lines, oldest first.")
        export.add_argument(
            "--after", metavar="CURSOR", help="Only what came since; 0 to start. The next is on stderr."
        )
        verify = self.action(actions, "verify", self.verify, "Check that nothing was altered, removed or inserted.")
        verify.add_argument("--head", help="A head that an earlier run printed, to catch a trail cut off since.")

    def export(self, after: str | None, **_: Any) -> None:
        if after is not None:
            self._follow(after)
            return
        with one_view():
            trail = records.trail(scoped.calls(self.actor), scoped.events(self.actor))
        for record in trail:
            self.stdout.write(records.json_line(record))

    def _follow(self, cursor: str) -> None:
        """Only as far as the trail went when it began, so that a busy installation cannot keep it going."""
        end = newest()
        while (page := feed.page(self.actor, cursor, 1000)).items:
            for record in page.items:
                self.stdout.write(records.json_line(record))
            cursor = page.next
            if not end.passes(feed.read_cursor(cursor)):
                break
        # The cursor must not be kept unless all that comes before it was written.
        self.stdout.flush()
        self.tell(f"Next: {page.next}")

    def verify(self, head: str | None, **_: Any) -> None:
        report = checking.check(self.actor, head)
        if report.head_pruned:
            self.tell("Warning: retention has pruned the seal that the head names, so they were not compared.")
        faults = [_describe(named) for named in naming.name_all(report.faults)]
        for line in faults:
            self.say(line)
        if not report.ok:
            raise Refused(f"The trail fails verification. Faults: {report.fault_count:,}. {faults[0]}")
        self.say(f"The trail is intact. Checked against seals: {report.calls:,} calls, {report.events:,} events.")
        if report.newly_sealed:
            self.say(f"Newer records, sealed just now: {report.newly_sealed:,}.")
        if report.head:
            self.say(f"Head: {report.head}")


def _describe(named: naming.Named) -> str:
    fault = named.fault
    what = _FAULTS[fault.code].format(column=fault.column)
    line = f"{fault.record.capitalize()} {fault.name} ({fault.at:%Y-%m-%d %H:%M:%S} UTC) {what}."
    if named.call and fault.record == "event":
        return f"{line} {named.words}, call {named.call}."
    return f"{line} {named.words}." if named.call or named.is_change else line
