"""What items that wait for an approval cost the robots, and the approver's inbox."""

from contextlib import contextmanager
from functools import partial

from benchmarks import work
from benchmarks.harness import DATABASES, Row, alternate, benchmark, expect, milliseconds
from benchmarks.lab import Place
from benchmarks.web import Web
from tests.support.crowds import add_asking

_MANY, _FEW = 100_000, 10


@contextmanager
def _asking(lab, kind, count):
    with lab.tray(kind) as place:
        with place.queue() as queue:
            add_asking(queue, place.url, work.items(count), "finance")
            expect(queue.count(postponed="asking"), count, "asking items")
        lab.settle(kind, place.url)
        yield place


@benchmark("questions.waiting", on=DATABASES)
def waiting(lab, setup):
    """A take and the console's inbox with 100,000 items that wait for an approval, against 10"""

    def take(queue):
        return 1e6 / work.topped_up_rate(queue, 200)

    many = lab.count(_MANY)
    names = f"{many:,} waiting", f"{_FEW} waiting"
    with _asking(lab, setup, many) as large, _asking(lab, setup, _FEW) as small:
        with large.queue() as one, small.queue() as other:
            lanes = dict(zip(names, (partial(take, one), partial(take, other)), strict=True))
            yield Row("Take beside 100,000 approvals", "µs", alternate(lanes, 2 * lab.rounds), at_most=1.1)
        with _inbox(lab, large) as one, _inbox(lab, small) as other:
            yield Row(
                "Inbox with 100,000 approvals",
                "ms",
                alternate(dict(zip(names, (one, other), strict=True)), lab.rounds),
                at_most=1.2,
            )


@contextmanager
def _inbox(lab, place):
    with place.connect() as tray:
        token = tray.tokens.create("anna", "approver", groups="finance")
    with lab._reached("server", place) as served:
        web = Web(Place(served.url, token))
        expect(web.get("/approvals").data.count(b"<article"), _FEW, "items on the page")
        yield partial(milliseconds, partial(web.get, "/approvals"), limit=0.3)
