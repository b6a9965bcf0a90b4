"""An item that waited for a batch waits again when the batch gets more work, until a robot takes it."""

from datetime import timedelta

import pytest

from tests.support.items import drain
from worktray import InvalidInput


@pytest.fixture
def failed(queue):
    queue.add(name="first", batch="march")
    return queue.take().fail("no such vendor", business=True)


@pytest.fixture
def reports(tray):
    return tray.create_queue("reports")


@pytest.mark.parametrize("by", ["add", "add_many", "then", "retry", "retry_all", "release"])
def test_a_freed_item_waits_again(queue, failed, reports, by):
    report = reports.add(after_batch=queue.batch("march"), tags="monthly")
    assert report.status == "new"
    more = {"batch": "march"}
    {
        "add": lambda: queue.add(**more),
        "add_many": lambda: queue.add_many([more]),
        "then": lambda: queue.take(id=queue.add().id).succeed(then={queue.name: [more]}),
        "retry": failed.retry,
        "retry_all": lambda: queue.retry_all("failed_business"),
        "release": lambda: failed.release(force=True),
    }[by]()
    assert (reports.take(), reports.take(tags="monthly"), report.refresh().blocked) == (None, None, True)
    queue.take().succeed()
    assert reports.take(tags="monthly") == report


def test_an_item_that_also_waits_for_a_time_keeps_both_waits(queue, failed, reports, clock):
    report = reports.add(after_batch=queue.batch("march"), not_before=timedelta(hours=1))
    queue.add(batch="march")
    clock.advance(3700)
    assert reports.take() is None
    queue.take().succeed()
    assert reports.take() == report


def test_an_item_that_a_robot_took_or_a_person_let_go_does_not_wait_again(queue, failed, reports):
    reports.add(name="taken", after_batch=queue.batch("march"))
    held = reports.take()
    queue.add(batch="march")
    reports.add(name="let go", after_batch=queue.batch("march")).release(force=True)
    queue.add(batch="march")
    assert (held.succeed().status, drain(reports)) == ("success", ["let go"])


def test_a_circle_through_an_item_that_would_wait_again_is_refused(queue, failed):
    report = queue.add(after_batch="march")
    with pytest.raises(InvalidInput, match="wait forever"):
        queue.add(batch="march", after=[report])
    assert queue.take() == report


@pytest.mark.on("postgres")
@pytest.mark.parametrize("order", [1, -1])
def test_a_batch_grows_while_its_last_item_ends(queue, reports, race, order):
    queue.add(batch="march")
    reports.add(after_batch=queue.batch("march"))
    race(*[queue.take().succeed, lambda: queue.add(batch="march")][::order])
    assert reports.take() is None
    queue.take().succeed()
    assert reports.take()


@pytest.mark.on("postgres")
@pytest.mark.parametrize("are_done", [False, True])
def test_two_adds_at_once_make_no_circle(queue, race, are_done):
    queue.add_many([{"batch": "x"}, {"batch": "y"}])
    if are_done:
        queue.succeed_many(queue.take_many(2))
    with pytest.raises(InvalidInput, match="wait forever"):
        race(lambda: queue.add(batch="x", after_batch="y"), lambda: queue.add(batch="y", after_batch="x"))
    assert queue.count() == 3
