import json
import tracemalloc
import uuid
from datetime import datetime, timedelta

from approvals.audit import records
from approvals.audit.reading import one_view
from approvals.models import Call, Event


def test_the_export_is_oldest_first_and_a_calls_first_line_has_its_decision(story, audit):
    lines = [json.loads(line) for line in audit("export").splitlines()]
    times = [datetime.fromisoformat(line["at"]) for line in lines]
    assert (len(lines), times) == (Call.objects.count() + Event.objects.count(), sorted(times))
    first = {line["id"]: line for line in reversed(lines) if "id" in line}
    assert [first[story[name]]["decision"] for name in ("read", "denied", "edited")] == ["allow", "deny", "pending"]


def test_an_event_from_a_slow_clock_still_follows_its_call(story, audit):
    call = Call.objects.get(uuid=story["open"])
    call.events.update(created_at=call.created_at - timedelta(minutes=1))
    kinds = [line["kind"] for line in map(json.loads, audit("export").splitlines()) if line.get("id") == story["open"]]
    assert kinds == ["call", "call.held"]


def test_agents_text_cannot_steer_a_terminal_or_split_a_line(company, audit):
    text = "\x1b[2J\x9b31m\u2028\u202e\x85\r\n\u3164\U000e0041é"
    for sku in (text, "only a filler: \u3164"):
        company.sales.ask("check_stock", {"sku": sku})
    *_, line, filler = audit("export").splitlines()
    assert (line + filler).replace("é", "").isascii()
    assert line.isprintable()
    assert json.loads(line)["arguments"] == {"sku": text}


def test_the_export_takes_no_more_memory_for_more_calls(company, monkeypatch):
    monkeypatch.setattr(records, "CHUNK", 20)
    company.sales.ask("check_stock", {"sku": "x" * 2000})
    row = Call.objects.values().get()

    def peak(more):
        Call.objects.bulk_create(Call(**row | {"id": None, "uuid": uuid.uuid4()}) for _ in range(more))
        tracemalloc.start()
        with one_view():
            for _ in records.trail(Call.objects.all(), Event.objects.all()):
                pass
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert 2 * peak(100) > peak(900)
