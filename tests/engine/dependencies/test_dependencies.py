import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

import worktray
from tests.support.databases import query
from tests.support.needs import eventually


def test_an_item_waits_until_each_prerequisite_has_succeeded_in_any_attempt(tray, queue):
    first, second = queue.add(name="first"), queue.add(name="second")
    reports = tray.create_queue("reports")
    report = reports.add(after=[first, second.number, second.id])
    queue.take().succeed(1)
    failed = queue.take().fail("timeout")
    assert (report.refresh().status, report.blocked) == ("postponed", True)

    failed.retry()
    queue.take().succeed(2)
    assert [(item.name, item.attempt, item.result) for item in reports.take().inputs()] == [
        ("first", 1, 1),
        ("second", 2, 2),
    ]
    assert reports.add(after=[second]).status == "new"


def test_a_waiting_item_is_not_parked(queue):
    prerequisite = queue.add(type="first")
    dependant = queue.add(after=[prerequisite])
    assert queue.take(parked=True) is None
    with pytest.raises(worktray.NotHolder):
        dependant.release()
    assert dependant.update(not_before=None).status == "postponed"


def test_force_lets_a_waiting_item_go_for_good(queue):
    prerequisite = queue.add(type="first")
    dependant = queue.add(after=[prerequisite])
    assert dependant.release(force=True, note="go ahead").status == "new"
    held = queue.take(id=dependant.id)
    queue.take().succeed()
    assert held.refresh().status == "in_progress"


def test_a_freed_item_still_waits_for_its_time(queue, clock):
    dependant = queue.add(after=[queue.add()], not_before=timedelta(hours=1))
    queue.take().succeed()
    assert (dependant.refresh().status, dependant.blocked) == ("postponed", False)
    clock.advance(3601)
    assert queue.take() == dependant


@pytest.mark.parametrize(
    "end",
    [
        lambda queue: queue.process(lambda item: None, limit=1),
        lambda queue: queue.succeed_many(queue.take_many(1)),
        lambda queue: queue.take().abandon("cut off").succeed(force=True, note="it was paid"),
        lambda queue: queue.take().abandon("cut off") and queue.settle_all("abandoned", "success"),
    ],
    ids=["process", "succeed_many", "force", "settle_all"],
)
def test_every_way_to_succeed_frees_the_dependant(queue, end):
    dependant = queue.add(after=[queue.add()])
    end(queue)
    assert dependant.refresh().status == "new"


def test_a_late_success_frees_an_item_that_waited_for_the_retry(queue, clock):
    queue.configure(max_retries=1, retry_on="abandoned").add()
    held = queue.take(lease=30)
    clock.advance(31)
    dependant = queue.add(after=queue.find(status="postponed"))
    held.succeed()
    assert dependant.refresh().status == "new"


def test_what_is_waited_for_cannot_be_deleted(tray, queue):
    prerequisite, member = queue.add(), queue.add(batch="march")
    queue.add(batch="march")
    report = tray.create_queue("reports").add(after=[prerequisite], after_batch=queue.batch("march"))
    for delete in (prerequisite.delete, member.delete, lambda: queue.delete(force=True)):
        with pytest.raises(worktray.WrongStatus, match="wait"):
            delete()
    assert queue.delete_all(status="new") == 0

    report.delete()
    assert queue.delete_all(status="new") == 3


def test_an_unknown_prerequisite_stores_nothing(queue):
    known = queue.add()
    for unknown in (uuid.uuid4(), 999, known.number + 2):  # the last would be the number of the item itself
        with pytest.raises(worktray.ItemNotFound, match=f"no item {unknown} to wait for"):
            queue.add_many([{}, {"after": [known, unknown]}])
    with pytest.raises(worktray.InvalidInput, match="after"):
        queue.add(after=["INV-1"])
    assert queue.count() == 1


def test_follow_ons_come_with_the_success_and_duplicates_are_noted(tray, queue):
    payments = tray.create_queue("payments")
    payments.add(name="known")
    queue.add()
    item = queue.take().succeed(then={"payments": [{"payload": 1, "name": "fresh"}, {"name": "known"}]})
    assert [(each.name, each.parent) for each in payments.scan()] == [("known", None), ("fresh", item.id)]
    assert any("known" in event.note for event in item.history() if event.note)

    tray.item(item.id, claim=item.claim).succeed(then={"payments": [{"payload": 1}]})
    assert payments.count() == 2


def test_a_bad_follow_on_undoes_the_success_and_the_other_follow_ons(tray, queue):
    payments = tray.create_queue("payments")
    queue.add()
    item = queue.take()
    with pytest.raises(worktray.QueueNotFound):
        item.succeed(then={"payments": [{}], "mails": [{}]})
    with pytest.raises(worktray.InvalidInput, match="priorty"):
        item.succeed(then={"payments": [{"priorty": "high"}]})
    assert (item.refresh().status, payments.count()) == ("in_progress", 0)


@pytest.mark.parametrize("by", ["after", "after_batch"])
def test_a_follow_on_may_wait_for_the_item_that_adds_it(queue, by):
    item = queue.add(batch="march")
    queue.take().succeed(then={queue.name: [{by: [item] if by == "after" else "march"}]})
    assert queue.take().parent == item.id


def test_waiting_for_an_item_gives_its_last_attempt(queue, database_url):
    asked = queue.configure(max_retries=1).add()
    assert asked.wait(0) is None
    with ThreadPoolExecutor() as threads:
        waiter = threads.submit(asked.wait, 20)
        eventually(lambda: query(database_url, "SELECT 1 FROM items WHERE awaited"))
        queue.take().fail("timeout")
        unknown = queue.take().abandon("cut off")
        assert asked.wait(0) is None
        unknown.succeed(42, force=True, note="it was done")
        assert (waiter.result().attempt, waiter.result().result) == (2, 42)


@pytest.mark.parametrize("not_before", [None, timedelta(seconds=1)])
def test_postponing_does_not_end_the_wait_for_other_items(queue, not_before):
    payment = queue.add(after=[queue.add()])
    with pytest.raises(worktray.WrongStatus, match="update its not_before"):
        payment.postpone(not_before, force=True, note="later")
    assert payment.refresh().blocked


@pytest.mark.parametrize("waits_for_batch", [False, True])
def test_a_cancelled_item_is_retried_only_once_what_it_came_after_is_done(queue, waits_for_batch):
    order = queue.add(batch="march")
    payment = queue.add(**({"after_batch": "march"} if waits_for_batch else {"after": [order]}))
    payment.cancel("wrong amount")
    with pytest.raises(worktray.WrongStatus, match="Retry it once they are"):
        payment.retry()
    assert queue.retry_all("failed_business", settled=True) == 0
    queue.take().succeed()
    assert (payment.refresh().status, payment.retry().status) == ("failed_business", "new")


def test_force_lets_a_cancelled_item_go_for_good(queue):
    payment = queue.add(type="payment", after=[queue.add()])
    payment.cancel("wrong amount")
    payment.release(force=True, note="go ahead")
    assert queue.take(type="payment").fail("timeout").retry().status == "new"
