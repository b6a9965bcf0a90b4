"""A payment is made once, also when steps are nested, or a person acts while its robot is cut off."""

from contextlib import suppress

import pytest

import worktray


def refuse():
    raise worktray.NotDone


def not_done_before_another(item):
    try:
        item.once("mail", refuse)
    finally:
        item.once("archive", int)


def raised_anew(item):
    with suppress(worktray.NotDone):
        item.once("mail", refuse)
    refuse()


@pytest.mark.parametrize("inside", [lambda item: item.remember("read", refuse), not_done_before_another, raised_anew])
def test_a_step_that_is_not_done_leaves_the_one_round_it_open(queue, inside):
    queue.configure(max_retries=2)
    item, paid = queue.add(), []
    queue.process(lambda held: held.once("pay", lambda: (paid.append(1), inside(held))))
    assert (paid, item.refresh().status, item.open_steps) == ([1], "abandoned", ["pay"])


def test_a_step_that_is_not_done_inside_a_check_is_no_answer_of_the_check(queue, clock):
    queue.configure(max_retries=1)
    item, paid = queue.add(), []

    def handle(held):
        held.once("pay", lambda: (paid.append(1), 1 / 0), check=lambda: held.remember("statement", refuse))

    queue.process(handle, lease=60)
    clock.advance(61)
    assert queue.process(handle).failed_application == 1
    assert (paid, item.refresh().open_steps) == ([1], ["pay"])


def paid_and_to_redo(queue):
    queue.add({"amount": 100}, name="INV-1")
    held = queue.take()
    held.once("pay", lambda: "R-1")
    first = held.fail("booking failed")
    return first, first.retry(payload={"amount": 20}, redo="pay")


def test_a_redo_does_not_outlast_the_correction_that_it_came_with(queue):
    first, _ = paid_and_to_redo(queue)
    first.fail("not after all", business=True, force=True)
    assert (first.refresh().payload, first.open_steps) == ({"amount": 100}, ["pay"])
    assert ("retry withdrawn", "Its correction was dropped.") in [(each.action, each.note) for each in first.history()]
    with pytest.raises(worktray.WrongStatus, match="never finished it"):
        first.retry()


def test_an_item_that_was_paid_once_cannot_be_cancelled_after_a_redo(queue):
    _, retry = paid_and_to_redo(queue)
    with pytest.raises(worktray.WrongStatus, match="may have been done"):
        retry.cancel("not needed")


def the_repeat_is_refused(queue):
    queue.process(lambda item: item.once("pay", refuse))


BEFORE_THE_REPEAT = {
    "waiting": lambda queue: None,
    "held": lambda queue: queue.take(),
    "failed": lambda queue: queue.take().fail("the portal is down"),
    "not done": the_repeat_is_refused,
}


@pytest.mark.parametrize("meanwhile", BEFORE_THE_REPEAT)
def test_a_redo_does_not_outlast_its_settled_retry(queue, meanwhile):
    _, retry = paid_and_to_redo(queue)
    BEFORE_THE_REPEAT[meanwhile](queue)
    assert retry.fail("a slip", business=True, force=True).open_steps == ["pay"]
    with pytest.raises(worktray.WrongStatus, match="never finished it"):
        retry.retry()


def test_the_redo_of_an_open_step_does_not_outlast_its_settled_retry(queue):
    item = queue.add()
    queue.process(lambda held: held.once("pay", lambda: 1 / 0))
    assert item.retry(redo="pay").fail("It was paid after all.", business=True, force=True).open_steps == ["pay"]


def test_a_redo_does_not_outlast_a_rejection_or_a_bulk_settling(queue):
    _, retry = paid_and_to_redo(queue)
    assert queue.take().ask_approval("again", "Pay again?", of="finance").reject("No.").open_steps == ["pay"]
    retry = retry.retry(redo="pay")
    queue.take().fail("the portal is down")
    assert queue.settle_all("failed_application", "failed_business") == 1
    assert retry.refresh().open_steps == ["pay"]


@pytest.mark.parametrize("is_refused", [False, True])
def test_an_item_that_was_paid_keeps_its_name_and_cannot_be_cancelled_after_a_redo(queue, is_refused):
    _, retry = paid_and_to_redo(queue)
    if is_refused:
        the_repeat_is_refused(queue)
        retry = retry.retry()
    with pytest.raises(worktray.WrongStatus, match="may have been done"):
        retry.cancel("not needed")
    retry.delete()
    with pytest.raises(worktray.DuplicateName):
        queue.add(name="INV-1")


def test_a_file_does_not_correct_an_item_that_was_paid_before_a_redo(queue, tmp_path):
    file = tmp_path / "invoices.csv"
    file.write_text("Reference,amount\nINV-1,100\n")
    queue.import_file(file)
    held = queue.take()
    held.once("pay", lambda: "R-1")
    retry = held.fail("booking failed").retry(redo="pay")
    queue.take().fail("the portal is down")
    file.write_text("Reference,amount\nINV-1,900\n")
    queue.import_file(file, changed="update")
    assert (retry.refresh().payload["amount"], queue.take()) == ("100", None)


CORRECTIONS = {
    "a retry with a payload and a redo": lambda item: item.retry(payload="NEW", redo="book"),
    "a retry with a payload": lambda item: item.retry(payload="NEW"),
    "a renamed retry": lambda item: item.retry().update(name="INV-2"),
    "a new name": lambda item: item.update(name="INV-2"),
    "a replaced file": lambda item: item.attach("invoice.pdf", content=b"NEW"),
}


@pytest.mark.parametrize("correction", CORRECTIONS)
def test_a_robot_that_was_cut_off_does_not_go_on_with_what_was_corrected(queue, clock, correction):
    item = queue.add("OLD", name="INV-1", files=[{"name": "invoice.pdf", "content": b"OLD"}])
    held = queue.take(lease=60)
    if "redo" in correction:
        held.once("book", int)
    clock.advance(61)
    CORRECTIONS[correction](item.refresh())
    with pytest.raises(worktray.NotHolder):
        held.update(stage="paying")


def test_a_late_success_withdraws_even_a_corrected_retry(queue, clock):
    item, held = queue.add("OLD"), queue.take(lease=60)
    clock.advance(61)
    item.refresh().retry(payload="NEW")
    assert held.succeed().status == "success"
    assert queue.take() is None


@pytest.mark.parametrize("then", ["nothing", "a failure", "a rejection"])
def test_the_name_of_an_item_that_was_taken_by_force_stays_taken(queue, clock, then):
    item = queue.add(name="INV-1")
    queue.take()
    if then == "a rejection":
        item.release(force=True)
        queue.take().ask_approval("amount", "Pay?", of="finance").reject("No.")
    elif then == "a failure":
        item.release(force=True)
        second = queue.take(lease=60)
        clock.advance(61)
        second.update(stage="resumed").fail("the portal is down")
    else:
        item.fail("stuck", force=True)
    item.delete()
    with pytest.raises(worktray.DuplicateName):
        queue.add(name="INV-1")


def test_a_robot_that_was_cut_off_does_not_go_on_past_a_retry_with_redo(queue, clock):
    item, held = queue.add(), queue.take()
    held.remember("read", lambda: "misread")
    clock.advance(1000)
    retry = item.refresh().retry(redo=["read"])
    with pytest.raises(worktray.NotHolder):
        held.once("pay", lambda: "R-77")
    assert (retry.refresh().status, retry.steps) == ("new", {})


def test_a_step_that_an_earlier_run_began_does_not_let_a_cut_off_robot_drop_a_correction(queue, clock):
    item = queue.add(9000)
    queue.process(lambda held: held.once("pay", lambda: 1 / 0))
    second, held = item.refresh().retry(redo=["pay"]), queue.take()
    clock.advance(1000)
    corrected = second.refresh().retry(payload=90)
    with pytest.raises(worktray.NotHolder):
        held.update(stage="form")
    assert (corrected.refresh().status, corrected.payload) == ("new", 90)
