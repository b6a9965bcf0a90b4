"""Many robots in one process, which share their commits."""

import asyncio
import random
from functools import partial

from benchmarks import work
from benchmarks.harness import Row, benchmark, now
from benchmarks.lanes.bullmq import BullMQ
from benchmarks.lanes.persist_queue import PersistQueue
from benchmarks.lanes.pgmq import Pgmq
from benchmarks.lanes.worktray import Worktray
from benchmarks.subjects import peers

PEERS = {"sqlite": PersistQueue, "postgres": Pgmq, "server": BullMQ}
TARGETS = {16: {"sqlite": 4, "postgres": 1.3, "server": 1.6}, 64: {}}


def _side_by_side(count, lane, limit):
    """Each in its fastest way with that many items in hand: pgmq reads and deletes them in steps."""
    if isinstance(lane, Worktray):
        return [peers.shift(partial(lane.work_in_slots, count), limit)]
    if isinstance(lane, Pgmq):
        return [peers.shift(partial(lane.work_in_steps, step=count), limit)]
    return [peers.shift(partial(lane.work_together, count), limit)]


def _against_single_workers(lane, limit):
    return _side_by_side(16, lane, limit) if isinstance(lane, Worktray) else peers.together(lane, limit)


def _race(lab, setup, case, rate, target=None):
    return Row(case, "items/s", peers.rates(lab, setup, [Worktray, PEERS[setup]], peers.Job(case, (), rate)), target)


@benchmark("slots.work")
def slots(lab, setup):
    """Slots with an async handler that does nothing"""
    for count, targets in TARGETS.items():
        rate = partial(peers.work_off, partial(_side_by_side, count), count, 0.8)
        yield _race(lab, setup, f"{count} slots", rate, targets.get(setup))
    if setup == "postgres":
        rate = partial(peers.work_off, _against_single_workers, 16, 0.8)
        yield _race(lab, setup, "16 slots, beside 16 processes that read one item at a time", rate)


@benchmark("slots.add")
def add(lab, setup):
    """Sixteen tasks that add one item at a time"""

    def rate(lab, lane):
        if hasattr(lane, "add_together"):  # persist-queue has one connection, and is fastest with one thread
            lane.add_each = partial(lane.add_together, 16)
            lane.add_each([])  # connects
        return peers.ADD.rate(lab, lane)

    yield _race(lab, setup, "16 adds at a time", rate)


@benchmark("slots.busy")
def busy(lab, setup):
    """The share of their time that sixteen slots spend in handlers of 5 to 50 ms"""
    dice, spans, seconds = random.Random(1), [], lab.seconds(4)

    async def handle(item):
        began = now()
        await asyncio.sleep(dice.uniform(0.005, 0.05))
        spans.append((began, now()))

    with lab.tray(setup) as place, place.queue() as queue:
        queue.add_many(work.items(5000))
        until = now() + seconds
        queue.process(handle, concurrency=16, stop=lambda: now() >= until)
    start = min(began for began, _ in spans)
    in_handlers = sum(min(ended, until) - began for began, ended in spans)
    yield Row("16 slots are busy", "%", {"worktray": 100 * in_handlers / (16 * (until - start))}, at_least=95)
