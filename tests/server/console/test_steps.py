"""Retrying and correcting an item that has steps."""

import pytest

from tests.support.progress import never, stopped_in_a_step, timed_out_in_a_step
from worktray.server.console.forms import fingerprint

pytestmark = pytest.mark.on("sqlite")

PAY, READ = (f"step-{fingerprint(name)}" for name in ("pay", "read"))


@pytest.mark.parametrize(
    ("choice", "typed", "steps"),
    [
        ("redo", "", {}),
        ("done", "4711E23", {"pay": "4711E23"}),
        ("done", "12.5", {"pay": 12.5}),
        ("done", '{"n": 7}', {"pay": {"n": 7}}),
    ],
)
def test_a_retry_asks_whether_the_open_step_was_done(admin, queue, choice, typed, steps):
    item = stopped_in_a_step(queue)
    page = admin.open("items/1")
    assert "Nobody knows whether the step “pay” was done" in page.text
    form = page.follow("Correct and retry").press("Retry")
    assert ("Say whether the step 'pay' was done" in form.text, item.refresh().retried_as) == (True, None)
    form.press("Retry", {PAY: choice, "If it was done: its result": typed})
    assert queue.take().steps == {"read": 120, **steps}


@pytest.mark.parametrize(("choice", "steps"), [("keep", {"read": 120}), ("redo", {})])
def test_a_correction_asks_which_finished_steps_run_again(admin, queue, choice, steps):
    item = stopped_in_a_step(queue)
    form = admin.open("items/1/edit").press("Save", {"amount": "210"})
    assert "say whether the step 'read' is to run again" in form.text
    form.press("Save", {READ: choice})
    assert (item.refresh().payload, item.steps, item.open_steps) == ({"amount": 210}, steps, ["pay"])


def test_a_retry_leaves_a_step_with_a_check_to_the_robot(admin, queue, clock):
    timed_out_in_a_step(queue, check=never)
    page = admin.open("items/1")
    assert "A retry is safe: the robot first looks" in page.text
    page.follow("Correct and retry").press("Retry")
    clock.advance(601)
    assert queue.take().once("pay", never, check=lambda: "R-77") == "R-77"


def test_a_correction_needs_a_finding_for_a_step_with_a_check_and_none_for_a_remembered_one(admin, queue):
    timed_out_in_a_step(queue, check=never)
    form = admin.open("items/1/retry").press("Retry", {"Payload": "210"})
    assert "would look for other work" in form.text
    form.press("Retry", {PAY: "redo"})
    held = queue.take()
    assert (held.payload, held.steps, held.open_steps) == (210, {}, [])


def test_a_bulk_retry_does_not_count_an_item_with_an_open_step(admin, queue, fail):
    stopped_in_a_step(queue)
    assert "Nothing to retry" in admin.open("queues/invoices/bulk/retry").text
    fail("No answer")
    form = admin.open("queues/invoices/bulk/retry")
    assert "asks whether that step was done. Left out: 1 item." in form.text
    assert ("Retried 1 item." in form.press("Retry 1 item").text, queue.count(status="new")) == (True, 1)


def test_an_item_whose_robot_died_in_a_step_with_no_lease_is_abandoned_and_then_retried(admin, queue):
    def die():
        nonlocal page
        page = admin.open("items/1")
        assert "Release…" not in page.actions
        page = page.follow("Abandon").press("Abandon")
        raise KeyboardInterrupt

    page = None
    queue.add()
    with pytest.raises(KeyboardInterrupt):
        queue.take(lease=None).once("pay", die)
    page = page.follow("Correct and retry").press("Retry", {PAY: "done", "If it was done: its result": "R-7"})
    assert ('result "R-7"' in page.text, queue.take().steps) == (True, {"pay": "R-7"})
