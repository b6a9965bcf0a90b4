"""How fast a queue's robots work and its items arrive. Pure arithmetic; times are seconds."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate
from statistics import median_low
from typing import NamedTuple

LEAST_HISTORY = 10
"""How many items must have finished before a handling time is estimated."""
LONGEST_BREAK = 60.0
"""A robot that has neither held nor waited for an item for this long counts as stopped."""
ARRIVAL_SLICES = 6


class Attempt(NamedTuple):
    worker: str
    ready_at: float
    started_at: float
    finished_at: float
    is_last: bool


class Presence(NamedTuple):
    worker: str
    since: float
    until: float


def handling_time(attempts: Iterable[Attempt], with_breaks: bool) -> float | None:
    """The robot time that one item takes, with its retries. Time in which a robot held several items counts once.

    `with_breaks` adds the gap between two items, if the second was ready throughout the gap.
    """
    busy, finished = 0.0, 0
    free_since: dict[str, float] = {}
    for worker, ready_at, started_at, finished_at, is_last in sorted(attempts, key=lambda each: each.started_at):
        free = free_since.get(worker, started_at)
        was_break = with_breaks and ready_at <= free and started_at - free <= LONGEST_BREAK
        busy += max(0.0, finished_at - (free if was_break else max(free, started_at)))
        free_since[worker] = max(free, finished_at)
        finished += is_last
    return max(busy / finished, 1e-6) if finished >= LEAST_HISTORY else None


def robots_at_work(presences: Iterable[Presence], now: float) -> int:
    """The recent peak of concurrent robots. A script that uses a new worker name for each item thus counts as one."""
    times: dict[str, list[float]] = defaultdict(list)
    for worker, since, until in presences:
        times[worker] += since, until
    stays = [(min(each), max(each)) for each in times.values() if max(each) >= now - LONGEST_BREAK]
    comings_and_goings = sorted((moment, leaves) for stay in stays for leaves, moment in enumerate(stay))
    return max(accumulate(-1 if leaves else 1 for _, leaves in comings_and_goings), default=0)


def arrival_rates(counts: Sequence[Counter[int]], seconds_each: float) -> dict[int, float]:
    """Items a second for each rank, from the counts of equal slices of time. A slice with a bulk import is left out."""
    usual = median_low(count.total() for count in counts)
    steady = [count for count in counts if count.total() <= 3 * usual + 5]
    return {rank: added / (len(steady) * seconds_each) for rank, added in sum(steady, Counter[int]()).items()}
