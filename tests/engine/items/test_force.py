"""A person steps in."""

import pytest

from tests.support.items import actions, add_with_status, attempts, notes
from worktray import ItemNotFound, NotHolder, WrongStatus

FORCED = {
    "success": lambda item, **force: item.succeed(**force),
    "failed_business": lambda item, **force: item.fail("cancelled", business=True, **force),
    "postponed": lambda item, **force: item.postpone(**force),
    "new": lambda item, **force: item.release(**force),
    "abandoned": lambda item, **force: item.update(payload="corrected", **force),
}


def test_force_takes_an_item_from_its_holder_and_the_history_says_so(queue, other_tray):
    for status, force in FORCED.items():
        held = queue.take(id=queue.add().id)
        force(other_tray.item(held.id), force=True, note="Asked by Finance.")
        for report in (lambda item: item.update(stage="paid"), lambda item: item.succeed("R-77")):
            with pytest.raises(NotHolder):
                report(held)
        assert (held.refresh().status, held.stage, held.result) == (status, None, None)
        (forced,) = (event for event in held.history() if event.forced)
        assert forced.who.startswith("robot-2")
        assert "Asked by Finance." in notes(held)
        assert "R-77" in notes(held)


def test_force_deletes_a_held_item(queue, other_tray):
    queue.add()
    held = queue.take()
    other_tray.item(held.id).delete(force=True, note="Added by mistake.")
    with pytest.raises(ItemNotFound):
        held.succeed()


def test_a_person_settles_a_failed_or_abandoned_item(queue):
    for status in ("failed_application", "failed_business", "abandoned"):
        item = add_with_status(queue, status)
        with pytest.raises(NotHolder):
            item.succeed()
        item.succeed({"receipt": "R-77"}, force=True, note="It was paid after all.")
        assert (item.status, item.result, item.error) == ("success", {"receipt": "R-77"}, None)
        assert actions(item) == ["added", "taken", status, "success"]


def test_settling_withdraws_a_retry_that_still_waits(queue):
    for delay in (0, 3600):
        item = add_with_status(queue.configure(max_retries=1, retry_delay=delay), "failed_application")
        assert item.succeed(force=True).retried_as is None
        assert "retry withdrawn" in actions(item)
    assert attempts(queue) == [(1, "success")] * 2


def test_an_attempt_whose_retry_was_taken_cannot_be_settled(queue):
    first = add_with_status(queue.configure(max_retries=1), "failed_application")
    retry = queue.take()
    with pytest.raises(WrongStatus, match=retry.id):
        first.succeed(force=True)
    assert attempts(queue) == [(1, "failed_application"), (2, "in_progress")]


def test_what_a_person_fails_is_not_retried_automatically(queue):
    queue.configure(max_retries=3).add().fail("Not ours.", force=True)
    assert attempts(queue) == [(1, "failed_application")]


def test_a_success_is_final(queue):
    paid = add_with_status(queue, "success")
    with pytest.raises(WrongStatus, match="final"):
        paid.release(force=True)
    assert queue.take() is None
