"""A robot whose lease has lapsed may only have been cut off."""

import pytest

from tests.support.items import actions, attempts, notes
from tests.support.needs import eventually
from worktray import NotHolder

LEASE = 600
REPORTS = [
    lambda item: item.update(stage="half paid"),
    lambda item: item.succeed({"receipt": "R-77"}),
    lambda item: item.fail("no answer"),
    lambda item: item.postpone(),
    lambda item: item.release(),
]


@pytest.fixture
def cut_off(queue, clock):
    """Gives a held item that has been abandoned meanwhile, and whose automatic retry waits."""
    queue.configure(max_retries=1, retry_on=["abandoned"])

    def lapse():
        item = queue.take(id=queue.add().id, lease=LEASE)
        clock.advance(LEASE + 1)
        assert queue.count(id=item.id, status="abandoned", all_attempts=True) == 1
        return item

    return lapse


def assert_refused_and_on_record(queue, item, reports=REPORTS):
    before = attempts(queue)
    for report in reports:
        with pytest.raises(NotHolder, match="kept in its history"):
            report(item)
    assert attempts(queue) == before
    assert actions(item).count("late report refused") == len(reports)


def test_a_late_checkpoint_or_ending_is_accepted_and_withdraws_the_waiting_retry(queue, cut_off):
    statuses = ["in_progress", "success", "failed_application", "postponed", "new"]
    for report, status in zip(REPORTS, statuses, strict=True):
        item = report(cut_off())
        assert (item.status, item.retried_as, attempts(queue)) == (status, None, [(1, status)])
        assert "outcome is unknown" not in (item.error or "")
        assert "retry withdrawn" in actions(item)
        item.delete(force=True)


def test_a_late_ending_is_accepted_when_nobody_noticed_the_lapse(queue, clock):
    queue.configure(max_retries=1, retry_on=["abandoned"]).add_many([{}] * 2)
    first, second = queue.take_many(2, lease=LEASE)
    clock.advance(3 * LEASE)
    first.succeed()
    queue.succeed_many([second])
    assert attempts(queue) == [(1, "success")] * 2


def test_a_late_renewal_is_accepted_and_withdraws_the_waiting_retry(queue, clock):
    queue.configure(max_retries=1, retry_on=["abandoned"], retry_delay=3600).add()
    item = queue.take(lease=0.9)
    clock.advance(60)
    eventually(lambda: "resumed" in actions(item))
    assert attempts(queue) == [(1, "in_progress")]
    assert (item.refresh().finished_at, item.error) == (None, None)


def test_a_late_failure_is_retried_as_any_failure_is(queue, cut_off):
    item = cut_off()
    queue.configure(retry_on=["failed_application", "abandoned"])
    item.fail("no answer")
    assert attempts(queue) == [(1, "failed_application"), (2, "new")]


def test_once_the_retry_is_taken_a_report_is_refused_and_kept(queue, cut_off, clock):
    item = cut_off()
    clock.advance(LEASE + 1)
    retry = queue.take()
    assert_refused_and_on_record(queue, item)
    for reported in ("half paid", "R-77", "no answer"):
        assert reported in notes(retry)
    assert retry.succeed().status == "success"


def test_a_retry_that_was_taken_and_released_counts_as_taken(queue, cut_off, clock):
    item = cut_off()
    clock.advance(LEASE + 1)
    queue.take().release()
    assert_refused_and_on_record(queue, item)


def test_once_a_person_has_settled_the_item_a_report_is_refused_and_kept(tray, queue, cut_off):
    item = cut_off()
    tray.item(item.id).fail("Paid by hand.", business=True, force=True)
    assert_refused_and_on_record(queue, item)


def test_once_a_person_has_settled_the_retry_a_report_is_refused_and_kept(tray, queue, cut_off):
    item = cut_off()
    tray.item(item.refresh().retried_as).succeed(force=True)
    assert_refused_and_on_record(queue, item)


def test_the_retry_of_a_person_gives_way_to_a_success_but_not_to_another_ending(tray, queue, cut_off):
    queue.configure(max_retries=0)
    item = cut_off()
    tray.item(item.id).retry(payload="corrected")
    assert_refused_and_on_record(queue, item, REPORTS[2:])
    tray.item(item.id, claim=item.claim).succeed()
    assert attempts(queue) == [(1, "success")]


def test_a_late_failure_does_not_undo_a_correction_of_the_waiting_retry(tray, queue, cut_off):
    item = cut_off()
    tray.item(item.refresh().retried_as).update(payload="corrected")
    assert_refused_and_on_record(queue, item, REPORTS[2:])


def test_past_the_time_limit_only_an_ending_is_accepted(queue, cut_off, clock):
    item = cut_off()
    clock.advance(86_400)
    assert_refused_and_on_record(queue, item, REPORTS[:1])
    item.succeed()
    assert attempts(queue) == [(1, "success")]
