from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

import worktray
from tests.support.items import add_named, names
from tests.support.needs import eventually
from tests.support.progress import timed_out_in_a_step

HOUR = timedelta(hours=1)


def work_off(queue):
    """The names that can be taken at the same time, round after round."""
    rounds = []
    while held := queue.take_many(1000):
        rounds.append(names(held))
        queue.succeed_many(held)
    return rounds


def failed_and_next(queue):
    """Adds a, b and c to a sequence, and fails a for good."""
    items = add_named(queue, "abc", sequence="s")
    queue.take().fail("no such account", business=True)
    return items


def test_items_go_one_at_a_time_and_in_order_whatever_their_priorities(queue):
    queue.add(name="a", sequence="s", priority="low")
    second = queue.add(name="b", sequence="s", priority="critical", deadline=HOUR)
    queue.add_many([{"name": "x", "sequence": "t"}, {"name": "c", "sequence": "s"}, {"name": "plain"}])
    assert (second.sequence, second.status, second.blocked, second.parked) == ("s", "postponed", True, False)
    assert work_off(queue) == [["x", "plain", "a"], ["b"], ["c"]]
    assert queue.add(sequence="s").status == "new"


def test_a_large_add_starts_each_of_its_sequences(queue):
    queue.add_many({"name": number, "sequence": number % 150} for number in range(300))
    assert work_off(queue) == [list(map(str, range(150))), list(map(str, range(150, 300)))]


def test_a_sequence_belongs_to_its_queue(tray, queue):
    queue.add(sequence="s")
    assert tray.create_queue("other").add(sequence="s").status == "new"


@pytest.mark.parametrize(
    "end",
    [
        lambda held: held.fail("refused", business=True),
        lambda held: held.fail("timeout"),
        lambda held: held.delete(),
        lambda held: held.tray.item(held.id).succeed(force=True, note="done by hand"),
    ],
    ids=["business failure", "failure with no retry", "deleted", "settled"],
)
def test_the_next_goes_when_the_one_before_is_over(queue, end):
    add_named(queue.configure(max_retries=0), "abc", sequence="s")
    end(queue.take())
    assert work_off(queue) == [["b"], ["c"]]


@pytest.mark.parametrize(
    ("stop", "state", "words"),
    [
        (lambda held: None, "held", "is in progress"),
        (lambda held: held.fail("timeout"), "postponed", "is postponed"),
        (lambda held: held.postpone(HOUR), "postponed", "is postponed"),
        (lambda held: held.postpone(), "parked", "is parked"),
        (lambda held: held.ask("reply"), "asking", "waits for an approval or an answer"),
        (lambda held: held.abandon("unsure"), "abandoned", "needs a person"),
    ],
    ids=["held", "retried", "postponed", "parked", "asking", "abandoned"],
)
def test_the_others_wait_and_explain_says_for_what(queue, stop, state, words):
    *_, last = add_named(queue.configure(max_retries=1, retry_delay="1h"), "abc", sequence="s")
    stop(queue.take())
    assert queue.take() is None
    (head,) = queue.find(name="a")
    assert queue.sequences() == [worktray.SequenceData("s", head.id, head.number, "a", state, 2)]
    assert "2 items must wait for others of the same sequence" in str(queue.explain())
    (reason,) = queue.explain(id=last.id).reasons
    assert reason.cause == "sequence"
    assert f"in 's', item {last.number} is waiting for item {head.number}, which {words}" in reason.text
    queue.add(name="x", sequence="t")
    assert work_off(queue) == [["x"]]


def test_an_automatic_retry_keeps_the_turn(queue):
    add_named(queue.configure(max_retries=1, retry_delay=0), "ab", sequence="s")
    queue.take().fail("timeout")
    assert work_off(queue) == [["a"], ["b"]]


@pytest.mark.parametrize("how", ["settle", "redo"])
def test_a_failure_with_an_open_step_keeps_the_turn_until_a_person_has_looked(queue, how):
    item = timed_out_in_a_step(queue.configure(max_retries=0), check=lambda: "receipt", sequence="s")
    queue.add(name="b", sequence="s")
    assert (item.refresh().status, queue.take()) == ("failed_application", None)
    assert [each.state for each in queue.sequences()] == ["abandoned"]
    if how == "settle":
        queue.settle_all("failed_application", "failed_business")
    else:
        item.update(redo="pay")
    assert work_off(queue) == [["b"]]


def test_a_retry_by_hand_goes_before_an_item_that_is_ready(queue):
    first, second, _ = failed_and_next(queue)
    assert first.retry().status == "new"
    assert second.refresh().blocked
    assert work_off(queue) == [["a"], ["b"], ["c"]]


@pytest.mark.parametrize(
    ("end", "rounds"), [("succeed", [["a"], ["c"]]), ("release", [["a"], ["b"], ["c"]])], ids=["succeed", "release"]
)
def test_a_retry_by_hand_goes_next_and_never_beside_a_held_item(queue, end, rounds):
    first, *_ = failed_and_next(queue)
    held = queue.take()
    assert first.retry().blocked
    assert queue.take() is None
    getattr(held, end)()
    assert work_off(queue) == rounds


def test_a_retry_by_hand_waits_while_the_robot_of_a_later_item_may_return(queue, clock):
    first, *_ = failed_and_next(queue.configure(retry_on="abandoned", max_retries=1))
    held = queue.take(lease=600)
    clock.advance(601)
    assert first.retry().blocked
    held.update(stage="still here")
    assert queue.take() is None
    held.succeed()
    assert work_off(queue) == [["a"], ["c"]]


def test_a_robot_cannot_resume_an_item_that_has_lost_the_turn(queue, clock):
    first, *_ = add_named(queue, "ab", sequence="s")
    cut_off = queue.take(lease=600)
    clock.advance(601)
    retry = first.retry()
    retry.fail("wrong click", business=True, force=True, note="wrong click")
    other = queue.take()
    retry.release(force=True, note="undo")
    with pytest.raises(worktray.NotHolder):
        cut_off.update(stage="back")
    other.succeed()
    assert work_off(queue) == [["a"]]


def test_retries_in_any_order_keep_the_order_of_adding(queue):
    items = add_named(queue, "abc", sequence="s")
    for _ in items:
        queue.take().fail("closed", business=True)
    items[2].retry()
    assert queue.retry_all("failed_business") == 2
    assert work_off(queue) == [["a"], ["b"], ["c"]]


def test_an_item_that_gave_way_still_waits_for_its_answer(queue):
    first, second, _ = failed_and_next(queue)
    queue.take().ask("reply")
    first.retry()
    queue.take().succeed()
    assert queue.take() is None
    second.answer("reply", 1)
    assert work_off(queue) == [["b"], ["c"]]


def test_an_answer_does_not_let_an_item_go_before_its_turn(queue):
    first, second, _ = failed_and_next(queue)
    queue.take().ask("reply")
    first.retry()
    second.answer("reply", 1)
    assert work_off(queue) == [["a"], ["b"], ["c"]]


def test_a_late_success_frees_the_next(queue, clock):
    add_named(queue, "ab", sequence="s")
    held = queue.take(lease=600)
    clock.advance(601)
    assert queue.take() is None
    held.succeed()
    assert work_off(queue) == [["b"]]


def test_no_change_by_a_person_lets_an_item_jump_its_sequence(queue):
    _, second = add_named(queue, "ab", sequence="s")
    second.release(force=True, note="urgent")
    second.update(not_before=None, priority="critical")
    assert (second.status, second.blocked) == ("postponed", True)
    with pytest.raises(worktray.InvalidInput, match="sequence"):
        second.update(sequence="t")
    assert work_off(queue) == [["a"], ["b"]]


def test_an_item_that_is_parked_before_its_turn_stays_parked(queue):
    _, second, _ = add_named(queue, "abc", sequence="s")
    second.postpone(force=True, note="on hold")
    assert second.parked
    assert queue.take(parked=True) is None
    assert work_off(queue) == [["a"]]
    queue.take(parked=True).succeed()
    assert work_off(queue) == [["c"]]


def test_items_that_end_before_their_turn_are_passed_over(queue):
    _, second, third, *_ = add_named(queue, "abcde", sequence="s")
    second.fail("not wanted", business=True, force=True, note="not wanted")
    third.delete()
    assert queue.delete_all(name="a") == 1
    assert work_off(queue) == [["d"], ["e"]]


def test_a_draft_and_a_later_time_keep_their_places(queue, clock):
    queue.add(name="a", sequence="s")
    draft = queue.add(name="b", sequence="s", draft=True)
    queue.add(name="c", sequence="s", not_before=HOUR)
    queue.add(name="d", sequence="s", draft=True).release()
    assert work_off(queue) == [["a"]]
    draft.release()
    assert work_off(queue) == [["b"]]
    clock.advance(3601)
    assert work_off(queue) == [["c"], ["d"]]


def test_filters_never_reach_past_the_turn(queue):
    queue.add(name="a", sequence="s", tags="eu")
    queue.add(name="b", sequence="s", tags="us")
    queue.add(name="x", sequence="t")
    assert queue.take(tags="us") is queue.take(name="b") is None
    assert (queue.count(sequence="s"), names(queue.scan(sequence="t"))) == (2, ["x"])
    (held,) = queue.take_many(5, sequence="s")
    held.succeed()
    assert queue.take(tags="us").name == "b"


def test_an_item_waits_for_its_turn_and_for_its_prerequisites(queue):
    one, two = add_named(queue, "12")
    queue.add(name="a", sequence="s", after=one)
    queue.add(name="b", sequence="s", after=two)
    queue.add(name="c", sequence="s", after=one)
    queue.take(id=one.id).succeed()
    queue.take(name="a").succeed()
    assert [each.state for each in queue.sequences()] == ["blocked"]
    assert work_off(queue) == [["2"], ["b"], ["c"]]


def test_a_retry_frees_an_item_that_has_the_turn_and_waits_for_it(queue):
    first = queue.add(name="a", sequence="s")
    queue.add(name="b", sequence="s", after=first)
    queue.take().fail("no", business=True)
    assert queue.take() is None
    first.retry()
    assert work_off(queue) == [["a"], ["b"]]


def test_a_wait_that_could_never_end_is_refused(queue):
    queue.add(name="a", batch="march")
    queue.add(name="report", sequence="s", after_batch="march")
    queue.add(name="b", sequence="s", batch="april")
    for circle in ({"sequence": "s"}, {"after_batch": "april"}):
        with pytest.raises(worktray.InvalidInput, match="it would wait forever"):
            queue.add(batch="march", **circle)
    queue.add(name="c", batch="march", sequence="t")
    assert work_off(queue) == [["a", "c"], ["report"], ["b"]]


def test_a_retry_that_would_wait_for_itself_is_refused(queue):
    queue.add(batch="march")
    queue.take().succeed()
    queue.add(sequence="s", after_batch="march")
    queue.add(sequence="s", batch="april").fail("no", business=True, force=True, note="no")
    queue.add(batch="march", after_batch="april")
    with pytest.raises(worktray.InvalidInput, match="it would wait forever"):
        queue.retry_all("failed_business", settled=True)
    assert queue.count(status="failed_business") == 1


def test_follow_ons_and_scheduled_items_join_the_end(queue, clock):
    add_named(queue, "ab", sequence="s")
    queue.take().succeed(then={"invoices": [{"name": "c", "sequence": "s"}]})
    queue.schedule("tick", "0 0 * * *", time_zone="UTC", sequence="s")
    clock.advance(86_400)
    *added, (scheduled,) = work_off(queue)
    assert (added, scheduled[:5]) == ([["b"], ["c"]], "tick/")


def test_retention_removes_finished_items_and_leaves_the_order(queue, clock):
    failed_and_next(queue.configure(keep_for="1h"))
    clock.advance(7200)
    assert names(queue.scan()) == ["b", "c"]
    assert work_off(queue) == [["b"], ["c"]]


def test_the_longest_sequences_are_listed_first(queue):
    queue.add_many({"sequence": sequence} for sequence in "abbbcc")
    queue.take(sequence="c").abandon("unsure")
    assert [(each.sequence, each.waiting) for each in queue.sequences()] == [("b", 2), ("c", 1), ("a", 0)]
    assert [each.waiting for each in queue.sequences(limit=1, count_up_to=1)] == [1]
    assert [each.sequence for each in queue.sequences(status="abandoned")] == ["c"]


def test_the_end_of_an_item_wakes_a_robot_for_the_next(queue, other_tray, no_polling):
    add_named(queue, "ab", sequence="s")
    held = queue.take()
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(other_tray.queue("invoices").take, wait=20)
        eventually(lambda: len(other_tray.robots()) == 2)
        held.succeed()
        assert waiting.result(10).name == "b"
