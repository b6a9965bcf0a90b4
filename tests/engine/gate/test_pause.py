from datetime import timedelta

import pytest

import worktray


def test_a_pause_with_an_end_resumes_by_itself(queue, clock):
    queue.add()
    until = queue.pause(until=timedelta(hours=1)).paused_until
    assert (queue.take(), [(each.cause, each.until) for each in queue.explain().reasons]) == (None, [("paused", until)])
    clock.advance(3601)
    assert (queue.refresh().paused, queue.paused_until) == (False, None)
    assert queue.take()


def test_a_later_pause_with_no_end_lasts(queue, clock):
    queue.add()
    queue.pause(until=timedelta(hours=1)).pause()
    clock.advance(3601)
    assert queue.take() is None


def test_a_pause_that_would_be_over_already_is_refused(queue):
    with pytest.raises(worktray.InvalidInput, match=r"until: .* has passed already"):
        queue.pause(until="2020-01-01")
    assert not queue.refresh().paused


def test_a_waiting_robot_wakes_when_the_pause_ends(queue, no_polling):
    queue.add()
    until = queue.pause(until=timedelta(seconds=0.3)).paused_until
    assert until is None or queue.take(wait=600).started_at >= until
