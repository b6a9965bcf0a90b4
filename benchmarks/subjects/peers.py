"""The same five jobs for worktray and for its peers."""

from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import NamedTuple

from benchmarks.harness import Row, alternate, benchmark, crew, expect, for_seconds, handled_once, now, ready, seconds
from benchmarks.lanes.everyone import BARE, QUEUES
from benchmarks.lanes.huey import Huey
from benchmarks.lanes.worktray import Worktray
from benchmarks.work import SMALL, STEP, payload

WAITING = 20_000
DOCUMENT, DOCUMENTS = 20_000, 2000
"""The bytes of a large payload, and how many of those wait."""


class Job(NamedTuple):
    case: str
    methods: tuple[str, ...]
    """A lane takes part if it has one of these."""
    rate: Callable


class Shift(NamedTuple):
    """The numbers of the items that a robot did while it warmed up and while it was timed."""

    warm_up: list[int]
    timed: list[int]
    began: float
    ended: float


def race(lab, setup, job, **targets):
    kinds = [kind for kind in (Worktray, *QUEUES[setup]) if any(hasattr(kind, name) for name in job.methods)]
    return Row(job.case, "items/s", rates(lab, setup, kinds, job), targets.get(setup))


def rates(lab, setup, kinds, job):
    def run(kind):
        with kind.fresh(lab, setup) as lane:
            return job.rate(lab, lane)

    return alternate({kind.name: partial(run, kind) for kind in kinds}, lab.rounds)


def _payloads(lab, size=SMALL):
    count = max(lab.count(WAITING), 5 * STEP) if size == SMALL else lab.count(DOCUMENTS)
    return [payload(number, size) for number in range(count)]


def _add_each(lab, lane):
    payloads = _payloads(lab)
    unsent = iter(payloads)
    took = seconds(lane.add_each, for_seconds(lab.seconds(0.8), unsent))
    sent = len(payloads) - len(list(unsent))
    expect(lane.left(), sent, "items stored")
    return sent / took


def _add_many(lab, lane, size=SMALL):
    payloads = _payloads(lab, size)
    took = seconds(lane.add_many, payloads)
    expect(lane.left(), len(payloads), "items stored")
    return len(payloads) / took


def work_off(way, at_once, limit, lab, lane, size=SMALL):
    payloads, limit = _payloads(lab, size), lab.seconds(limit)
    lane.fill(payloads)
    lab.analyze(lane.address)
    shifts = _by_its_workers(lane, at_once, limit) if hasattr(lane, "run_workers") else way(lane, limit)
    handled_once([number for shift in shifts for number in shift.warm_up + shift.timed], len(payloads), lane.left())
    took = max(shift.ended for shift in shifts) - min(shift.began for shift in shifts)
    return sum(len(shift.timed) for shift in shifts) / took


def _by_its_workers(lane, count, limit):
    """Timed from the first item to the last, so that starting and stopping the workers does not count."""
    times, numbers = zip(*lane.run_workers(count, limit), strict=True)
    return [Shift(list(numbers[:1]), list(numbers[1:]), times[0], times[-1])]


def shift(work, limit, wait_for_others=lambda: None):
    warm_up = work(now() + 0.005)  # connections are made, and statements prepared
    wait_for_others()
    began = now()
    return Shift(warm_up, work(began + limit), began, now())


def _alone(lane, limit):
    return [shift(lane.work, limit)]


def _in_steps(lane, limit):
    return [shift(lane.work_in_steps, limit)]


def together(lane, limit):
    if hasattr(lane, "work_together"):
        return [shift(partial(lane.work_together, 16), limit)]
    with crew([partial(_robot, type(lane), lane.address, limit)] * 16) as shifts:
        return shifts()


def _robot(kind, address, limit):
    with closing(kind(address)) as lane:
        return shift(lane.work, limit, ready)


ADD = Job("One add a commit", ("add_each",), _add_each)
BULK = Job("Bulk add", ("add_many",), _add_many)
ROBOT = Job("One robot, take to finish", ("work", "run_workers"), partial(work_off, _alone, 1, 0.8))
SIXTEEN = Job("Sixteen robots", ROBOT.methods, partial(work_off, together, 16, 1.2))
STEPS = Job("Steps of 1,000", ("work_in_steps", "run_workers"), partial(work_off, _in_steps, STEP, 0.8))


@benchmark("peers.robot")
def robot(lab, setup):
    """One robot, take to finish"""
    yield race(lab, setup, ROBOT, sqlite=1.3, postgres=2, server=0.7)
    if setup == "sqlite":
        case = "One robot, beside huey, which deletes an item as it is taken"
        yield Row(case, "items/s", rates(lab, setup, [Worktray, Huey], ROBOT))


@benchmark("peers.sixteen")
def sixteen(lab, setup):
    """Sixteen robots"""
    yield race(lab, setup, SIXTEEN, server=0.8)


@benchmark("peers.steps")
def steps(lab, setup):
    """Steps of 1,000"""
    yield race(lab, setup, STEPS, sqlite=2, postgres=0.9, server=2)


@benchmark("peers.add")
def add(lab, setup):
    """One add a commit"""
    yield race(lab, setup, ADD, postgres=0.8, server=0.6)


@benchmark("peers.bulk")
def bulk(lab, setup):
    """Bulk add, in which worktray's items have unique names"""
    yield race(lab, setup, BULK, sqlite=2, postgres=0.9, server=4)


@benchmark("peers.large")
def large(lab, setup):
    """One robot and a bulk add, with payloads of 20 KB"""
    for job, case in ((ROBOT, "One robot"), (BULK, "Bulk add")):
        yield race(lab, setup, Job(f"{case}, with payloads of 20 KB", job.methods, partial(job.rate, size=DOCUMENT)))


@benchmark("peers.bare", on=list(BARE))
def bare(lab, setup):
    """A synced commit into a table with no index"""
    yield Row("For scale: bare synced commits", "items/s", rates(lab, setup, [BARE[setup]], ADD))
