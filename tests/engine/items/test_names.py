"""Unique names keep an invoice from being paid twice."""

import pytest

from tests.support.items import add_named, add_with_status, names
from worktray import DuplicateName, Status


def test_a_name_is_taken_whatever_the_status_of_its_item(queue):
    for status in Status:
        owner = add_with_status(queue, status, name=status)
        with pytest.raises(DuplicateName, match=f"item {owner.number}, which is {status}") as refusal:
            queue.add(name=f" {status} ")
        assert refusal.value.item.refresh() == owner
    assert queue.count() == len(Status)


def test_names_are_compared_exactly_and_no_name_is_no_duplicate(queue):
    add_named(queue, ["inv-1", "INV-1", "é", "e\u0301", "7", "07", None, None, "", " "])
    with pytest.raises(DuplicateName):
        queue.add(name=7)
    assert queue.count() == 10


def test_the_attempts_of_one_item_share_its_name(queue):
    retry = add_with_status(queue, "failed_application", name="INV-1").retry()
    with pytest.raises(DuplicateName) as refusal:
        queue.add(name="INV-1")
    assert (retry.name, refusal.value.item) == ("INV-1", retry)


def test_the_setting_can_be_switched_at_any_time_and_duplicates_stay(queue):
    queue.add(name="A")
    queue.configure(unique_names=False)
    add_named(queue, "ABB")
    assert queue.add_many([{"name": "B"}]).added == 1
    queue.configure(unique_names=True, max_retries=1)
    assert queue.add_many([{"name": "A"}, {"name": "B"}]).duplicates == ["A", "B"]
    queue.find(name="A")[0].delete()
    for name in "AB":
        with pytest.raises(DuplicateName):
            queue.add(name=name)
    for item in queue.take_many(4):
        item.fail("down")
    assert names(queue.find(status="new")) == list("ABBB")


def test_deleting_frees_a_name_unless_the_item_may_have_been_paid(queue):
    for status in Status:
        add_with_status(queue, status, name=status).delete(force=True)
    assert queue.add_many({"name": status} for status in Status).duplicates == ["in_progress", "success", "abandoned"]


def test_a_kept_name_stays_taken_until_it_is_forgotten(queue):
    add_with_status(queue, "success", name="paid")
    add_with_status(queue, "abandoned", name="perhaps paid").retry()
    queue.add(name="waiting")
    assert queue.delete_all(name="*paid") == 2
    for name in ("paid", "perhaps paid"):
        with pytest.raises(DuplicateName, match="forget") as refusal:
            queue.add(name=name)
        assert refusal.value.item is None
    assert queue.forget(["paid", "waiting", "unknown"]) == 1
    assert queue.add_many({"name": name} for name in ("paid", "perhaps paid", "waiting")).added == 1


def test_renaming_keeps_names_unique(queue):
    first, second = add_named(queue, "AB")
    with pytest.raises(DuplicateName) as refusal:
        second.update(name="A", stage="lost with the refusal")
    assert (refusal.value.item, second.refresh().stage) == (first, None)
    second.update(name="C")
    with pytest.raises(DuplicateName):
        queue.update_all({"name": "same"})
    assert queue.add_many({"name": name} for name in "ABC").duplicates == ["A", "C"]


def test_renaming_does_not_free_the_name_of_what_may_have_been_paid(queue):
    for status in ("success", "abandoned", "in_progress"):
        add_with_status(queue, status, name=status).update(name=f"was {status}", force=True)
        with pytest.raises(DuplicateName):
            queue.add(name=status)


@pytest.mark.parametrize("with_its_ending", [False, True])
def test_a_robot_that_renames_its_item_leaves_the_old_name_taken(queue, with_its_ending):
    queue.add(name="INV-1")
    held = queue.take()
    held.succeed(name="DOC-7") if with_its_ending else held.update(name="DOC-7")
    assert queue.add_many([{"name": "INV-1"}]).duplicates == ["INV-1"]


def test_settling_as_a_success_under_a_new_name_leaves_the_old_one_taken(queue):
    queue.add(name="INV-1")
    queue.take().fail("timeout").succeed(force=True, note="paid by hand", name="DOC-7")
    assert queue.add_many([{"name": "INV-1"}]).duplicates == ["INV-1"]


@pytest.mark.parametrize("changes", [{}, {"name": "INV-1"}])
def test_a_corrected_name_stays_taken_when_a_late_success_withdraws_its_retry(queue, clock, changes):
    item, held = queue.add(name="INV-l"), queue.take()
    clock.advance(1000)
    item.refresh().retry(name="INV-1")
    assert held.succeed(**changes).status == "success"
    assert queue.add_many([{"name": "INV-1"}]).duplicates == ["INV-1"]


def test_a_mistyped_name_is_free_again_when_its_retry_is_withdrawn_with_nothing_done(queue):
    queue.add(name="INV-1")
    failed = queue.take().fail("no order", business=True)
    failed.retry(name="INV-2")
    failed.refresh().fail("no order", business=True, force=True)
    assert queue.add_many([{"name": "INV-2"}]).added == 1


def test_a_withdrawn_retrys_name_stays_taken_after_a_payment_until_it_is_forgotten(tray, queue):
    queue.add(name="INV-1O")
    held = queue.take()
    held.once("pay", lambda: "R-77")
    failed = tray.item(held.fail("timeout").id)
    failed.retry(name="INV-10")
    failed.refresh().fail("settled", business=True, force=True)
    assert queue.add_many([{"name": "INV-10"}]).duplicates == ["INV-10"]
    queue.forget(["INV-10"])
    queue.add(name="INV-10").succeed(force=True, note="paid by hand").delete()
    with pytest.raises(DuplicateName):
        failed.retry(name="INV-10")


def test_a_withdrawn_retrys_name_stays_taken_if_its_step_is_open_again(queue):
    item = queue.add(name="INV-1O")
    queue.process(lambda held: held.once("pay", lambda: 1 / 0, check=lambda: None))
    item.refresh().retry(name="INV-10", redo=["pay"])
    item.refresh().fail("it was paid after all", business=True, force=True)
    assert queue.add_many([{"name": "INV-10"}]).duplicates == ["INV-10"]
