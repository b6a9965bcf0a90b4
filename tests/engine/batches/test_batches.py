from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

import worktray
from tests.support.databases import query
from tests.support.needs import eventually


def test_a_batch_counts_last_attempts_and_is_done_whatever_the_outcomes(queue):
    queue.configure(max_retries=1).add_many([{"batch": "march"}] * 3)
    queue.add(batch="april", priority="low")
    batch = queue.batch("march")
    queue.take().succeed()
    queue.take().fail("no such vendor", business=True)
    queue.take().fail("timeout")
    assert {status: n for status, n in batch.counts.items() if n} == {"success": 1, "failed_business": 1, "new": 1}
    assert not batch.done
    assert batch.wait(0.01) is None

    queue.take().fail("timeout")
    assert batch.done
    assert batch.wait() is batch


def test_an_abandoned_item_keeps_its_batch_open_until_it_is_settled(queue, clock):
    item = queue.add(batch="march")
    report = queue.add(after_batch="march")
    queue.take(lease=30)
    clock.advance(31)
    assert not queue.batch("march").done
    assert report.refresh().status == "postponed"

    item.fail("it was not paid", force=True, note="checked")
    assert queue.batch("march").done
    assert report.refresh().status == "new"


def test_an_unknown_batch_is_an_error(queue):
    with pytest.raises(worktray.InvalidInput, match="no batch 'march'"):
        queue.batch("march")
    with pytest.raises(worktray.InvalidInput, match="no batch 'march'"):
        queue.add(after_batch="march")
    assert queue.count() == 0


def test_a_waiter_returns_when_the_last_item_ends_or_is_deleted(queue, database_url):
    queue.add_many([{"batch": "march"}] * 2)
    with ThreadPoolExecutor() as threads:
        waiter = threads.submit(queue.batch("march").wait, 20)
        eventually(lambda: query(database_url, "SELECT 1 FROM items WHERE awaited"))
        queue.take(offset=1).succeed()
        assert not waiter.done()
        queue.find(status="new")[0].delete()
        assert waiter.result()


def test_a_report_waits_for_a_batch_in_another_queue_and_reads_it(tray, queue):
    queue.configure(max_retries=1).add_many({"name": n, "batch": "march"} for n in range(3))
    reports = tray.create_queue("reports")
    reports.add(after_batch=queue.batch("march"))
    queue.take(name="2").succeed("paid")
    queue.take().fail("timeout")
    queue.add(name="late", batch="march")
    while item := queue.take():
        assert reports.take() is None
        item.succeed("paid")

    inputs = reports.take().inputs()
    assert {item.name: item.result for item in inputs} == dict.fromkeys(["0", "1", "2", "late"], "paid")


def test_a_batch_that_is_done_holds_nothing_back(queue):
    queue.add(batch="march")
    queue.take().succeed()
    assert queue.add(after_batch="march").status == "new"


def test_a_batch_and_its_report_can_be_added_together(queue):
    for _ in range(2):  # the second time, the batch is done when the call begins
        queue.add_many([{"type": "report", "after_batch": "march"}, {"type": "part", "batch": "march"}])
        part = queue.take()
        assert (part.type, queue.take()) == ("part", None)
        part.succeed()
        assert queue.take().succeed().type == "report"


def test_waiting_in_a_circle_is_refused(queue):
    queue.add(batch="march")
    report = queue.add(batch="reports", after_batch="march")
    mail = queue.add(after=[report])
    for circle in ({"after_batch": "march"}, {"after_batch": "reports"}, {"after": [report]}, {"after": [mail]}):
        with pytest.raises(worktray.InvalidInput, match="wait forever"):
            queue.add(batch="march", **circle)
    assert queue.count() == 3


@pytest.mark.on("sqlite")
@pytest.mark.parametrize("direction", [1, -1])
def test_few_items_of_an_awaited_batch_pay_for_the_waiting(queue, database_url, direction):
    queue.add_many({"batch": "march", "deadline": timedelta(days=1, seconds=direction * n)} for n in range(300))
    report = queue.add(after_batch="march")
    assert queue.process(lambda item: None, batch="march").success == 300
    assert report.refresh().status == "new"
    assert query(database_url, "SELECT count(*) FROM items WHERE awaited")[0][0] < 20
