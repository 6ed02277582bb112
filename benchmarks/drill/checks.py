"""Compares the ledger with the database."""

import json
import sys
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import psycopg
from psycopg.rows import namedtuple_row

from approvals.formats.credentials import token_digest
from benchmarks.drill import cast, closures, forwarded, limits, runs
from benchmarks.drill.findings import Finding
from benchmarks.drill.ledger import Answer, Ledger
from benchmarks.drill.servers import Servers
from benchmarks.drill.timeline import Timeline

_CALLS = """
SELECT c.uuid::text AS id, a.name AS agent, tool_name, arguments, decision, reason, status, outcome,
       extract(epoch FROM allowed_at)::float AS allowed_at
FROM approvals_call c JOIN approvals_agent a ON a.id = c.agent_id
"""
_EVENTS = """
SELECT c.uuid::text, kind, detail FROM approvals_event e JOIN approvals_call c ON c.id = e.call_id
WHERE kind IN ('call.allowed', 'call.denied', 'call.repeated')
"""
_LINKS = """
SELECT digest, c.uuid::text AS call, v.approve FROM approvals_link l
JOIN approvals_ask k ON k.id = l.ask_id JOIN approvals_call c ON c.id = k.hold_id
LEFT JOIN approvals_vote v ON v.hold_id = k.hold_id AND v.person_id = k.person_id
"""


def run(ledger: Ledger, servers: Servers) -> list[Finding]:
    recovered = Finding("Everything recovered", {"faults": ledger.faults.total()}, ledger.surprises)
    if servers.database.has_died:
        return [recovered]
    with psycopg.connect(servers.database_url, row_factory=namedtuple_row) as database:
        stored = Comparison(ledger, *(_rows(database, query) for query in (_CALLS, _EVENTS, _LINKS)))
        usage = limits.Usage(database)
        records = forwarded.read_records(database)
    journal = forwarded.read_journal(servers.journal)
    gateway = forwarded.Forwarded(ledger, journal, records, stored.approved_at(), stored.released)
    verified = servers.installation.run("audit", "verify", check=False)
    faults = (verified.stderr + verified.stdout or "It failed in silence.").splitlines() if verified.returncode else []
    audit = Finding("The audit trail verifies", {"calls stored": len(stored.calls)}, faults)
    limited = {
        "allows under a limit": usage.allows,
        "of them under a keyed one": usage.keyed_allows,
        "calls refused at one": sum(answer.reason == "limit_reached" for answer in ledger.answers),
    }
    within_limits = Finding("No limit was exceeded", limited, [*usage.excesses()])
    metered = Finding("Every meter equals its calls", {"meters": len(usage.meters)}, [*usage.wrong_meters()])
    in_runs = Finding("Every run was judged by its earlier calls", runs.judged(ledger), [*runs.misjudged(ledger)])
    return [*stored.findings(), within_limits, metered, in_runs, *gateway.findings(), audit, recovered]


def _rows(database: psycopg.Connection[Any], query: str) -> list[Any]:
    """In batches, and with one copy of each repeated word, since there can be millions."""
    with database.cursor("rows") as cursor:
        cursor.itersize = 10_000
        return [
            row._make(sys.intern(value) if isinstance(value, str) and len(value) < 20 else value for value in row)
            for row in cursor.execute(query)
        ]


class Comparison:
    def __init__(self, ledger: Ledger, calls: list[Any], events: list[Any], links: list[Any]) -> None:
        self.calls = {call.id: call for call in calls}
        self._ledger, self._events = ledger, events
        by_digest = {link.digest: link for link in links}
        self._links = {token: link for token in ledger.links if (link := by_digest.get(token_digest(token)))}
        self._allows = [answer for answer in ledger.answers if answer.decision == "allow"]
        self._claims = [answer for answer in self._allows if _needs_approval(answer)]
        self._held = [call for call in calls if call.decision == "pending"]
        # Plain writes that policy let go without a person, as the outcome of their twin came in after they were held.
        claims = {call_id: json.loads(text)["reason"] for call_id, kind, text in events if kind == "call.allowed"}
        self.released = {c.id for c in self._cleared() if not _is_large(c) and claims.get(c.id) == "permitted"}
        self._timeline = Timeline(ledger.closures)

    def findings(self) -> list[Finding]:
        ledger = self._ledger
        answered = {
            "decisions": sum(bool(answer.id) for answer in ledger.answers),
            "outcomes": len(ledger.reported),
            "votes": sum(ballot.acknowledged for ballot in ledger.ballots),
        }
        claimed = {answer.id for answer in self._claims}
        contested = claimed & {answer.id for answer in ledger.answers if answer.reason == "already_allowed"}
        claims = {"approvals claimed": len(claimed), "of them by rivals too": len(contested)}
        held = {"held calls": len(self._held), "links mailed": len(ledger.links)}
        return [
            Finding("Every answer is on record", answered, [*self._missing_decisions(), *self._missing_changes()]),
            Finding("Nothing was allowed twice", claims, [*self._allowed_twice()]),
            Finding("Every allow was due", {"allows": len(self._allows)}, [*self._undue()]),
            Finding("No allow came after a revocation", self._raced(), [*self._stale()]),
            Finding("Every held call was notified", held, [*self._untold()]),
        ]

    def approved_at(self) -> dict[str, float]:
        """When an approval was first sent, for each call that nobody rejected."""
        times: dict[str, float] = {}
        rejected = set()
        for ballot in self._ledger.ballots:
            if (link := self._links.get(ballot.token)) and ballot.verdict == "approve":
                times.setdefault(link.call, ballot.sent_at)
            elif link and ballot.acknowledged:
                rejected.add(link.call)
        return {call_id: at for call_id, at in times.items() if call_id not in rejected}

    def _cleared(self) -> list[Any]:
        """The calls that were held as possible duplicates of one whose outcome is now known."""
        doubted = [call for call in self._held if call.reason == "possible_duplicate"]
        twins: dict[str, set[str]] = {call.arguments: set() for call in doubted}
        for call in self.calls.values():
            if call.arguments in twins and call.outcome in ("succeeded", "failed"):
                twins[call.arguments].add(call.id)
        return [call for call in doubted if twins[call.arguments] - {call.id}]

    def _missing_decisions(self) -> Iterator[str]:
        recorded = {(call.id, call.decision, call.reason) for call in self.calls.values()}
        # A repeat of an open request leaves no event, and it stops being a duplicate once its twin has an outcome.
        recorded |= {(call.id, "pending", "approval_required") for call in self._cleared() if _is_large(call)}
        for call_id, kind, text in self._events:
            detail = json.loads(text)
            decision = {"call.allowed": "allow", "call.denied": "deny"}.get(kind) or detail["answer"]
            recorded.add((call_id, decision, detail["reason"]))
        for answer in self._ledger.answers:
            if not answer.id:
                continue
            if (answer.id, answer.decision, answer.reason) not in recorded:
                yield f"{_named(answer)} is not in the database."
                continue
            call = self.calls[answer.id]
            same = (call.agent, call.tool_name, json.loads(call.arguments)) == (
                answer.agent,
                answer.tool,
                answer.arguments,
            )
            if not same or (answer.decision == "allow" and call.status != "allowed"):
                yield f"{_named(answer)} is stored as {call}."

    def _missing_changes(self) -> Iterator[str]:
        ledger = self._ledger
        for call_id, _ in ledger.reported.items() - {(call.id, call.outcome) for call in self.calls.values()}:
            yield f"The outcome of {call_id} is not in the database."
        for call_id in ledger.cancelled - {call.id for call in self._held if call.status == "cancelled"}:
            yield f"The cancellation of {call_id} is not in the database."
        for token in ledger.links.keys() - self._links.keys():
            yield f"A link mailed to {ledger.links[token]} is not in the database."
        for ballot in ledger.ballots:
            link = self._links.get(ballot.token)
            if ballot.acknowledged and link and link.approve != (ballot.verdict == "approve"):
                yield f"The vote of {ledger.links[ballot.token]} on {link.call} is not in the database."

    def _allowed_twice(self) -> Iterator[str]:
        """An attempt is one execution, however often its allow was sent."""
        attempts = defaultdict(set)
        for answer in self._allows:
            if answer.tool in (cast.WRITE, cast.PAY):
                attempts[answer.id].add(answer.attempt)
                attempts[answer.call_id].add(answer.attempt)
        return (f"{name} was allowed to {len(each)} attempts." for name, each in attempts.items() if len(each) > 1)

    def _undue(self) -> Iterator[str]:
        approved_at = self.approved_at()
        for answer in self._claims:
            if approved_at.get(answer.id, answer.received_at) >= answer.received_at:
                yield f"{_named(answer)} had no approval."
        for answer in self._allows:
            if answer.tool == cast.FORBIDDEN or answer.allowed_arguments != answer.arguments:
                yield f"{_named(answer)} let {answer.tool} run with {answer.allowed_arguments}."

    def _stale(self) -> Iterator[str]:
        for answer in self._allows:
            for closure in self._timeline.covering(answer.agent, answer.key, answer.sent_at, answer.received_at):
                late = (answer.sent_at - closure.returned_at) * 1000
                yield f"{_named(answer)} was sent {late:.1f} ms after a {closure.kind} returned."
        # A waiter was sent before, so only the database knows when it woke.
        for answer in self._claims:
            if at := self.calls[answer.id].allowed_at if answer.id in self.calls else None:
                for closure in self._timeline.covering(answer.agent, answer.key, at, at):
                    yield f"{_named(answer)} was claimed after a {closure.kind} returned."

    def _raced(self) -> dict[str, int]:
        """A closure was raced if its agent had a call in flight while it was made, and called again under it."""
        before, after = set(), set[int]()
        for answer in self._ledger.answers:
            for closure in self._timeline.during(answer.agent, answer.sent_at, answer.received_at):
                if answer.sent_at < closure.returned_at and closure.asked_at < answer.received_at:
                    before.add(id(closure))
            after.update(map(id, self._timeline.covering(answer.agent, answer.key, answer.sent_at, answer.received_at)))
        raced = [closure.kind for closure in self._ledger.closures if id(closure) in before & after]
        return {f"{kind}s raced": raced.count(kind) for kind in closures.KINDS}

    def _untold(self) -> Iterator[str]:
        told = defaultdict(set)
        for token, link in self._links.items():
            told[link.call].add(self._ledger.links[token])
        for call in self._held:
            members = set(cast.GROUPS[cast.group_of(call.agent)])
            # Mail that has not gone out when a request is closed, by policy or by a colleague, is rightly dropped.
            needed = {"denied": 0, "pending": len(members), "cancelled": len(members)}.get(call.status, 1)
            if len(told[call.id] & members) < needed and call.id not in self.released:
                yield f"{call.id} is {call.status}, and {', '.join(sorted(members - told[call.id]))} got no link."


def _is_large(call: Any) -> bool:
    return bool(json.loads(call.arguments)["units"] > cast.ASKS_ABOVE)


def _needs_approval(answer: Answer) -> bool:
    # A plain write needs one if it may be a duplicate.
    return answer.arguments.get("units") == cast.ASKS_ABOVE + 1 or answer.reason == "approved"


def _named(answer: Answer) -> str:
    return f"{answer.decision}/{answer.reason} for {answer.call_id} ({answer.id})"
