"""Reading an asset, and what a queue's secret assets cost its robots."""

import os
from contextlib import contextmanager
from functools import partial

import worktray
from benchmarks import work
from benchmarks.harness import Row, alternate, benchmark, expect, milliseconds, now
from worktray.engine.core.cipher import new_key

_LOGIN = {"user": "robot-17", "password": "tiger-lily-7"}


@contextmanager
def _robots_tray(lab, setup):
    """A tray with the queues `with` and `without`, of which the first has a secret asset."""
    os.environ.setdefault("WORKTRAY_KEY", new_key())
    with lab.tray(setup) as place, place.connect() as admin:
        for name in ("with", "without"):
            admin.create_queue(name)
        admin.assets.set("erp", _LOGIN, queues="with")
        with worktray.connect(place.url, token=place.token and admin.tokens.create("robot", "robot")) as tray:
            yield tray


@benchmark("assets.read")
def read(lab, setup):
    """Reading a secret asset, against reading an item"""
    with _robots_tray(lab, setup) as tray:
        item = tray.queue("without").add(work.payload(1))
        expect(tray.assets.get("erp"), _LOGIN, "the asset")
        calls = {"asset": partial(tray.assets.get, "erp"), "item": partial(tray.item, item.id)}
        lanes = {name: partial(milliseconds, call) for name, call in calls.items()}
        yield Row("Reading a secret asset, against an item", "ms", alternate(lanes, lab.rounds), at_most=1)


@benchmark("assets.robot")
def robot(lab, setup):
    """A robot that has read a secret asset, against one on a queue with none"""
    count = lab.count(2000)

    def rate(name, handler):
        queue = tray.queue(name)
        queue.add_many(work.items(count))
        began = now()
        counts = queue.process(handler, session=_logged_in if name == "with" else None)
        expect(counts.success, count, "successes")
        return count / (now() - began)

    with _robots_tray(lab, setup) as tray:
        for case, handler in {"": lambda *_: None, ", with results": lambda item, *_: {"paid": item.number}}.items():
            lanes = {name: partial(rate, name, handler) for name in ("with", "without")}
            yield Row(f"A robot that has read a secret{case}", "items/s", alternate(lanes, lab.rounds), at_least=0.9)


@contextmanager
def _logged_in():
    yield worktray.asset("erp")
