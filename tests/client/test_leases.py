"""A living robot keeps its item. A silent one loses it to a person, and never to another robot."""

import threading
import time

import pytest

import worktray
from tests.support.items import actions, add_named, attempts
from tests.support.leases import LEASE, outlast_a_lease, renew_often
from tests.support.needs import eventually
from tests.support.proxy import Proxy
from worktray.client.leases import Lease, Leases


def test_leases_are_renewed_from_one_thread_however_long_the_work_takes(queue, database_url, clock, monkeypatch):
    renew_often(monkeypatch)
    add_named(queue, "ABC")
    queue.take(lease=3600)
    threads = set(threading.enumerate())
    items = queue.take_many(2, lease=LEASE)
    assert [thread for thread in set(threading.enumerate()) - threads if "lease" in thread.name] == []
    outlast_a_lease(database_url, clock)
    assert [actions(item) for item in items] == [["added", "taken"]] * 2


def test_a_lease_is_renewed_well_before_it_ends():
    keeper = Leases(lambda renewal: [])
    keeper.keep("claim", Lease("id", 900, is_workflow=False))
    seconds_to_renewal = keeper._next_renewal - time.monotonic()
    keeper.close()
    assert 200 < seconds_to_renewal <= 301


def test_an_item_is_abandoned_once_its_lease_has_passed(queue, clock):
    queue.configure(max_retries=3).add()
    item = queue.take(lease=600)
    clock.advance(570)
    assert queue.count(status="in_progress") == 1
    clock.advance(31)
    assert queue.take() is None
    assert attempts(queue) == [(1, "abandoned")]
    assert "outcome is unknown" in item.refresh().error


def test_whichever_call_looks_first_sees_the_lapse(tray, queue, clock):
    looks = [
        lambda item: tray.item(item.id).status == "abandoned",
        lambda item: queue.count(id=item.id, status="abandoned"),
        lambda item: queue.find(id=item.id, status="abandoned"),
        lambda item: list(queue.scan(id=item.id, status="abandoned")),
        lambda item: queue.stats().counts["in_progress"] == 0,
        lambda item: actions(item)[-1] == "abandoned",
        lambda item: queue.delete_all(id=item.id),
        lambda item: item.retry(),
    ]
    for look in looks:
        item = queue.add()
        queue.take()
        clock.advance(61)
        assert look(item)


def test_closing_a_tray_stops_its_renewals(queue, other_tray):
    item = queue.add()
    other_tray.queue("invoices").take(lease=0.2)
    other_tray.close()
    eventually(lambda: item.refresh().status == "abandoned")


def test_with_no_lease_another_process_can_finish_the_item(queue, other_tray, clock):
    queue.add()
    taken = queue.take(lease=None)
    clock.advance(86_000)
    assert taken.refresh().status == "in_progress"
    with other_tray.item(taken.number, claim=taken.claim) as item:
        item.update(stage="paid")
    assert (taken.refresh().status, taken.stage) == ("success", "paid")


@pytest.mark.parametrize("lease", [None, 7200])
def test_past_the_time_limit_an_item_is_abandoned_although_its_robot_lives(queue, clock, lease):
    queue.configure(time_limit=600).add()
    item = queue.take(lease=lease)
    clock.advance(601)
    assert item.refresh().status == "abandoned"
    assert "time limit" in item.error


def test_renewals_do_not_stretch_the_time_limit_and_the_robot_is_told(queue, caplog):
    queue.configure(time_limit=0.5).add()
    item = queue.take(lease=0.3)
    eventually(lambda: f"Lost the item {item.id}" in caplog.text)
    assert item.refresh().status == "abandoned"


@pytest.mark.on("server")
@pytest.mark.parametrize(
    ("path", "end"),
    [
        (b"/succeed", lambda queue, item: item.succeed()),
        (b"/exchange", lambda queue, item: queue.succeed_many([item])),
        (b"/fail", lambda queue, item: item.fail("no")),
    ],
    ids=["succeed", "succeed_many", "fail"],
)
def test_an_ending_that_is_answered_after_a_renewal_is_no_loss(
    queue, url, database_url, clock, monkeypatch, caplog, path, end
):
    renew_often(monkeypatch)
    add_named(queue, "AB")
    with Proxy(url) as proxy, worktray.connect(proxy.url) as tray:
        ended, _ = tray.queue("invoices").take_many(2, lease=LEASE)
        proxy.lose_answer(to=path, then=lambda: outlast_a_lease(database_url, clock))
        end(tray.queue("invoices"), ended)
    assert proxy.lost == 1
    assert "Lost the item" not in caplog.text


def test_a_new_time_limit_holds_for_items_in_progress(queue, clock):
    queue.add()
    item = queue.take(lease=None)
    clock.advance(601)
    queue.configure(time_limit=600)
    assert item.refresh().status == "abandoned"


def test_the_retry_of_an_abandoned_item_waits_one_more_lease_from_when_that_was_noticed(queue, clock):
    queue.configure(max_retries=1, retry_on=["abandoned"]).add()
    queue.take(lease=600)
    clock.advance(5000)
    assert queue.take() is None
    clock.advance(570)
    assert queue.take() is None
    clock.advance(31)
    assert queue.take().attempt == 2
