from datetime import timedelta

import pytest

from tests.support.items import add_with_status, attempts, drain
from worktray import DuplicateName, Status, WrongStatus

RETRYABLE = ["failed_application", "failed_business", "abandoned"]


def test_by_default_nothing_is_retried(queue, clock):
    for status in RETRYABLE:
        add_with_status(queue, status)
    clock.advance(7 * 86_400)
    assert (queue.take(), queue.count(all_attempts=True)) == (None, 3)


def test_a_retry_is_a_new_item_that_carries_everything_but_the_outcome(tray, queue):
    queue.configure(max_retries=1)
    queue.add(1, name="A", type="t", priority="low", tags=["eu"], deadline="2040-01-01", remarks="r", batch="b")
    failed = queue.take().update(payload=2, result="half").fail("down", stage="logged in")
    retry = tray.item(failed.retried_as)
    for field in ("payload", "name", "type", "priority", "stage", "tags", "deadline", "remarks", "batch"):
        assert getattr(retry, field) == getattr(failed, field) is not None
    assert (retry.status, retry.attempt, retry.retry_of) == ("new", 2, failed.id)
    assert retry.number > failed.number
    assert {retry.result, retry.error, retry.worker, retry.started_at, retry.finished_at, retry.retried_as} == {None}


def test_max_retries_counts_the_retries_of_one_item(queue):
    queue.configure(max_retries=2).add_many([{}] * 2)
    while item := queue.take():
        item.fail("down")
    assert [item.attempt for item in queue.scan(status="failed_application")] == [3, 3]


def test_retry_on_says_which_endings_are_retried(queue):
    queue.configure(max_retries=1)
    for status in RETRYABLE:
        add_with_status(queue, status, name=status)
    assert drain(queue) == ["failed_application"]
    queue.configure(retry_on=["failed_business", "abandoned"])
    for status in RETRYABLE:
        add_with_status(queue, status, name=f"then {status}")
    assert drain(queue) == ["then failed_business", "then abandoned"]


def test_the_wait_before_a_retry_grows_by_the_backoff_up_to_a_day(tray, queue, clock):
    queue.configure(max_retries=4, retry_delay=100, retry_backoff=20).add()
    for delay in (100, 2000, 40_000, 86_400):
        retry = tray.item(queue.take().fail("down").retried_as)
        assert (retry.status, round((retry.not_before - retry.created_at).total_seconds())) == ("postponed", delay)
        clock.advance(delay - 30)
        assert queue.take() is None
        clock.advance(31)
    assert queue.take().attempt == 5


def test_a_person_retries_with_corrections_once_for_each_attempt(queue):
    failed = add_with_status(queue, "failed_business", payload={"amount": -1}, name="INV-1")
    retry = failed.retry(payload={"amount": 1}, priority="high")
    assert (retry.name, retry.payload, retry.priority, retry.attempt) == ("INV-1", {"amount": 1}, "high", 2)
    assert failed.retried_as == retry.id
    assert (failed.refresh().status, failed.payload) == ("failed_business", {"amount": -1})
    with pytest.raises(WrongStatus, match=retry.id):
        failed.retry()
    assert queue.take().fail("down").retry().attempt == 3


def test_only_a_failed_or_abandoned_item_can_be_retried(queue):
    for status in Status:
        item = add_with_status(queue, status)
        if status in RETRYABLE:
            assert item.retry().status == "new"
        else:
            with pytest.raises(WrongStatus, match=f"is {status}"):
                item.retry()


def test_a_refused_correction_adds_no_retry(queue):
    queue.add(name="taken")
    with pytest.raises(DuplicateName):
        add_with_status(queue, "abandoned").retry(name="taken")
    assert attempts(queue) == [(1, "new"), (1, "abandoned")]


def test_a_retry_waits_for_the_time_that_the_failure_names_or_for_the_queues_delay(queue, clock):
    queue.configure(max_retries=1, retry_delay=60).add_many([{"name": "soon"}, {"name": "late"}])
    queue.take().fail("down", not_before=timedelta(seconds=1))
    queue.take().update(not_before=timedelta(hours=8)).fail("closed until morning")
    assert len({attempt.not_before for attempt in queue.scan(name="late", all_attempts=True)}) == 1
    clock.advance(59)
    assert drain(queue) == []
    clock.advance(7 * 3600)
    assert drain(queue) == ["soon"]
    clock.advance(3600)
    assert drain(queue) == ["late"]
