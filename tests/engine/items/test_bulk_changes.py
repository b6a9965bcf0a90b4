import pytest

from tests.support.items import actions, add_with_status, attempts, drain, names, notes
from worktray import InvalidInput, Status


@pytest.fixture
def one_of_each(queue):
    return {status: add_with_status(queue, status, name=status, tags=["eu"]) for status in Status}


def test_retry_all_retries_each_match_once(queue, one_of_each):
    assert queue.retry_all("abandoned", tags="us") == 0
    assert queue.retry_all(["failed_application", "abandoned"], tags="eu") == 2
    assert queue.retry_all(["failed_application", "abandoned"], all_attempts=True) == 0
    assert drain(queue) == ["new", "failed_application", "abandoned"]
    for status in ("success", "in_progress", [], None):
        with pytest.raises(InvalidInput, match="status"):
            queue.retry_all(status)


def test_retry_all_passes_over_settled_items_unless_it_is_asked_for_them(queue):
    add_with_status(queue, "abandoned", name="do not pay")
    queue.settle_all("abandoned", "failed_business")
    add_with_status(queue, "failed_business", name="open")
    assert (queue.retry_all("failed_business"), drain(queue)) == (1, ["open"])
    assert (queue.retry_all("failed_business", settled=True), drain(queue)) == (1, ["do not pay"])


def test_settle_all_gives_each_match_its_outcome(queue, one_of_each):
    assert queue.settle_all("abandoned", "success", note="On the bank statement.") == 1
    assert names(queue.scan(status="success")) == ["success", "abandoned"]
    assert "On the bank statement." in notes(one_of_each["abandoned"])


def test_update_all_passes_over_held_items(queue, one_of_each):
    queue.add(name="untagged")
    assert queue.update_all({"priority": "high", "stage": "rush"}, tags="eu") == 6
    assert names(queue.scan(priority="normal")) == ["in_progress", "untagged"]
    assert actions(one_of_each["new"]) == ["added", "updated"]


def test_delete_all_passes_over_held_items(queue, one_of_each):
    queue.add(name="untagged")
    assert queue.delete_all(tags="eu") == 6
    assert names(queue.scan()) == ["in_progress", "untagged"]


def test_delete_all_needs_a_filter_that_filters(queue):
    queue.add()
    for filters in ({}, {"name": None}, {"tags": " ; "}, {"search": ""}, {"payload": {}}, {"all_attempts": True}):
        with pytest.raises(InvalidInput, match="needs a filter"):
            queue.delete_all(**filters)
    assert queue.count() == 1


def test_deleting_failures_spares_one_that_a_retry_mended(queue):
    add_with_status(queue, "failed_application").retry()
    queue.take().succeed()
    assert queue.delete_all(status="failed_application", all_attempts=True) == 0
    assert queue.delete_all(status="success") == 1
    assert attempts(queue) == []


def test_a_bulk_change_reaches_every_match_in_its_queue_alone(tray, queue, clock):
    other = tray.create_queue("orders")
    add_with_status(other, "abandoned")
    queue.add_many([{}] * 5100)
    queue.take_many(5100, lease=600)
    clock.advance(601)
    assert queue.retry_all("abandoned") == queue.update_all({"stage": "again"}) == 5100
    assert queue.delete_all(status=list(Status)) == 5100
    assert (attempts(queue), attempts(other)) == ([], [(1, "abandoned")])
