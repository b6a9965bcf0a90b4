"""What subscriptions cost a robot, and how soon an event reaches a webhook."""

import os
import time
from contextlib import closing
from functools import partial
from unittest import mock

from benchmarks import work
from benchmarks.harness import DATABASES, Row, alternate, benchmark, for_seconds, now
from tests.support.receivers import Hook
from worktray.delivery.deliverer import Deliverer
from worktray.engine.core.cipher import new_key
from worktray.engine.dispatch import Engine
from worktray.storage import open_storage

_WITH_KEY = mock.patch.dict(os.environ, WORKTRAY_KEY=new_key())


@benchmark("notifications.robot", on=DATABASES)
def robot(lab, setup):
    """One robot whose items succeed, with a subscription against with none"""
    cases = {
        "A robot with the default events subscribed": (None, 0.95),
        "A robot with its successes subscribed": ("success", 0.7),
    }

    def rate(queue):
        queue.add_many(work.items(300, batch=f"batch {now()}"))
        return work.rate(queue, 300)

    with _WITH_KEY, lab.tray(setup) as place, place.connect() as tray:
        queues = {name: tray.create_queue(name) for name in (*cases, "none")}
        for case, (on, _) in cases.items():
            tray.subscribe(case, "https://example.org/never-sent", on=on, queues=case)
        rates = alternate({name: partial(rate, queue) for name, queue in queues.items()}, 4 * lab.rounds)
    for case, (_, target) in cases.items():
        yield Row(case, "items/s", {name: rates[name] for name in (case, "none")}, at_least=target)


@benchmark("notifications.delay", on=DATABASES)
def delay(lab, setup):
    """From a failure until a webhook has its event"""
    delays = []
    with (
        _WITH_KEY,
        lab.tray(setup) as place,
        place.connect() as tray,
        Hook() as hook,
        closing(open_storage(place.url, timeout=60)) as storage,
        Deliverer(Engine(storage)),
    ):
        queue, hook.secret = tray.create_queue(work.QUEUE), tray.subscribe("hook", hook.url).secret
        for count in for_seconds(lab.seconds(4)):
            queue.add()
            item, began = queue.take(), now()
            item.fail("down")
            while len(hook.accepted) <= count:
                time.sleep(0.001)
            delays.append(now() - began)
    yield Row("Slowest event to reach a webhook", "ms", {"worktray": 1000 * max(delays)}, at_most=1000)
