"""What one robot's take and finish costs, when the tray holds much else."""

from functools import partial
from logging import getLogger
from unittest import mock

from benchmarks import work
from benchmarks.harness import DATABASES, Row, alternate, benchmark, expect, milliseconds, now

_SAMPLE = 200
_RARE = {"type": "refund", "stage": "review", "tags": ["rare"], "priority": "low"}
_FILTERS = {
    "a rare tag": {"tags": "rare"},
    "a name prefix": {"name": "RARE-*"},
    "a type": {"type": "refund"},
    "a stage": {"stage": "review"},
}


@benchmark("takes.size", on=DATABASES)
def size(lab, setup):
    """A take with 1,000,000 items in the queue, against 1,000"""
    many = lab.count(work.MILLION)
    for state in ("waiting", "finished", "postponed"):
        with lab.stocked(setup, many, state) as large, lab.stocked(setup, 1000, state) as small:
            yield _against(lab, f"Take with {many:,} {state}", large, f"1,000 {state}", small, at_most=1.5)


@benchmark("takes.neighbours", on=DATABASES)
def neighbours(lab, setup):
    """A small queue beside a huge one, and one of 1,000 queues, against a queue alone"""
    many = lab.count(work.MILLION)
    with lab.tray(setup) as alone, lab.stocked(setup, many) as huge, lab.tray(setup) as crowded:
        yield _against(lab, f"Take beside a queue of {many:,}", huge, "alone", alone, at_most=1.2, queue="small")
        with huge.queue("small") as small:
            small.delete(force=True)
        with crowded.connect() as tray:
            for number in range(999):
                tray.create_queue(f"other-{number}").add_many(work.items(10))
        yield _against(lab, "Take in one of 1,000 queues", crowded, "alone", alone, at_most=1.2, queue="small")


def _against(lab, case, place, other_case, other_place, at_most, queue=work.QUEUE):
    def cost(queue):
        return 1e6 / work.topped_up_rate(queue, _SAMPLE)

    with place.queue(queue) as one, other_place.queue(queue) as other:
        costs = alternate({case: partial(cost, one), other_case: partial(cost, other)}, 2 * lab.rounds)
    return Row(case, "µs", costs, at_most=at_most)


@benchmark("takes.filters", on=DATABASES)
def filters(lab, setup):
    """A take with a filter, behind 1,000,000 items that do not match, against a plain take"""
    with lab.stocked(setup, lab.count(work.MILLION)) as place, place.queue() as queue:
        names = (f"RARE-{number}" for number in range(work.MILLION))

        def cost(choose):
            ids = [queue.add(work.payload(0), name=next(names), **_RARE).id for _ in range(30)]
            took = milliseconds(lambda: queue.take(**choose(ids)).succeed(), limit=0.2, times=len(ids))
            queue.delete_all(name="RARE-*")
            return 1000 * took

        lanes = {case: partial(cost, lambda _, given=given: given) for case, given in _FILTERS.items()}
        lanes |= {"an id": partial(cost, lambda ids: {"id": ids.pop()})}
        costs = alternate(lanes | {"plain": partial(cost, lambda _: {})}, lab.rounds)
    for case in lanes:
        yield Row(f"Filter by {case}", "µs", {name: costs[name] for name in (case, "plain")}, at_most=3)


@benchmark("takes.rules", on=DATABASES)
def rules(lab, setup):
    """One robot in a queue with rules, or whose items fail, against a plain one. Its log is off"""
    guarded = {"max_in_progress": 8, "breaker_failures": 5}
    timed = guarded | {"rate": "100000/s", "hours": "00:00-24:00", "time_zone": "UTC"}
    cases = {
        "A robot with a capacity and a breaker": (guarded, work.topped_up_rate),
        "A robot with a rate and hours as well": (timed, work.topped_up_rate),
        "A robot whose items fail": ({}, _failing_rate),
        "A robot whose items fail and are retried": ({"max_retries": 1}, _failing_rate),
        "plain": ({}, work.topped_up_rate),
    }
    with lab.tray(setup) as place, place.connect() as tray, mock.patch.object(getLogger("worktray"), "disabled", True):
        lanes = {case: partial(rate, tray.create_queue(case, **given), 300) for case, (given, rate) in cases.items()}
        rates = alternate(lanes, 4 * lab.rounds)
    for case in list(cases)[:-1]:
        yield Row(case, "items/s", {each: rates[each] for each in (case, "plain")}, at_least=0.6)


@benchmark("takes.handlers")
def handlers(lab, setup):
    """One robot whose handler returns a result or uses `once`, against one that does nothing"""
    cases = {
        "A robot that returns results": lambda item: work.payload(item.number),
        "A robot that returns results of 20 KB": lambda item: work.payload(item.number, 20_000),
        "A robot that uses `once`": lambda item: item.once("pay", lambda: item.number),
        "plain": lambda item: None,
    }
    with lab.tray(setup) as place, place.connect() as tray:
        queues = {case: tray.create_queue(f"queue {number}") for number, case in enumerate(cases)}
        lanes = {case: partial(work.topped_up_rate, queues[case], 200, handler=cases[case]) for case in cases}
        rates = alternate(lanes, 2 * lab.rounds)
    for case in list(cases)[:-1]:
        yield Row(case, "items/s", {each: rates[each] for each in (case, "plain")})


def _failing_rate(queue, count):
    def fail(item):
        raise ConnectionError("The target system is down.")

    queue.add_many(work.items(count))
    began = now()
    expect(queue.process(fail, limit=count, max_failures=None).failed_application, count, "failures")
    return count / (now() - began)


@benchmark("takes.shapes", on=DATABASES, grid=True)
def shapes(lab, setup):
    """Items and queues of other shapes than the plain ones above"""
    count = lab.count(5000)
    priorities = ["low", "normal", "high", "critical"]
    cases = {
        "Plain": ({}, lambda _: {}),
        "Unique names, in no order": ({}, lambda n: {"name": f"INV-{n * 2654435761 % 2**32}"}),
        "Three tags, a type and a stage": (
            {},
            lambda n: {"tags": ["eu", "q1", f"t{n % 99}"], "type": "a", "stage": "b"},
        ),
        "Mixed priorities, with an SLA": ({"sla": 3600}, lambda n: {"priority": priorities[n % 4]}),
        "A payload schema": ({"payload_schema": {"type": "object", "required": ["vendor"]}}, lambda _: {}),
    }
    with lab.tray(setup) as place:
        for case, (settings, fields) in cases.items():
            items = [item | fields(number) for number, item in enumerate(work.items(count))]
            with place.queue(case, **settings) as queue:
                added = 1000 * count / milliseconds(partial(queue.add_many, items), times=1)
                worked = alternate({"One robot": partial(work.rate, queue, count // 25)}, min(lab.rounds, 25))
            yield Row(case, "items/s", {"Bulk add": added} | worked)
