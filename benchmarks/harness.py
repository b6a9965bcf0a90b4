"""Declaring a benchmark, timing its lanes in turn, and judging the figures."""

import itertools
import multiprocessing
import os
import statistics
import time
from collections.abc import Callable
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from threading import BrokenBarrierError

SETUPS = {"sqlite": "SQLite", "postgres": "PostgreSQL", "server": "Server"}
DATABASES = ("sqlite", "postgres")
BENCHMARKS = {}
PATIENCE = 120  # seconds, after which a process that does not answer fails its benchmark

now = time.perf_counter  # the same clock in every process


@dataclass
class Benchmark:
    name: str
    title: str
    run: Callable
    setups: tuple
    grid: bool


def benchmark(name, on=tuple(SETUPS), grid=False):
    """Declares a function of a lab and a set-up that yields rows. A grid has a column for each lane, and no ratios."""

    def declare(run):
        BENCHMARKS[name] = Benchmark(name, run.__doc__.splitlines()[0], run, on, grid)
        return run

    return declare


@dataclass
class Row:
    """The first figure is the one judged: by its ratio to the best of the others, or by itself if it is alone."""

    case: str
    unit: str
    figures: dict[str, float]
    at_least: float | None = None
    at_most: float | None = None

    def __post_init__(self):
        if len(self.figures) > 1 and min(self.figures.values()) <= 0:
            raise AssertionError(f"{self.case}: a lane did nothing: {self.figures}")

    @property
    def is_rate(self):
        return self.unit.endswith("/s")

    @property
    def best_other(self):
        _, *others = self.figures
        return (max if self.is_rate else min)(others, key=self.figures.get, default=None)

    @property
    def ratio(self):
        own, *others = self.figures.values()
        return own / self.figures[self.best_other] if others else None

    @property
    def is_met(self):
        if self.at_least is None and self.at_most is None:
            return None
        judged = self.ratio if len(self.figures) > 1 else next(iter(self.figures.values()))
        return judged >= self.at_least if self.at_most is None else judged <= self.at_most


def alternate(lanes, rounds):
    """The median of what each lane returns. They run in turn, and each round starts with another."""
    names, figures = list(lanes), {name: [] for name in lanes}
    for turn in range(rounds):
        first = turn % len(names)
        for name in names[first:] + names[:first]:
            figures[name].append(lanes[name]())
    return {name: statistics.median(values) for name, values in figures.items()}


def seconds(action, *arguments, **keywords):
    began = now()
    action(*arguments, **keywords)
    return now() - began


def for_seconds(limit, values=None):
    """The values, or else numbers, until the time is up. There is always a first one."""
    until = now() + limit
    for value in itertools.count() if values is None else values:
        yield value
        if now() >= until:
            return


def milliseconds(action, limit=0.1, times=10_000):
    """The median time of an action that is repeated for `limit` seconds."""
    return 1000 * statistics.median(seconds(action) for _ in for_seconds(limit, range(times)))


def expect(found, wanted, what):
    if found != wanted:
        raise AssertionError(f"{what}: {found!r}, and it should be {wanted!r}")


def handled_once(numbers, total, left):
    expect(len(numbers) - len(set(numbers)), 0, "items handled twice")
    expect(left, total - len(numbers), "items left unfinished")


_processes = multiprocessing.get_context("spawn" if os.name == "nt" else "forkserver")
_start_line = None


def _join(start_line):
    global _start_line
    _start_line = start_line


def ready():
    """A job of a crew calls this once it has connected. All go on together."""
    _start_line.wait(PATIENCE)


@contextmanager
def crew(jobs):
    """Runs each job in a process of its own. The block begins when all are ready, and gets a call for their answers."""
    _processes.set_forkserver_preload(
        ["benchmarks.subjects.peers", "worktray.client.backends.local", "worktray.client.backends.remote"]
    )
    start_line = _processes.Barrier(len(jobs) + 1)
    with _processes.Pool(len(jobs), _join, [start_line]) as pool:
        running = [pool.apply_async(job, error_callback=lambda _: start_line.abort()) for job in jobs]
        with suppress(BrokenBarrierError):
            start_line.wait(PATIENCE)
        if start_line.broken:
            for job in running:
                with suppress(BrokenBarrierError):  # the cause is another job's error
                    job.get(PATIENCE)
        yield lambda: [job.get(PATIENCE) for job in running]
