"""The clock was wrong by a month and has been set back. No time that was stored meanwhile may stall a queue."""

import pytest

MONTH = 30 * 86_400


@pytest.fixture
def set_back(queue, clock):
    clock.advance(MONTH)
    return lambda: clock.advance(-MONTH)


def test_retention_goes_on(queue, clock, set_back):
    queue.configure(keep_for=60).count()
    set_back()
    queue.add()
    queue.take().succeed()
    clock.advance(200)
    assert queue.count() == 0


def test_an_open_breaker_is_probed(queue, clock, set_back):
    queue.configure(breaker_failures=1).add_many([{}] * 2)
    queue.take().fail("down")
    set_back()
    assert queue.take()


def test_the_item_of_a_dead_robot_is_abandoned(queue, clock, set_back):
    item = queue.add()
    queue.take(lease=600)
    set_back()
    assert queue.take() is None
    clock.advance(601)
    assert item.refresh().status == "abandoned"
