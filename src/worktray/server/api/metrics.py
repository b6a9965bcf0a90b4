"""Figures for Prometheus: the queues as the database has them, and the requests that this server has answered."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from prometheus_client import CollectorRegistry, Gauge, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from worktray.engine.dispatch import Engine
from worktray.model.access import Caller
from worktray.model.enums import FINISHED, Status
from worktray.model.errors import NotAllowed, QueueNotFound
from worktray.model.operations.items import CountItems
from worktray.model.operations.queues import GetStats, ListQueues
from worktray.model.reports import Stats
from worktray.model.settings import QueueData

OPERATION = "worktray.operation"
"""The key in a request's scope under which its route says what was called."""

_BUCKETS = (0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60)
_OUTCOMES = (*sorted(FINISHED), Status.ABANDONED)
_NOT_WORTH_KEEPING = 0.1
_REST = 100
"""A count that was slow is shown again for this many times as long as it took."""


class Reading(NamedTuple):
    stats: Stats
    in_last_minute: dict[Status, int]
    good_until: float


_GAUGES: dict[str, tuple[str, Callable[[QueueData, Stats], float | None]]] = {
    "oldest_waiting_seconds": ("Age of the oldest new item.", lambda _, stats: stats.oldest_waiting_age or 0),
    "overdue_items": ("Unfinished items that are past their deadline.", lambda _, stats: stats.overdue),
    "retries": ("Attempts that have been retried.", lambda _, stats: stats.retries),
    "mean_handling_seconds": ("From take to ending, of late.", lambda _, stats: stats.mean_handling_time),
    "paused": ("1 if the queue is paused.", lambda queue, _: queue.paused),
    "breaker_open": ("1 if the breaker has stopped the queue.", lambda queue, _: bool(queue.breaker_open_until)),
}


class Metrics:
    def __init__(self, engine: Engine, count_polls: Callable[[], int]) -> None:
        self._engine = engine
        self._kept: dict[str, Reading] = {}
        self._own = CollectorRegistry()
        ProcessCollector(registry=self._own)
        Gauge("worktray_long_polls", "Requests that are waiting.", registry=self._own).set_function(count_polls)
        requests = Histogram(
            "worktray_request_seconds",
            "Time to answer a request, with its wait.",
            ["operation", "status"],
            buckets=_BUCKETS,
            registry=self._own,
        )
        self.requests = cache(requests.labels)

    def text(self, caller: Caller) -> bytes:
        """The server's own figures tell of all queues, so a token that is limited to some gets none of them."""
        read = []
        for queue in self._engine.call(ListQueues(), caller):
            with suppress(QueueNotFound, NotAllowed):  # deleted meanwhile
                read.append((queue, self._read(queue, caller)))
        return generate_latest(_Queues(read)) + (generate_latest(self._own) if caller.queues is None else b"")

    def _read(self, queue: QueueData, caller: Caller) -> Reading:
        began = time.monotonic()
        if (kept := self._kept.get(queue.id)) and began < kept.good_until:
            return kept
        stats = self._engine.call(GetStats(queue=queue.id), caller)
        recent = {"queue": queue.id, "finished_from": "-PT60S", "all_attempts": True}
        counts = {each: self._engine.call(CountItems.parse({**recent, "status": each}), caller) for each in _OUTCOMES}
        took = time.monotonic() - began
        reading = Reading(stats, counts, began + min(_REST * took, 60))
        if took > _NOT_WORTH_KEEPING:
            self._kept[queue.id] = reading
        return reading


class _Queues(Collector):
    def __init__(self, read: list[tuple[QueueData, Reading]]) -> None:
        self._read = read

    def collect(self) -> Iterator[Metric]:
        by_status = ["queue", "status"]
        items = GaugeMetricFamily("worktray_items", "Items by the status of their last attempt.", labels=by_status)
        ended = GaugeMetricFamily("worktray_ended_last_minute", "Attempts that ended so.", labels=by_status)
        for queue, reading in self._read:
            for family, counts in ((items, reading.stats.counts), (ended, reading.in_last_minute)):
                for status, count in counts.items():
                    family.add_metric([queue.name, status], count)
        yield from (items, ended)
        for name, (meaning, figure) in _GAUGES.items():
            family = GaugeMetricFamily(f"worktray_{name}", meaning, labels=["queue"])
            for queue, reading in self._read:
                if (value := figure(queue, reading.stats)) is not None:
                    family.add_metric([queue.name], value)
            yield family
