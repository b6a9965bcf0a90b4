"""How soon a waiter in another process has its item or message, and what waiting costs."""

import random
import statistics
import time
from contextlib import ExitStack, closing
from functools import partial

from benchmarks.harness import Row, alternate, benchmark, crew, expect, now
from benchmarks.lanes.dbos import Dbos
from benchmarks.lanes.everyone import WAITERS
from benchmarks.lanes.worktray import Worktray, WorktrayMessages
from benchmarks.work import payload


@benchmark("waiting.round-trips", on=["postgres"])
def round_trips(lab, setup):
    """Message round trips between two workflows"""

    def run(kind):
        with kind.fresh(lab, setup) as lane:
            ends = [partial(_call, kind, lane.address, *job) for job in (["ask", lab.seconds(1)], ["answer"])]
            with crew(ends) as answers:
                (numbers, took), _ = answers()
        expect(numbers, list(range(len(numbers))), "replies")
        return len(numbers) / took

    rates = alternate({kind.name: partial(run, kind) for kind in (WorktrayMessages, Dbos)}, lab.rounds)
    yield Row(round_trips.__doc__, "trips/s", rates, at_least=4)


@benchmark("waiting.wake-up")
def wake_up(lab, setup):
    """From the start of an add or send until the waiter has it; and the waiter's CPU time while idle"""
    own = {"take": Worktray, "receive": WorktrayMessages}
    peers = {kind.name: kind for kind in WAITERS[setup]}
    delays, idle = _watch_all(lab, setup, own | peers)
    target = None if setup == "server" else 0.5
    for call in own:
        figures = {Worktray.name: delays[call]} | {name: delays[name] for name in peers}
        yield Row(f"Wake a waiting {call}", "ms", figures, at_most=target)
    for call in own:
        yield Row(f"CPU of an idle {call}", "% of a core", {Worktray.name: idle[call]}, at_most=1)


def _watch_all(lab, setup, kinds):
    """All wait at once, and get an item in turn at uneven times. The last comes after a long silence."""
    count, pauses = round(lab.seconds(40)), random.Random(1)
    with ExitStack() as stack:
        lanes = [stack.enter_context(kind.fresh(lab, setup)) for kind in kinds.values()]
        with crew([partial(_watch, type(lane), lane.address, count) for lane in lanes]) as answers:
            time.sleep(0.5)
            for number in range(count):
                if number == count - 1:
                    time.sleep(lab.seconds(5))
                for lane in lanes:
                    time.sleep(pauses.uniform(0.01, 0.05))
                    lane.add_each([payload(number) | {"sent": now()}])
            delays, idle = zip(*answers(), strict=True)
    return dict(zip(kinds, delays, strict=True)), dict(zip(kinds, idle, strict=True))


def _watch(kind, address, count):
    seen = []
    _call(kind, address, "watch", count, lambda body: seen.append((now(), time.process_time(), body)))
    times, cpu_times, bodies = zip(*seen, strict=True)
    expect([body["number"] for body in bodies], list(range(count)), "what came")
    delay = statistics.median(at - body["sent"] for at, body in zip(times, bodies, strict=True))
    return 1000 * delay, 100 * (cpu_times[-1] - cpu_times[-2]) / (times[-1] - times[-2])


def _call(kind, address, method, *arguments):
    with closing(kind(address)) as lane:
        return getattr(lane, method)(*arguments)
