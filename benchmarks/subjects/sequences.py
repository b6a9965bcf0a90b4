"""Sequences: a take behind a long one and among many, a robot's rate on them, and their import."""

from contextlib import ExitStack
from functools import partial

from benchmarks import work
from benchmarks.harness import DATABASES, Row, alternate, benchmark, expect, milliseconds, seconds


def _in_sequences(count, sequences):
    return (item | {"sequence": f"account-{n % sequences}"} for n, item in enumerate(work.items(count)))


@benchmark("sequences.takes", on=DATABASES)
def takes(lab, setup):
    """A take and its success, with 1,000,000 items in one sequence or with 100,000 sequences, against a small queue"""
    million, many = lab.count(work.MILLION), lab.count(100_000)
    shapes = {"small": (2000, 10), "long": (million, 1), "many": (3 * many, many), "ahead": (million, 1)}
    with ExitStack() as stack:
        lanes = {}
        for name, shape in shapes.items():
            place = stack.enter_context(lab.tray(setup))
            queue = stack.enter_context(place.queue(timeout=600))
            queue.add_many(_in_sequences(*shape))
            if name == "ahead":
                queue.take().abandon("It needs a person.")
                queue.add_many(item | {"sequence": f"other-{n % 10}"} for n, item in enumerate(work.items(2000)))
            lab.settle(setup, place.url)
            lanes[name] = partial(milliseconds, lambda queue=queue: queue.take().succeed(), limit=0.3, times=100)
        costs = alternate(lanes, lab.rounds)
    for name, case in {
        "long": "From one sequence of 1,000,000",
        "ahead": "With a stuck sequence of 1,000,000 ahead",
        "many": "Among 100,000 sequences",
    }.items():
        yield Row(case, "µs", {name: 1000 * costs[name], "small": 1000 * costs["small"]}, at_most=1.5)


@benchmark("sequences.robot")
def robot(lab, setup):
    """A robot on 100 sequences, against the same items in none"""
    count = lab.count(2000)

    def rate(items, slots):
        with lab.tray(setup) as place, place.queue() as queue:
            queue.add_many(items())
            handler = _do_nothing if slots > 1 else lambda item: None
            took = seconds(queue.process, handler, concurrency=slots)
            expect(queue.count(status="success"), count, "successes")
            return count / took

    kinds = {"sequences": partial(_in_sequences, count, 100), "plain": partial(work.items, count)}
    for case, slots in {"One robot": 1, "16 slots": 16}.items():
        lanes = {name: partial(rate, items, slots) for name, items in kinds.items()}
        yield Row(case, "items/s", alternate(lanes, lab.rounds), at_least=0.7)


async def _do_nothing(item):
    pass


@benchmark("sequences.import", on=DATABASES)
def importing(lab, setup):
    """The cost for each row of an import with sequences, with 200,000 rows against 20,000"""

    def cost(count, sequences):
        with lab.folder() as folder, lab.tray(setup) as place, place.queue() as queue:
            rows = (f"INV-{n},{n % sequences},{n % 9000}\n" for n in range(count))
            (folder / "rows.csv").write_text("Reference,Account,Amount\n" + "".join(rows))
            took = seconds(queue.import_file, folder / "rows.csv", sequence="{Account}")
            expect(queue.count(status="new"), min(count, sequences), "items that can be taken")
            return 1e6 * took / count

    many = lab.count(200_000)
    for case, sequences in {"All in one sequence": 1, "1,000 sequences": 1000, "Each in its own": many}.items():
        yield Row(case, "µs", {f"{count:,}": cost(count, sequences) for count in (many, many // 10)}, at_most=1.5)
