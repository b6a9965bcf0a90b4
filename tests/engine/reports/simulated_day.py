"""A working day on a real queue with a moved clock, to compare forecasts with what then happened.

`python -m tests.engine.reports.simulated_day` prints the errors over twenty such days.
"""

import heapq
import itertools
import random
import statistics
import tempfile
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

import pytest

import worktray
from tests.support.databases import Clock

HOUR = 3600
ROBOTS = 3
IMPORTED = 500
ARRIVALS_AN_HOUR = 30
FAILURE_RATE = 0.1


class Check(NamedTuple):
    """One forecast against the outcome. Times are seconds from the forecast."""

    forecast_time: float
    actual_time: float
    forecast_misses: int
    actual_misses: int
    backlog: int

    @property
    def error(self):
        return abs(self.forecast_time - self.actual_time) / self.actual_time


class Day:
    def __init__(self, queues, clock, seed):
        self.queues, self.queue, self.clock = queues, queues[0], clock
        self.random = random.Random(seed)
        self.events, self.order = [], itertools.count()
        self.forecasts = []

    def later(self, seconds, action, *arguments):
        heapq.heappush(self.events, (self.clock.ahead + seconds, next(self.order), action, arguments))

    def run(self):
        self.queue.add_many(
            {"name": f"imported-{n}", "deadline": timedelta(hours=self.random.uniform(1, 5))} for n in range(IMPORTED)
        )
        for queue in self.queues:
            self.later(0, self.take, queue)
        for hours in (0.5, 1, 1.5, 2, 2.5, 3, 3.5, 4):
            self.later(hours * HOUR, self.forecast)
        self.arrive()
        while self.events:
            moment, _, action, arguments = heapq.heappop(self.events)
            self.clock.advance(moment - self.clock.ahead)
            action(*arguments)
        return [self.check(*each) for each in self.forecasts]

    def arrive(self):
        self.queue.add(name=f"arrived-{next(self.order)}", priority=self.random.choice(["high", "normal", "normal"]))
        if self.clock.ahead < 8 * HOUR:
            self.later(self.random.expovariate(ARRIVALS_AN_HOUR / HOUR), self.arrive)

    def take(self, queue):
        if item := queue.take(lease=None):
            self.later(self.random.lognormvariate(4.3, 0.5), self.end, queue, item)  # 84 seconds on average
        elif self.clock.ahead < 8 * HOUR:
            self.later(120, self.take, queue)

    def end(self, queue, item):
        if self.random.random() < FAILURE_RATE:
            item.fail("timeout")
        else:
            item.succeed()
        self.later(5, self.take, queue)

    def forecast(self):
        backlog = {item.name for item in self.queue.scan(status=["new", "in_progress"])}
        marker = self.queue.add(not_before=timedelta(days=9))  # it tells the database's time
        marker.delete()
        self.forecasts.append((marker.created_at, backlog, self.queue.forecast()))

    def check(self, made_at, backlog, forecast):
        items = [item for item in self.queue.scan() if item.name in backlog]
        return Check(
            (forecast.done_at - made_at).total_seconds(),
            (max(item.finished_at for item in items) - made_at).total_seconds(),
            forecast.missed_deadlines,
            sum(item.deadline is not None and item.finished_at > item.deadline for item in items),
            len(items),
        )


def simulate(path, monkeypatch, seed):
    with ExitStack() as stack:
        trays = [stack.enter_context(worktray.connect(path, worker=f"robot-{n}")) for n in range(ROBOTS)]
        queues = [tray.create_queue("invoices", max_retries=2) for tray in trays]
        return Day(queues, Clock(str(path), monkeypatch), seed).run()


def describe(what, errors):
    median, ninetieth = statistics.median(errors), statistics.quantiles(errors, n=10)[-1]
    print(f"{what}: median {median:.1%}, nine in ten under {ninetieth:.1%}, worst {max(errors):.1%}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        checks = [check for seed in range(20) for check in simulate(Path(folder, f"{seed}.db"), patch, seed)]
    describe(f"Time left, {len(checks)} forecasts", [check.error for check in checks])
    describe("Missed deadlines", [abs(each.forecast_misses - each.actual_misses) / each.backlog for each in checks])
    print(f"Bias of the time: {statistics.mean(each.forecast_time / each.actual_time - 1 for each in checks):+.1%}")
