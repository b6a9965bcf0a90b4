from itertools import pairwise

import pytest

import worktray
from tests.support.databases import query

HOUR = 3600


def finish(queue, items):
    queue.add_many(items)
    queue.succeed_many(queue.take_many(len(items)))


def counts_while_tidying(queue, clock, looks):
    """Time passes between the looks, because retention rests between its steps."""
    return [clock.advance(30) or queue.count() for _ in range(looks)]


def test_old_finished_items_go_with_all_that_belongs_to_them(queue, clock, database_url):
    queue.configure(keep_for=HOUR, max_retries=1)
    queue.add(name="paid", files=[{"name": "scan.pdf", "content": b"%PDF"}])
    queue.take().fail("timeout")
    queue.take().succeed()
    queue.add(name="refused")
    queue.take().fail("no such vendor", business=True)
    clock.advance(HOUR - 100)
    assert queue.count(all_attempts=True) == 3

    clock.advance(101)
    assert queue.count(all_attempts=True) == 0
    assert query(database_url, "SELECT 1 FROM files UNION ALL SELECT 1 FROM events") == []
    with pytest.raises(worktray.DuplicateName):
        queue.add(name="paid")
    assert queue.add(name="refused").status == "new"


def test_unfinished_items_and_their_earlier_attempts_stay(queue, clock):
    queue.configure(keep_for=HOUR).add_many([{}] * 5)
    abandoned, failed, parked, _ = queue.take_many(4, lease=None)
    abandoned.abandon("cut off")
    failed.fail("timeout").retry()
    parked.postpone()
    clock.advance(2 * HOUR)
    assert queue.count(all_attempts=True) == 6


def test_inputs_stay_until_the_item_that_reads_them_has_finished(tray, queue, clock):
    queue.configure(keep_for=HOUR).add_many([{}, {"batch": "march"}, {"batch": "march"}])
    reports = tray.create_queue("reports", max_retries=1)
    reports.add(after=queue.find(limit=1), after_batch=queue.batch("march"))
    queue.process(lambda item: None)
    reports.take().fail("timeout")
    clock.advance(2 * HOUR)
    assert queue.count() == 3
    report = reports.take()
    assert len(report.inputs()) == 3

    report.succeed()
    assert counts_while_tidying(queue, clock, 4)[-1] == 0


def test_it_works_in_small_steps_and_gets_past_what_it_spares(queue, clock):
    for _ in range(3):
        finish(queue, [{"batch": "spared"}] * 400)
    queue.add(after_batch="spared", priority="low")
    finish(queue, [{}] * 1200)
    clock.advance(2 * HOUR)
    queue.configure(keep_for=HOUR)
    counts = [2401, *counts_while_tidying(queue, clock, 10)]
    assert counts[-1] == 1201
    assert all(before - after <= 500 for before, after in pairwise(counts))


@pytest.mark.on("sqlite")
def test_large_files_make_the_steps_smaller(queue, clock):
    finish(queue, [{"files": [{"name": "scan.pdf", "content": bytes(5_000_000)}]}] * 3)
    queue.configure(keep_for=0)
    assert counts_while_tidying(queue, clock, 2) == [1, 0]


def test_a_row_that_was_settled_as_do_not_pay_is_not_added_again_after_its_removal(queue, clock, tmp_path):
    queue.configure(keep_for=60)
    (file := tmp_path / "open.csv").write_text("Invoice,Amount\nA,1\nB,2\n")
    queue.import_file(file, name="{Invoice}")
    queue.take().fail("down").retry().fail("Do not pay.", business=True, force=True)
    queue.take().fail("No such vendor.", business=True)
    clock.advance(3600)
    assert queue.count() == 0
    assert queue.import_file(file, name="{Invoice}").duplicates == ["A"]
    assert [item.name for item in queue.scan()] == ["B"]
