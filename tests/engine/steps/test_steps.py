from decimal import Decimal

import pytest

import worktray
from tests.support.databases import query
from tests.support.items import attempts, notes, raising
from tests.support.progress import asking, never, stopped_in_a_step
from worktray.model import limits
from worktray.protocol.operations.steps import BeginStep

RETRY_ALL = {"max_retries": 5, "retry_on": ["failed_application", "failed_business", "abandoned"]}


def test_a_finished_step_gives_its_stored_result_in_every_later_attempt(queue):
    queue.add()
    held = queue.take()
    first = held.once("read", lambda: {"lines": (1, 2), "total": Decimal("1.10")})
    assert first == {"lines": [1, 2], "total": "1.10"}  # already as a retry will see it
    first["lines"].clear()
    assert held.once("nothing", lambda: None) is None
    held.fail("down").retry()
    again = queue.take()
    assert again.once("read", never) == {"lines": [1, 2], "total": "1.10"}
    assert list(again.steps) == list(again.succeed().steps) == list(queue.find()[0].steps) == ["read", "nothing"]


def test_a_step_that_another_process_finished_under_the_claim_is_not_run(queue, other_tray):
    queue.add()
    held = queue.take()
    other_tray.item(held.id, held.claim).once("pay", lambda: 7)
    with pytest.raises(worktray.InvalidInput, match="has already got the result"):
        held.once("pay", never)


def test_a_step_that_was_not_done_runs_in_the_retry(queue):
    queue.configure(max_retries=1)
    item = queue.add()
    assert (
        queue.process(lambda item: item.once("pay", raising(worktray.NotDone("down"))), limit=1).failed_application == 1
    )
    assert (item.refresh().steps, item.open_steps) == ({}, [])
    assert queue.take().once("pay", lambda: "paid") == "paid"


def test_a_robot_that_is_stopped_inside_a_step_leaves_it_to_a_person(queue):
    queue.configure(**RETRY_ALL)
    item = stopped_in_a_step(queue)
    assert (item.status, item.steps, item.open_steps) == ("abandoned", {"read": 120}, ["pay"])
    assert "the step 'pay'" in item.error.splitlines()[0]
    assert queue.retry_all("abandoned") == 0
    for go_on in (item.retry, lambda: item.retry(redo="read"), lambda: item.release(force=True)):
        with pytest.raises(worktray.WrongStatus, match=r"the step 'pay' took effect.* redo .* done"):
            go_on()
    assert (attempts(queue), item.refresh().steps) == ([(1, "abandoned")], {"read": 120})


@pytest.mark.parametrize(("finding", "result"), [({"redo": ["pay"]}, "again"), ({"done": {"pay": "R-7"}}, "R-7")])
def test_a_person_says_whether_an_open_step_was_done(queue, finding, result):
    stopped_in_a_step(queue).retry(**finding)
    held = queue.take()
    assert (held.once("read", never), held.once("pay", lambda: "again")) == (120, result)


def test_a_finding_that_makes_no_sense_changes_nothing(queue):
    item = stopped_in_a_step(queue)
    for finding, complaint in [
        ({"redo": ["pya"]}, "redo: there is no step 'pya'. Did you mean 'pay'"),
        ({"done": {"pya": 1}}, "done: there is no step 'pya'"),
        ({"redo": ["pay"], "done": {"pay": 1}}, "in both redo and done"),
        ({"done": {"pay": 1, "read": 5}}, "its result stays"),
    ]:
        with pytest.raises(worktray.Error, match=complaint):
            item.retry(**finding)
    assert (item.refresh().retried_as, item.open_steps) == (None, ["pay"])


def test_settling_keeps_the_persons_own_words_and_a_later_retry_still_asks(queue):
    item = stopped_in_a_step(queue).fail("Not to be paid.", business=True, force=True)
    assert item.error == "Not to be paid."
    with pytest.raises(worktray.WrongStatus, match="never finished"):
        item.retry()


def test_retention_keeps_a_failure_with_an_open_step_until_it_is_settled(tray, queue, clock):
    queue.configure(keep_for=60).add()
    held = queue.take()
    tray._link.call(BeginStep(id=held.id, claim=held.claim, name="pay"))
    held.fail("The script lost its connection.", business=True)
    clock.advance(120)
    assert queue.count() == 1

    held.fail("It was not paid.", force=True)
    clock.advance(120)
    assert queue.count() == 0


def test_a_bulk_retry_passes_over_open_steps_alone(queue):
    stopped_in_a_step(queue)
    queue.add()
    held = queue.take()
    held.once("read", lambda: 1)
    held.abandon("between two steps")
    assert queue.retry_all("abandoned") == 1
    assert queue.take().retry_of == held.id


@pytest.mark.parametrize("result", [object(), float("nan"), "x" * (limits.JSON_BYTES + 1)], ids=type)
def test_a_result_that_cannot_be_stored_abandons_the_item_even_if_the_handler_goes_on(queue, result):
    queue.configure(**RETRY_ALL)
    item = queue.add()

    def handle(item):
        with pytest.raises(worktray.InvalidInput):
            item.once("pay", lambda: result)

    assert queue.process(handle).abandoned == 1
    assert "the step 'pay'. The work was done, but its result could not be stored" in item.refresh().error
    assert attempts(queue) == [(1, "abandoned")]


def test_a_step_is_not_begun_twice_under_one_claim(queue, other_tray):
    queue.add()
    held = queue.take()
    with pytest.raises(worktray.WrongStatus, match="began the step 'pay' before"):
        held.once("pay", lambda: other_tray.item(held.id, held.claim).once("pay", never))
    assert (held.refresh().status, held.open_steps) == ("in_progress", ["pay"])


def test_a_failure_with_a_step_still_running_is_not_retried(queue):
    queue.configure(**RETRY_ALL)
    queue.add()
    held = queue.take()
    held.once("pay", lambda: held.fail("another thread failed"))
    assert (attempts(queue), held.open_steps) == ([(1, "abandoned")], ["pay"])


def test_a_robot_that_lost_its_item_begins_no_step(queue):
    item = queue.add()
    held = queue.take()
    item.release(force=True)
    with pytest.raises(worktray.NotHolder):
        held.once("pay", never)


def test_the_result_of_a_robot_that_lost_its_item_in_a_step_is_kept_in_the_history(queue):
    item = queue.add()
    with pytest.raises(worktray.NotHolder):
        queue.take().once("pay", lambda: item.abandon("stop", force=True) and "R-77")
    assert "the step 'pay' is done, with the result \"R-77\"" in notes(item)


def test_a_robot_that_was_only_cut_off_finishes_its_step_and_withdraws_the_redo(queue, clock):
    item = queue.add()
    held = queue.take(lease=600)

    def pay():
        clock.advance(1000)
        item.retry(redo="pay")
        assert held.update(stage="back").open_steps == ["pay"]
        return "R-77"

    assert held.once("pay", pay) == "R-77"
    assert attempts(queue) == [(1, "in_progress")]


def test_a_person_who_corrects_an_item_with_finished_steps_says_which_to_run_again(queue):
    item = queue.add(1, files=[{"name": "a.pdf", "content": b"1"}])
    held = queue.take()
    held.once("read", lambda: 1)
    held.once("book", lambda: 2)
    held.update(payload=2).attach("a.pdf", content=b"2")  # its holder need not
    held.fail("wrong amount", business=True)
    for correct in (
        lambda: item.update(payload=3),
        lambda: item.retry(payload=3),
        lambda: item.release(force=True, payload=3),
        lambda: queue.update_all({"payload": 3}),
        lambda: item.attach("a.pdf", content=b"3"),
        lambda: item.detach("a.pdf"),
    ):
        with pytest.raises(worktray.InvalidInput, match="has finished the steps 'read', 'book', so a correction needs"):
            correct()
    item.update(priority="high").attach("b.pdf", content=b"new")
    assert queue.update_all({"payload": 3, "redo": []}) == 1
    item.attach("a.pdf", content=b"3", redo="book")
    assert item.steps == {"read": 1}
    assert item.retry(payload=4, redo="read").steps == {}


def test_a_function_is_needed_and_nothing_is_begun_without_one(queue):
    queue.add()
    held = queue.take()
    with pytest.raises(worktray.InvalidInput, match="give the function itself"):
        held.once("pay", "its result")
    assert held.refresh().open_steps == []


@pytest.mark.on("sqlite", "postgres")
def test_steps_and_answers_have_limits(queue, monkeypatch):
    monkeypatch.setattr(limits, "STEPS", 2)
    monkeypatch.setattr(limits, "STEP_BYTES", 100)
    item = queue.add().answer("a", "x" * 60)
    with pytest.raises(worktray.InvalidInput, match="limited to"):
        item.answer("b", "x" * 60)
    with pytest.raises(worktray.InvalidInput, match="which is the limit"):
        item.answer("b", 1).answer("c", 1)
    held = queue.take()
    assert [held.once(name, int) for name in "ab"] == [0, 0]
    with pytest.raises(worktray.InvalidInput, match="which is the limit"):
        held.once("c", never)


@pytest.mark.on("sqlite", "postgres")
def test_a_deleted_item_leaves_no_progress_but_keeps_its_name_if_a_step_was_done(queue, database_url):
    queue.add(name="INV-1")
    held = queue.take()
    held.once("pay", lambda: 1)
    held.fail("no mail", business=True).retry().delete()
    with pytest.raises(worktray.DuplicateName):
        queue.add(name="INV-1")
    asking(queue)
    queue.delete(force=True)
    assert query(database_url, "SELECT 1 FROM steps UNION ALL SELECT 1 FROM questions") == []


def test_a_renamed_item_keeps_its_old_name_taken_if_a_step_was_done(queue):
    queue.add(name="INV-1")
    held = queue.take()
    held.once("pay", lambda: 1)
    held.fail("no mail", business=True).update(name="INV-1-old")
    with pytest.raises(worktray.DuplicateName):
        queue.add(name="INV-1")
