import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

import worktray
from tests.support.items import succeed_and_take


def test_no_more_than_the_capacity_is_in_progress(queue, clock):
    queue.configure(max_in_progress=3).add_many([{}] * 10)
    first, *_ = queue.take_many(5, lease=30)
    assert queue.take() is None
    first.postpone()
    assert len(queue.take_many(5, lease=None)) == 1

    clock.advance(31)  # two robots have died
    assert len(queue.take_many(5)) == 2
    assert queue.configure(max_in_progress=1).take() is None
    assert len(queue.configure(max_in_progress=None).take_many(5)) == 4


def test_sixteen_robots_never_exceed_the_capacity(url, queue):
    queue.configure(max_in_progress=3).add_many([{"batch": "all"}] * 64)
    start, seen = threading.Barrier(16), []

    def robot(number):
        with worktray.connect(url, worker=f"robot-{number}") as tray:
            own = tray.queue(queue.name)
            start.wait()
            batch = own.batch("all")
            own.process(lambda item: seen.append(own.count(status="in_progress")), wait=20, stop=lambda: batch.done)

    with ThreadPoolExecutor(16) as threads:
        list(threads.map(robot, range(16)))
    assert len(seen) == 64
    assert max(seen) <= 3


def test_overdue_first_puts_overdue_items_before_all_others(queue):
    queue.add(name="urgent", priority="critical", deadline=timedelta(hours=1))
    queue.add(name="plain")
    queue.add(name="overdue and low", priority="low", deadline=timedelta(hours=-2))
    queue.add(name="overdue", deadline=timedelta(hours=-1))
    assert queue.take().release().name == "urgent"

    queue.configure(overdue_first=True)
    assert queue.take(offset=2).release().name == "urgent"
    assert [item.name for item in queue.take_many(9)] == ["overdue", "overdue and low", "urgent", "plain"]


@pytest.mark.on("sqlite")
def test_bad_settings_are_refused(queue):
    for name, value in (("max_in_progress", 0), ("breaker_failures", 0), ("breaker_cooldown", -1), ("keep_for", -1)):
        with pytest.raises(worktray.InvalidInput, match=name):
            queue.configure(**{name: value})


def test_a_robot_gets_no_next_item_while_a_lowered_capacity_is_full(queue):
    queue.configure(max_in_progress=2).add_many([{}] * 5)
    queue.take()
    assert queue.process(lambda item: queue.configure(max_in_progress=1) and None).success == 1


def test_ending_an_item_frees_no_place_in_another_queue(tray, queue):
    full = tray.create_queue("full", max_in_progress=1)
    full.add_many([{}] * 2)
    full.take()
    queue.configure(max_in_progress=1).add()
    assert succeed_and_take(queue.take(), "full") is None
