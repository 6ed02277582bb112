"""Figures for Prometheus. Nothing is counted unless a metrics token is set."""

import os
from collections.abc import Iterator
from functools import cache

from django.db.models import Min
from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest, multiprocess
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from approvals import clock
from approvals.models import Delivery, Hold, Pulse

_COUNTED = CollectorRegistry()
_DECISIONS = Counter("toolcontrol_decisions", "Decisions answered.", ["decision", "reason"], registry=_COUNTED)
_SECONDS = Histogram(
    "toolcontrol_decision_seconds",
    "Time to decide and commit, without any wait for a person.",
    buckets=(0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5),
    registry=_COUNTED,
)
_counter = cache(_DECISIONS.labels)


def count(decision: str, reason: str, seconds: float) -> None:
    _counter(decision, reason).inc()
    _SECONDS.observe(seconds)


class _Backlog(Collector):
    """Read from the database, so every node reports the same."""

    def collect(self) -> Iterator[GaugeMetricFamily]:
        now = clock.now()
        held = Hold.objects.filter(check_at__isnull=False, call__status="pending", expires_at__gt=now)
        unsent = Delivery.objects.filter(due_at__isnull=False, target=None).aggregate(at=Min("created_at"))["at"]
        swept = Pulse.objects.filter(task="sweep").first()
        yield GaugeMetricFamily("toolcontrol_held_calls", "Calls that wait for a person.", held.count())
        age = (now - unsent).total_seconds() if unsent else 0
        yield GaugeMetricFamily("toolcontrol_oldest_unsent_mail_seconds", "Age of the oldest mail still to send.", age)
        silence = (now - swept.at).total_seconds() if swept else float("inf")
        yield GaugeMetricFamily("toolcontrol_worker_silence_seconds", "Time since a worker last swept.", silence)


def exposition() -> bytes:
    registry = CollectorRegistry()
    registry.register(_Backlog())
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    else:
        registry.register(_COUNTED)
    return generate_latest(registry)
