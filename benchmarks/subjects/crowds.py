"""Calls that meet a crowd of items: with a common tag, that come due at once, or that wait for batches."""

import time
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime, timedelta
from functools import partial
from multiprocessing import get_context

from benchmarks import work
from benchmarks.harness import DATABASES, Row, alternate, benchmark, expect, milliseconds, now


@benchmark("crowds.tags", on=DATABASES)
def tags(lab, setup):
    """A take with a common and a rare tag, behind 300,000 items with the common one, against a plain take"""
    with lab.tray(setup) as place, place.queue() as queue:
        queue.add_many(work.items(lab.count(300_000), tags=["all"]))
        lab.settle(setup, place.url)

        def cost(tags):
            queue.add_many(work.items(100, tags=["all", "rare"], batch="rare"))
            took = milliseconds(lambda: queue.take(tags=tags).succeed(), limit=0.2, times=30)
            queue.delete_all(batch="rare")
            return 1000 * took

        lanes = {f"`{tags}`": partial(cost, tags) for tags in ("+all;+rare", "+rare;+all")}
        costs = alternate(lanes | {"plain": partial(cost, None)}, lab.rounds)
    for case in lanes:
        yield Row(f"Filter by {case}", "µs", {name: costs[name] for name in (case, "plain")}, at_most=3)


@benchmark("crowds.due", on=DATABASES)
def due(lab, setup):
    """The longest call of a robot, while a `find` meets 200,000 items that have just come due"""
    count = lab.count(200_000)
    with lab.tray(setup) as place, place.queue() as queue, ProcessPoolExecutor(1, get_context("spawn")) as reader:
        reader.submit(_find, place).result()
        due_at = datetime.now(UTC) + timedelta(seconds=1 + count / 25_000)
        queue.add_many(work.items(count, not_before=due_at))
        lab.settle(setup, place.url)
        time.sleep(max(due_at.timestamp() - time.time(), 0) + 0.01)
        found, waits = reader.submit(_find, place), []
        while not (waits and found.done()):
            began = now()
            item = queue.take()
            taken = now()
            expect(item.succeed().payload["number"], len(waits) // 2, "the next item")
            waits += [taken - began, now() - taken]
        expect(queue.count(status="new"), count - len(waits) // 2, "new items")
    yield Row("Longest call while 200,000 items come due", "ms", {"longest": 1000 * max(waits)}, at_most=100)


def _find(place):
    with place.queue() as queue:
        queue.find(limit=1, count_up_to=1)


@benchmark("crowds.batches", on=DATABASES)
def batches(lab, setup):
    """The cost for each item, with 20,000 items or batches that wait against 2,000"""

    def delete_batch(queue, count):
        queue.add_many([{"batch": "march"}] * count)
        queue.add_many([{"after_batch": "march"}] * count)
        work.finish(queue, count)
        return partial(queue.delete_all, batch="march")

    def add_chain(queue, count):
        queue.add(batch=0)
        return partial(queue.add_many, ({"batch": n + 1, "after_batch": n} for n in range(count)))

    def cost(prepare, count):
        with lab.tray(setup) as place, place.queue() as queue:
            return 1000 * milliseconds(prepare(queue, count), times=1) / count

    many = lab.count(20_000)
    for case, prepare in {
        "Deleting a batch that 20,000 wait for, per item": delete_batch,
        "Adding 20,000 chained batches, per batch": add_chain,
    }.items():
        yield Row(case, "µs", {f"{count:,}": cost(prepare, count) for count in (many, many // 10)}, at_most=2)
