from datetime import timedelta

import pytest

from tests.support.items import add_with_status
from worktray import Status


def test_an_empty_queue_has_zeros_and_no_times(queue):
    stats = queue.stats()
    assert stats.counts == dict.fromkeys(Status, 0)
    assert (stats.retries, stats.overdue, stats.oldest_waiting_age, stats.mean_handling_time) == (0, 0, None, None)


def test_counts_go_by_the_last_attempt_and_retries_are_counted_apart(queue):
    for status in Status:
        add_with_status(queue, status)
    add_with_status(queue, "failed_application").retry()
    stats = queue.stats()
    assert (stats.counts, stats.retries) == (dict.fromkeys(Status, 1) | {"new": 2}, 1)


def test_the_oldest_waiting_item_need_not_be_the_next(queue, clock):
    add_with_status(queue, "success")
    clock.advance(1000)
    queue.add(priority="low", deadline=timedelta(days=2))
    clock.advance(1000)
    queue.add(priority="low", deadline=timedelta(days=1))
    queue.add(priority="high")
    assert queue.stats().oldest_waiting_age == pytest.approx(1000, abs=30)


def test_an_item_is_overdue_while_it_waits_or_runs_past_its_deadline(queue):
    for status in ("new", "postponed", "in_progress", "success", "failed_business"):
        add_with_status(queue, status, deadline=timedelta(hours=-1))
        add_with_status(queue, status, deadline=timedelta(hours=1))
    assert queue.stats().overdue == 3


def test_handling_time_runs_from_the_take_to_the_ending(queue, clock):
    queue.add_many([{}] * 2)
    clock.advance(5000)
    first, second = queue.take_many(2, lease=None)
    clock.advance(1000)
    first.succeed()
    clock.advance(2000)
    second.fail("down")
    assert queue.stats().mean_handling_time == pytest.approx(2000, abs=30)


def test_the_days_until_a_person_settles_an_item_are_no_handling_time(queue, clock):
    add_with_status(queue, "success")
    abandoned = add_with_status(queue, "abandoned")
    clock.advance(3 * 86_400)
    abandoned.succeed(force=True)
    assert queue.stats().mean_handling_time < 30
