"""What logs cost a robot, and an item's page."""

import logging
from functools import partial

from benchmarks import work
from benchmarks.harness import Row, alternate, benchmark, expect, milliseconds, now
from benchmarks.web import Web
from worktray.client.robot import Limits, RobotLoop, run
from worktray.protocol.operations.work import Take

_LINES = 10
_log = logging.Logger("robot", logging.INFO)  # it has no parent, whose handlers would print
_log.addHandler(logging.NullHandler())


def _silent(item):
    pass


def _logging(item):
    for line in range(_LINES):
        _log.info("Line %d of invoice %s is entered", line, item.number)


def _awaited(handler):
    async def handle(item):
        handler(item)

    return handle


def _process(queue, handler, slots):
    return queue.process(handler, concurrency=slots)


def _process_unrecorded(queue, handler, slots):
    """The loop of `process`, without the part that collects evidence."""
    take, limits = Take.parse({"queue": queue.id, "lease": 60}), Limits.parse({"concurrency": slots})
    return run(RobotLoop(queue._link, take, limits, handler, None, None, None, None))


@benchmark("evidence.robot")
def robot(lab, setup):
    """A robot that logs nothing, and one that logs ten lines an item, against a loop that collects no evidence"""

    def rate(process, handler, slots):
        count = lab.count(1000 if slots == 1 else 3000)
        queue.add_many(work.items(count))
        began = now()
        counts = process(queue, handler if slots == 1 else _awaited(handler), slots)
        took = now() - began
        expect(counts.success, count, "successes")
        expect(len(queue.find(order="newest", limit=1)[0].read_log()), _LINES * (handler is _logging), "lines")
        return count / took

    with lab.tray(setup) as place, place.queue() as queue:
        for slots, who in ((1, "One robot"), (16, "16 slots")):
            lanes = {
                "no lines": partial(rate, _process, _silent, slots),
                "ten lines": partial(rate, _process, _logging, slots),
                "no evidence": partial(rate, _process_unrecorded, _silent, slots),
            }
            rates = alternate(lanes, lab.rounds)
            for lane, target in (("no lines", 0.97), ("ten lines", 0.7)):
                figures = {name: rates[name] for name in (lane, "no evidence")}
                yield Row(f"{who}, {lane} an item", "items/s", figures, at_least=target if slots == 1 else None)


@benchmark("evidence.page", on=["server"])
def page(lab, setup):
    """An item's page with 100,000 logs in the tray, against 100"""
    many = lab.count(100_000)
    with lab.tray(setup) as large, lab.tray(setup) as small:
        lanes = {}
        for place, count in ((large, many), (small, 100)):
            with place.queue() as queue:
                queue.add_many(work.items(count))
                queue.process(_awaited(_logging), concurrency=64)
            visit = partial(Web(place).get, f"/items/{count // 2}")
            expect(visit().data.count(b"is entered"), _LINES, "lines on the page")
            lanes[f"{count:,} logs"] = partial(milliseconds, visit)
        yield Row(f"An item's page, with {many:,} logs", "ms", alternate(lanes, lab.rounds), at_most=1.1)
