"""How a holder ends an item, and what nobody else may do."""

from datetime import timedelta

import pytest

from tests.support.items import add_with_status, attempts, drain
from worktray import ItemNotFound, NotHolder

ENDINGS = [
    ("success", lambda item, **fields: item.succeed(**fields)),
    ("failed_application", lambda item, **fields: item.fail("down", **fields)),
    ("failed_business", lambda item, **fields: item.fail("no such vendor", business=True, **fields)),
    ("postponed", lambda item, **fields: item.postpone(timedelta(hours=1), **fields)),
    ("postponed", lambda item, **fields: item.postpone(**fields)),
    ("new", lambda item, **fields: item.release(**fields)),
]


def test_each_ending_gives_its_status_and_changes_fields_in_the_same_step(tray, queue):
    for status, end in ENDINGS:
        item = queue.take(id=queue.add().id)
        end(item, stage="checked", payload={"seen": True})
        assert (item.status, item.stage, item.payload) == (status, "checked", {"seen": True})
        assert (item.finished_at is None) == (status in ("new", "postponed"))
        assert item.to_dict() == tray.item(item.id).to_dict()


def test_the_result_or_the_error_is_stored(queue):
    queue.add_many([{}] * 3)
    assert queue.take().succeed({"receipt": "R-77"}).result == {"receipt": "R-77"}
    assert queue.take().fail("down").error == "down"
    assert queue.take().fail(KeyError("amount")).error == "KeyError: 'amount'"


def test_without_the_claim_a_held_item_cannot_be_ended_changed_or_deleted(tray, queue):
    queue.add_many([{}] * 2)
    held, another = queue.take_many(2)
    calls = [*(end for _, end in ENDINGS), lambda item: item.update(stage="x"), lambda item: item.delete()]
    for call in calls:
        for stranger in (tray.item(held.id), tray.item(held.id, claim=another.claim)):
            with pytest.raises(NotHolder, match="force"):
                call(stranger)
    assert (held.refresh().status, held.stage) == ("in_progress", None)


def test_an_item_that_nobody_took_cannot_be_ended(queue):
    item = queue.add()
    for _, end in ENDINGS:
        with pytest.raises(NotHolder, match="Take it first"):
            end(item)


def test_repeating_an_ending_is_harmless(tray, queue):
    queue.configure(max_retries=5)
    for _, end in ENDINGS:
        item = end(queue.take(id=queue.add().id))
        before = item.to_dict(), item.history(), attempts(queue)
        end(item)
        end(tray.item(item.id, claim=item.claim))
        assert (item.refresh().to_dict(), item.history(), attempts(queue)) == before


def test_another_ending_does_not_replace_the_first(queue):
    queue.add_many([{}] * 2)
    paid, failed = queue.take().succeed("first"), queue.take().fail("down")
    assert paid.succeed("second").result == "first"
    for change_of_mind in (lambda: paid.fail("oops"), paid.release, failed.succeed, failed.release):
        with pytest.raises(NotHolder):
            change_of_mind()
    assert attempts(queue) == [(1, "success"), (1, "failed_application")]


def test_an_old_claim_does_nothing_to_the_next_holder(queue):
    queue.add()
    first = queue.take().release()
    second = queue.take()
    first.release()
    with pytest.raises(NotHolder):
        first.succeed()
    assert second.refresh().status == "in_progress"
    assert second.succeed().status == "success"


def test_postponing_and_releasing_use_up_no_retry(queue, clock):
    queue.configure(max_retries=1).add()
    queue.take().release()
    queue.take().postpone(timedelta(minutes=1))
    assert queue.take() is None
    clock.advance(61)
    queue.take().fail("down")
    assert attempts(queue) == [(1, "failed_application"), (2, "new")]


def test_a_parked_item_waits_until_anybody_releases_it(queue, other_tray, clock):
    parked = add_with_status(queue, "postponed", name="for approval")
    clock.advance(365 * 86_400)
    parked.update(remarks="Still waiting.", not_before=None)
    assert drain(queue) == []
    other_tray.item(parked.id).release(stage="approved")
    assert drain(queue, stage="approved") == ["for approval"]


def test_the_holder_may_delete_its_item_and_anybody_one_that_is_not_held(tray, queue):
    waiting, held = queue.add(), queue.take(id=queue.add().id)
    for item in (waiting, held):
        item.delete()
        with pytest.raises(ItemNotFound):
            tray.item(item.id)


def test_failing_with_the_error_of_a_refused_success_does_not_have_the_work_done_again(tray):
    queue = tray.create_queue("payments", max_retries=3, retry_on=["failed_application", "abandoned"])
    queue.add()
    item = queue.take()
    try:
        item.succeed(float("nan"))
    except Exception as error:
        item.fail(f"it went wrong: {error}")

    assert (item.status, item.retried_as) == ("abandoned", None)
