from argparse import ArgumentParser
from datetime import timedelta
from pathlib import Path
from typing import Any

from approvals import clock
from approvals.access import scoped
from approvals.audit.records import json_line
from approvals.engine.fields import LONGEST_DURATION
from approvals.errors import Refused
from approvals.insights import replaying, summary
from approvals.insights.proposing import wording
from approvals.insights.proposing.recorded import RecordedProposal
from approvals.management import base
from approvals.policy import applying, describing, exporting, files, rollback, versions
from approvals.policy.attempts import Attempt


class Command(base.Command):
    help = "Policy as files."

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(required=True, dest="action")
        apply = self.action(actions, "apply", self.apply, "Make policy what the files say, all of it or none.")
        apply.add_argument("paths", metavar="FILE", nargs="+", type=Path)
        apply.add_argument("--prune", action="store_true", help="Archive the agents that no file names.")
        listing = self.action(actions, "versions", self.versions, "List the versions, or print what one changed.")
        listing.add_argument("number", metavar="N", nargs="?", type=int)
        restore = self.action(actions, "restore", self.restore, "Make policy what it was, as a new version.")
        restore.add_argument("number", metavar="N", type=int)
        for each in (apply, restore):
            each.add_argument("--dry-run", action="store_true", help="Print what would change, and change nothing.")
            each.add_argument("--comment", default="", help="Kept with the version.")
        self.action(actions, "export", self.export, "Print today's policy as YAML.")
        replay = self.action(actions, "replay", self.replay, "Show how the files would change past decisions.")
        replay.add_argument("paths", metavar="FILE", nargs="+", type=Path)
        replay.add_argument("--days", type=int, help="Replay only the calls of the last so many days.")
        replay.add_argument("--json", action="store_true", help="Print the result as one JSON object.")
        propose = self.action(actions, "propose", self.propose, "Print the policy that an agent's calls suggest.")
        propose.add_argument("name", metavar="AGENT")

    def apply(self, paths: list[Path], dry_run: bool, prune: bool, comment: str, **_: Any) -> None:
        read = [files.read_path(self.actor, path) for path in paths]
        applied = applying.apply(self.actor, read, dry_run=dry_run, prune=prune, comment=comment)
        self._report(applied, dry_run)

    def versions(self, number: int | None, **_: Any) -> None:
        if number is None:
            rows = scoped.versions(self.actor).order_by("number")
            listed = ((row.number, base.moment(row.created_at), row.author, row.comment) for row in rows)
            self.table(["VERSION", "TIME", "AUTHOR", "COMMENT"], listed)
            return
        if not scoped.versions(self.actor).filter(number=number).exists():
            raise Refused(f"There is no version {number}.")
        steps = versions.steps_of(number, scoped.version_entries(self.actor))
        for line in describing.lines(list(map(describing.as_event, steps))):
            self.say(line)

    def restore(self, number: int, dry_run: bool, comment: str, **_: Any) -> None:
        self._report(rollback.restore(self.actor, number, dry_run=dry_run, comment=comment), dry_run)

    def _report(self, made: Attempt, dry_run: bool) -> None:
        for warning in made.warnings:
            self.tell(f"Warning: {warning}")
        for line in describing.lines(made.events):
            self.say(line)
        if not made.events:
            self.say("No changes.")
        elif dry_run:
            self.tell("This was a dry run: nothing was saved.")

    def export(self, **_: Any) -> None:
        self.stdout.write(exporting.export_yaml(self.actor), ending="")

    def propose(self, name: str, **_: Any) -> None:
        self.stdout.write(wording.as_file(RecordedProposal(self.actor, name).proposal), ending="")

    def replay(self, paths: list[Path], days: int | None, json: bool, **_: Any) -> None:
        if days is not None and not 0 < days <= LONGEST_DURATION.days:
            raise Refused(f"--days must be from 1 to {LONGEST_DURATION.days}.")
        candidate = applying.apply(self.actor, [files.read_path(self.actor, path) for path in paths], dry_run=True)
        for warning in candidate.warnings:
            self.tell(f"Warning: {warning}")
        impact = replaying.replay(
            candidate.before,
            candidate.after,
            since=clock.now() - timedelta(days=days) if days else None,
            progress=lambda read, total: self.tell(f"Replayed {read:,} of {total:,} calls."),
        )
        for line in [json_line(summary.as_json(impact))] if json else summary.as_lines(impact):
            self.say(line)
