from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from time import monotonic

import pytest

from tests.support.items import add_named, add_with_status, drain, names
from tests.support.needs import eventually
from worktray import HeldItem, InvalidInput, Item, NotHolder, Status
from worktray.protocol.operations.work import SucceedMany, TakeMany


def test_a_taken_item_has_one_holder(queue, other_tray):
    added = queue.add()
    item = queue.take()
    assert isinstance(item, HeldItem)
    assert isinstance(item, Item)
    assert (item.id, item.status, item.worker) == (added.id, "in_progress", "robot-1")
    assert item.started_at >= item.created_at
    assert queue.take() is other_tray.queue("invoices").take() is None


def test_only_a_new_item_is_taken_whatever_the_status_filter(queue):
    for status in Status:
        add_with_status(queue, status, name=status)
    assert drain(queue, status=[status for status in Status if status != "new"], all_attempts=True) == []
    assert drain(queue) == ["new"]


def test_no_reading_call_returns_the_claim(tray, queue):
    queue.add()
    held = queue.take()
    for seen in (tray.item(held.id), *queue.find(), *queue.scan()):
        assert not hasattr(seen, "claim")
        assert held.claim not in repr((vars(seen), seen.history()))
    assert held.claim not in repr((held, held.to_dict()))


def test_offset_passes_over_matches(queue):
    add_named(queue, "ABCDE")
    assert queue.take(offset=5) is None
    assert queue.take(offset=1).name == "B"
    assert names(queue.take_many(2, offset=1)) == ["C", "D"]
    assert drain(queue) == ["A", "E"]


def test_parked_takes_parked_items_alone(queue):
    queue.add(name="new")
    queue.add(name="timed", not_before=timedelta(hours=1))
    add_with_status(queue, "postponed", name="parked")
    assert drain(queue, parked=True) == ["parked"]


def test_many_are_taken_in_one_step_each_with_its_own_claim(queue):
    add_named(queue, "ABCD")
    first, rest = queue.take_many(3), queue.take_many(3)
    assert (names(first), names(rest), queue.take_many(3)) == (list("ABC"), ["D"], [])
    assert len({item.claim for item in first}) == 3


def test_many_are_ended_in_one_step_each_with_its_own_result(queue):
    add_named(queue, "ABCD")
    first, rest = queue.take_many(3), queue.take_many(3)
    with pytest.raises(InvalidInput, match="results"):
        queue.succeed_many(first, [1])
    queue.succeed_many(first, [1, 2, 3])
    queue.succeed_many(rest)
    queue.succeed_many(rest)
    assert [(item.status, item.result) for item in first] == [("success", 1), ("success", 2), ("success", 3)]
    assert [item.result for item in queue.scan(status="success")] == [1, 2, 3, None]


@pytest.mark.usefixtures("key")
def test_one_claim_of_many_opens_no_other_item(tray, queue):
    queue.add_many([{"secret": "tiger-lily"}] * 2)
    given, other = queue.take_many(2)
    assert sum(map(str.__ne__, given.claim, other.claim)) > 5
    assert tray._link.call(TakeMany(queue=queue.name, n=2, claim=given.claim[:24])) == []


def test_many_are_ended_by_any_spelling_of_their_ids(tray, queue):
    add_named(queue, "ABC")
    a, b, c = queue.take_many(3)
    done = [
        {"id": id, "claim": item.claim, "result": 7} for id, item in ((a.id, a), (b.number, b), (f"00{c.number}", c))
    ]
    tray._link.call(SucceedMany.parse({"queue": queue.name, "items": done}))
    assert [(item.status, item.result) for item in queue.scan()] == [("success", 7)] * 3


def test_succeed_many_ends_none_if_one_is_not_held(tray, queue):
    add_named(queue, "AB")
    kept, lost = queue.take_many(2)
    tray.item(lost.id).release(force=True)
    for stranger in (lost, tray.item(lost.id), None):
        with pytest.raises(NotHolder):
            queue.succeed_many([kept, stranger])
    assert [item.status for item in queue.scan()] == ["in_progress", "new"]


def test_a_wait_that_runs_out_gives_none(queue):
    queue.add(tags=["us"])
    began = monotonic()
    assert queue.take(wait=0.2, tags="eu") is None
    assert monotonic() - began >= 0.2


def test_a_waiting_take_gets_what_somebody_else_adds(tray, queue, other_tray):
    with ThreadPoolExecutor() as threads:
        taking = threads.submit(queue.take, wait=None)
        try:
            eventually(tray.robots)
        finally:
            other_tray.queue("invoices").add(name="late")
        assert taking.result().name == "late"


def test_a_waiting_take_gets_what_comes_due(queue):
    added = queue.add(not_before=timedelta(seconds=0.2))
    assert queue.take(wait=20).started_at >= added.not_before


def test_items_whose_joint_success_was_refused_are_not_retried(queue):
    queue.configure(max_retries=1).add()
    (item,) = queue.take_many(1)
    with pytest.raises(InvalidInput), item:
        queue.succeed_many([item], [float("nan")])
    assert [each.status for each in queue.scan(all_attempts=True)] == ["abandoned"]


def test_only_an_item_that_waits_for_a_release_is_parked(queue):
    queue.add()
    parked = queue.take().postpone()
    others = [queue.add(), queue.add(not_before="2040-01-01"), queue.add(after=[parked]), queue.add(draft=True)]
    assert [item.parked for item in (parked, *others)] == [True, False, False, False, False]
