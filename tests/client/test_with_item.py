"""`with item:` ends a held item, unless the body did."""

from datetime import timedelta

import pytest

from tests.support.items import attempts, notes
from worktray import BusinessError, Error, InvalidInput, NotHolder


@pytest.fixture
def item(queue):
    queue.add()
    return queue.take()


def test_no_exception_means_success(item):
    with item as entered:
        entered.update(result="R-77")
    assert (item.status, item.refresh().result) == ("success", "R-77")


def test_a_business_error_is_a_business_failure_and_stops_there(item):
    class UnknownVendor(BusinessError):
        pass

    with item:
        raise UnknownVendor("no such vendor")
    assert (item.refresh().status, item.error) == ("failed_business", "no such vendor")


def test_another_exception_is_stored_with_its_traceback_and_passes_through(item):
    with pytest.raises(TimeoutError), item:
        raise TimeoutError("no answer\0")
    assert item.refresh().status == "failed_application"
    assert item.error.startswith("TimeoutError: no answer")
    assert "Traceback" in item.error
    assert "test_with_item.py" in item.error


def test_ctrl_c_and_system_exit_abandon_the_item_and_pass_through(queue):
    for stop in (KeyboardInterrupt, SystemExit):
        queue.configure(max_retries=1).add()
        with pytest.raises(stop), queue.take() as item:
            raise stop
        assert stop.__name__ in item.error
    assert attempts(queue) == [(1, "abandoned")] * 2


def test_an_ending_in_the_body_stands(queue):
    queue.add_many([{}] * 3)
    with queue.take() as item:
        item.postpone(timedelta(hours=1))
    with queue.take() as item:
        item.fail("down")

    def succeed_and_crash():
        with queue.take() as item:
            item.succeed()
            raise TimeoutError

    with pytest.raises(TimeoutError):
        succeed_and_crash()
    assert [status for _, status in attempts(queue)] == ["postponed", "failed_application", "success"]


def test_done_work_whose_result_cannot_be_stored_is_abandoned_and_not_retried(queue, item):
    queue.configure(max_retries=3, retry_on=["failed_application", "abandoned"])
    with pytest.raises(InvalidInput), item:
        item.succeed(float("nan"))
    assert attempts(queue) == [(1, "abandoned")]


def test_after_a_refused_success_no_other_ending_has_the_work_done_again(queue):
    queue.configure(max_retries=3, retry_on=["failed_application", "failed_business", "abandoned"])
    endings = [
        lambda item: item.fail("could not save"),
        lambda item: item.fail("could not save", business=True),
        lambda item: item.abandon("could not save"),
        lambda item: item.release(),
        lambda item: item.postpone(timedelta(hours=1)),
    ]
    for end in endings:
        queue.add()
        item = queue.take()
        with pytest.raises(InvalidInput):
            item.succeed(float("nan"))
        assert "The work was done" in end(item).error
    assert attempts(queue) == [(1, "abandoned")] * len(endings)


def test_a_refused_success_can_be_reported_again(item):
    with pytest.raises(InvalidInput):
        item.succeed(float("nan"))
    assert item.succeed("no number").status == "success"


def test_the_robot_is_told_if_it_lost_the_item(tray, item):
    with pytest.raises(NotHolder), item:
        tray.item(item.id).fail("cancelled", business=True, force=True)
    assert item.refresh().status == "failed_business"


def test_losing_the_item_does_not_hide_the_exception_of_the_body(tray, item):
    tray.item(item.id).succeed(force=True)
    with pytest.raises(TimeoutError), item:
        raise TimeoutError("no answer")
    assert "no answer" in notes(item)


def test_a_refused_checkpoint_is_no_failure_to_retry(queue, item, clock):
    queue.configure(max_retries=1)
    clock.advance(86_401)
    with pytest.raises(NotHolder), item:
        item.update(stage="paid")
    assert attempts(queue) == [(1, "abandoned")]


def test_a_mistake_in_a_call_on_the_item_is_a_failure_like_any_other(item):
    with pytest.raises(Error), item:
        item.read_file("no such file.pdf")
    assert item.refresh().status == "failed_application"
