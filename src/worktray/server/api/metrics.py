"""Figures for Prometheus: the queues as the database has them, and the requests that this server has answered."""

import time
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import NamedTuple

from prometheus_client import CollectorRegistry, Gauge, Histogram, ProcessCollector, generate_latest

from worktray.engine.core.context import Context
from worktray.engine.core.queue_rows import QueueRow
from worktray.engine.dispatch import Engine
from worktray.engine.reports import small_queues
from worktray.engine.reports.small_queues import Figures
from worktray.model.access import Caller
from worktray.model.enums import ENDED, Status
from worktray.model.errors import NotAllowed, QueueNotFound
from worktray.model.reports import Stats
from worktray.protocol.operations.items import CountItems
from worktray.protocol.operations.queues import GetStats
from worktray.storage.base import Mode

OPERATION = "worktray.operation"
"""The key in the ASGI scope under which a route stores the operation's name."""

_BUCKETS = (0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60)
_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})
_CACHE_ABOVE_SECONDS = 0.1
_CACHE_FACTOR = 100
"""Figures that were slow to compute are cached for this many times as long as they took."""


class Cached(NamedTuple):
    figures: Figures
    good_until: float


_BY_STATUS: dict[str, tuple[str, Iterable[Status], Callable[[Figures], dict[Status, int]]]] = {
    "items": ("Items by the status of their last attempt.", Status, lambda figures: figures.stats.counts),
    "ended_last_minute": (
        "Attempts that ended in the last minute, by status.",
        ENDED,
        lambda figures: figures.ended_last_minute,
    ),
}
_GAUGES: dict[str, tuple[str, Callable[[QueueRow, Stats], float | None]]] = {
    "oldest_waiting_seconds": ("Age of the oldest new item.", lambda _, stats: stats.oldest_waiting_age or 0),
    "overdue_items": ("Unfinished items that are past their deadline.", lambda _, stats: stats.overdue),
    "retries": ("Attempts that have been retried.", lambda _, stats: stats.retries),
    "mean_handling_seconds": (
        "Mean time from take to ending, over recent attempts.",
        lambda _, stats: stats.mean_handling_time,
    ),
    "paused": ("1 if the queue is paused.", lambda queue, _: int(queue.paused)),
    "breaker_open": ("1 if the breaker has stopped the queue.", lambda queue, _: int(bool(queue.breaker_until))),
}


class Metrics:
    def __init__(self, engine: Engine, count_polls: Callable[[], int]) -> None:
        self._engine = engine
        self._cache: dict[str, Cached] = {}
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
        """The server's own metrics cover all queues, so a token limited to some queues does not get them."""
        read = []
        for queue, figures in self._engine.storage.run(Mode.READ, lambda db: small_queues.read(Context(db, caller))):
            try:
                read.append((queue, figures or self._count(queue, caller)))
            except (QueueNotFound, NotAllowed):  # deleted meanwhile
                continue
        return "".join(_lines(read)).encode() + (generate_latest(self._own) if caller.queues is None else b"")

    def _count(self, queue: QueueRow, caller: Caller) -> Figures:
        began = time.monotonic()
        if (cached := self._cache.get(queue.id)) and began < cached.good_until:
            return cached.figures
        stats = self._engine.call(GetStats(queue=queue.id), caller)
        recent = {"queue": queue.id, "finished_from": "-PT60S", "all_attempts": True}
        counts = {each: self._engine.call(CountItems.parse({**recent, "status": each}), caller) for each in ENDED}
        figures, took = Figures(stats, counts), time.monotonic() - began
        if took > _CACHE_ABOVE_SECONDS:
            self._cache[queue.id] = Cached(figures, began + min(_CACHE_FACTOR * took, 60))
        return figures


def _lines(read: list[tuple[QueueRow, Figures]]) -> Iterator[str]:
    """Writes Prometheus's text format directly, because prometheus_client takes over a second for 10,000 queues."""
    labelled = [(f'queue="{queue.name.translate(_ESCAPES)}"', queue, figures) for queue, figures in read]
    for name, (meaning, statuses, counts_in) in _BY_STATUS.items():
        yield _heading(name, meaning)
        names = [(status, status.value) for status in statuses]
        for label, _, figures in labelled:
            counts = counts_in(figures)
            yield "".join([f'worktray_{name}{{{label},status="{text}"}} {counts[each]}\n' for each, text in names])
    for name, (meaning, figure) in _GAUGES.items():
        yield _heading(name, meaning)
        for label, queue, figures in labelled:
            if (value := figure(queue, figures.stats)) is not None:
                yield f"worktray_{name}{{{label}}} {value}\n"


def _heading(name: str, meaning: str) -> str:
    return f"# HELP worktray_{name} {meaning}\n# TYPE worktray_{name} gauge\n"
