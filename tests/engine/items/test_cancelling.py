import pytest

from tests.support.progress import asking, asking_approval, stopped_in_a_step, timed_out_in_a_step
from tests.support.races import Race
from worktray import InvalidInput, WrongStatus


def parked(queue):
    item = queue.add()
    queue.take().postpone()
    return item


WAITING = {
    "new": lambda queue: queue.add(),
    "postponed": lambda queue: queue.add(not_before="2100-01-01"),
    "parked": parked,
    "draft": lambda queue: queue.add(draft=True),
    "blocked": lambda queue: queue.add(after=queue.add(draft=True)),
    "asking": asking,
    "asking for an approval": asking_approval,
}


@pytest.mark.parametrize("make", WAITING.values(), ids=WAITING)
def test_a_waiting_item_ends_as_a_settled_business_failure(tray, queue, make):
    queue.configure(retry_on=["failed_business"], max_retries=3)
    item = make(queue)
    assert item.cancel("The order was withdrawn") is item
    assert (item.status, item.settled, item.error) == ("failed_business", True, "Cancelled: The order was withdrawn")
    assert (item.question, item.retried_as, tray.questions()) == (None, None, [])
    assert item.wait(0) == item
    assert queue.take() is None
    assert ("cancelled", "The order was withdrawn") in [(each.action, each.note) for each in item.history()]
    assert [(each.action, each.note) for each in tray.audit(item=item.id)] == [("cancelled", "The order was withdrawn")]


def test_the_first_attempt_stands_for_its_waiting_retry(queue):
    first = queue.configure(max_retries=1).add()
    held = queue.take()
    held.remember("read", lambda: 120)
    held.fail("down")
    last = first.cancel("too late")
    assert (last.attempt, last.status, last.settled) == (2, "failed_business", True)
    assert first.wait(0) == last


def test_it_finishes_its_batch_and_frees_no_item_that_needs_its_success(queue):
    item = queue.add(batch="march")
    needs_success, report = queue.add(after=item), queue.add(after_batch="march")
    item.cancel("withdrawn")
    assert (needs_success.refresh().blocked, report.refresh().status) == (True, "new")


def test_a_sequence_goes_on_without_its_cancelled_items(queue):
    first, second, third, fourth = (queue.add(sequence="account-17") for _ in range(4))
    third.cancel("withdrawn")
    assert queue.count(status="new") == 1
    first.cancel("withdrawn")
    (held,) = queue.take_many(4)
    assert (held.succeed(), queue.take_many(4)) == (second, [fourth])


def test_only_a_waiting_item_is_cancelled_and_only_with_a_note(queue):
    item = queue.add()
    for note in (None, " "):
        with pytest.raises(InvalidInput, match="note"):
            item.cancel(note)
    held = queue.take()
    for status in ("in_progress", "success"):
        with pytest.raises(WrongStatus, match=f"is {status}"):
            item.cancel("withdrawn")
        held.succeed()


def with_a_done_step(queue, clock):
    item = queue.add()
    held = queue.take()
    held.once("pay", lambda: "R-1")
    held.postpone()
    return item


def with_an_open_step(queue, clock):
    return timed_out_in_a_step(queue.configure(max_retries=1), check=lambda: None)


def abandoned_and_then_failed(queue, clock):
    item = queue.configure(max_retries=5).add()
    queue.take().abandon("stopped", retry=False).retry()
    queue.take().fail("down")
    return item


def lapsed(queue, clock):
    item = queue.configure(max_retries=1, retry_on=["abandoned"]).add()
    queue.take(lease=600)
    clock.advance(601)
    return item


def taken_from_its_robot(queue, clock):
    item = queue.add()
    queue.take()
    return item.release(force=True, note="it hangs")


def stopped_and_to_be_redone(queue, clock):
    return stopped_in_a_step(queue).abandon("dead", force=True, note="n").retry(redo=["read", "pay"])


@pytest.mark.parametrize(
    "make",
    [
        with_a_done_step,
        with_an_open_step,
        abandoned_and_then_failed,
        lapsed,
        taken_from_its_robot,
        stopped_and_to_be_redone,
    ],
)
def test_an_item_that_may_have_been_done_is_not_cancelled(queue, clock, make):
    item = make(queue, clock)
    with pytest.raises(WrongStatus, match="may have been done"):
        item.cancel("withdrawn")
    assert queue.count(status=["new", "postponed"]) == 1


@pytest.mark.on("postgres")
def test_a_take_passes_an_item_that_is_being_cancelled(queue, other_tray, database_url, monkeypatch):
    item, following = queue.add(), queue.add()
    with Race(database_url, monkeypatch) as race:
        cancelled = race.hold(lambda: item.cancel("withdrawn"))
        assert other_tray.queue("invoices").take_many(2) == [following]
    assert cancelled.result().status == "failed_business"


@pytest.mark.on("postgres")
@pytest.mark.parametrize("attempt", [1, 2])
def test_a_cancel_waits_for_a_take_and_is_then_refused(queue, race, attempt):
    item = queue.configure(max_retries=1).add()
    if attempt == 2:
        queue.take().fail("down")
    with pytest.raises(WrongStatus, match="in_progress"):
        race(queue.take, lambda: item.cancel("withdrawn"))
    assert [(each.attempt, each.status) for each in queue.find()] == [(attempt, "in_progress")]


@pytest.mark.on("postgres")
def test_a_cancel_that_waited_for_a_robot_sees_the_step_that_it_left(queue, race):
    item = queue.configure(max_retries=1).add()
    held = queue.take()
    held.once("pay", lambda: "R-1")
    with pytest.raises(WrongStatus, match="may have been done"):
        race(lambda: held.fail("down"), lambda: item.cancel("withdrawn"))


@pytest.mark.on("postgres")
@pytest.mark.parametrize("order", [1, -1], ids=["success first", "cancel first"])
def test_a_sequences_turn_passes_an_item_that_is_cancelled_at_that_moment(queue, race, order):
    _, second, third = (queue.add(sequence="account-17") for _ in range(3))
    race(*[queue.take().succeed, lambda: second.cancel("withdrawn")][::order])
    assert (second.refresh().status, queue.take_many(3)) == ("failed_business", [third])
