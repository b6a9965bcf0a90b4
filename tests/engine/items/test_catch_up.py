"""A crowd of items that come due at once is freed in steps, and no call can tell."""

from datetime import timedelta

import pytest

from tests.support.databases import query
from tests.support.items import drain, names
from worktray.engine.items import catch_up

LATER = timedelta(hours=1)


@pytest.fixture(autouse=True)
def small_steps(monkeypatch):
    monkeypatch.setattr(catch_up, "_STEP", 2)


@pytest.fixture
def crowd(queue):
    queue.add_many({"name": n, "not_before": LATER + timedelta(seconds=-n)} for n in range(40))


def still_postponed(database_url):
    return query(database_url, "SELECT count(*) FROM items WHERE status = 'postponed'")[0][0]


def test_takes_keep_the_order_of_the_queue_without_freeing_the_whole_crowd(queue, crowd, clock, database_url):
    queue.add(name="urgent", priority="high", not_before=2 * LATER)
    queue.add(name="rare", type="refund", not_before=2 * LATER)
    queue.add(name="ready")
    queue.add(name="not due", priority="critical", not_before=9 * LATER)
    clock.advance(7300)
    assert names([queue.take(), queue.take(type="refund"), queue.take(offset=1)]) == ["urgent", "rare", "1"]
    assert names(queue.take_many(3)) == ["0", "2", "3"]
    assert still_postponed(database_url) > 10
    assert drain(queue) == [*map(str, range(4, 40)), "ready"]


def test_overdue_items_come_first_out_of_the_crowd(queue, crowd, clock):
    queue.configure(overdue_first=True).add(name="late", priority="low", deadline=LATER, not_before=2 * LATER)
    clock.advance(7300)
    assert queue.take().name == "late"


def test_a_read_and_a_bulk_change_see_the_whole_crowd(queue, crowd, clock):
    queue.add_many([{"not_before": 3 * LATER}] * 9)
    clock.advance(3700)
    assert queue.find(status="new", limit=1).total == 40
    clock.advance(9000)
    assert queue.update_all({"stage": "due"}, status="new") == 49


def test_a_call_on_one_item_sees_it_as_it_is_now(queue, crowd, clock):
    item = queue.add(not_before=2 * LATER)
    clock.advance(7300)
    assert item.update(stage="seen").status == "new"


def test_a_lapse_behind_the_crowd_frees_its_place(queue, crowd, clock):
    queue.configure(max_in_progress=1).add()
    queue.take(lease=7200)
    clock.advance(7300)
    assert queue.take().name == "0"
