"""`queue.process`: how it ends items, and when it stops."""

import functools
import time
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from tests.support.items import add_named, attempts, drain, names, raising
from tests.support.needs import eventually
from worktray import BusinessError, Counts, InvalidInput, TooManyFailures
from worktray.client.robot import loop


def do_nothing(item):
    pass


def test_each_item_ends_as_its_handler_did_and_is_counted(queue, caplog):
    handlers = {
        "paid": lambda item: {"receipt": "R-77"},
        "crashed": raising(TimeoutError("no answer")),
        "refused": raising(BusinessError("no such vendor")),
        "parked": lambda item: item.postpone(),
        "checkpointed": lambda item: item.update(result="kept") and None,
    }
    add_named(queue, handlers)
    counts = queue.process(lambda item: handlers[item.name](item))
    assert counts == Counts(success=2, failed_application=1, failed_business=1, postponed=1)
    assert [(item.status, item.result) for item in queue.scan()] == [
        ("success", {"receipt": "R-77"}),
        ("failed_application", None),
        ("failed_business", None),
        ("postponed", None),
        ("success", "kept"),
    ]
    (logged,) = caplog.records
    assert "crashed" in logged.getMessage()
    assert logged.exc_info[0] is TimeoutError


def test_it_works_in_queue_order_on_what_matches_and_takes_retries_too(queue):
    queue.configure(max_retries=1)
    add_named(queue, "AB", tags=["eu"])
    queue.add(name="us")
    queue.add(name="C", tags=["eu"], priority="high")
    seen = []

    def fail_a_once(item):
        seen.append(item)
        assert (item.name, item.attempt) != ("A", 1)

    assert queue.process(fail_a_once, tags="eu") == Counts(success=3, failed_application=1)
    assert (names(seen), drain(queue)) == (list("CAAB"), ["us"])


def test_it_stops_after_limit_items_and_touches_no_other(queue):
    *_, last = add_named(queue, "ABC")
    assert [queue.process(do_nothing, limit=limit, wait=None).total for limit in (0, 2)] == [0, 2]
    assert [event.action for event in last.history()] == ["added"]


def test_it_waits_for_more_work_for_as_long_as_it_is_told(queue):
    queue.add(not_before=timedelta(seconds=0.2))
    assert queue.process(do_nothing, wait=20, limit=1).success == 1
    assert queue.process(do_nothing, wait=0.05).total == 0


def test_until_stops_it_between_items_or_while_it_waits(queue, monkeypatch):
    add_named(queue, "AB")
    assert queue.process(do_nothing, until=timedelta(seconds=-1)).total == 0
    with monkeypatch.context() as patch:

        def take_two_hours(item):
            patch.setattr(loop, "time", SimpleNamespace(time=lambda: time.time() + 7200, monotonic=time.monotonic))

        assert queue.process(take_two_hours, until=datetime.now(UTC) + timedelta(hours=1)) == Counts(success=1)
    assert drain(queue) == ["B"]
    assert queue.process(do_nothing, wait=None, until=timedelta(seconds=0.1)).total == 0
    queue.add()
    assert queue.process(do_nothing, until=f"{datetime.now() + timedelta(hours=2):%H:%M}").total == 1


def test_stop_is_asked_between_items_and_on_item_hears_of_each(queue):
    add_named(queue, "ABCD")
    started, ended = [], []
    queue.process(started.append, stop=lambda: len(started) == 2, on_item=lambda item: ended.append(item.status))
    assert (ended, drain(queue)) == (["success"] * 2, ["C", "D"])


def test_a_pause_stops_it_without_undoing_the_item_at_hand(queue):
    add_named(queue, "AB")
    assert queue.process(lambda item: queue.pause().name) == Counts(success=1)
    assert attempts(queue) == [(1, "success"), (1, "new")]


def test_ten_application_failures_in_a_row_stop_it(queue):
    queue.add_many([{}] * 12)
    with pytest.raises(TooManyFailures, match=r"10 application failures.*no answer"):
        queue.process(raising(TimeoutError("no answer")))
    assert (queue.count(status="failed_application"), queue.count(status="new")) == (10, 2)


def test_any_other_ending_breaks_the_row(queue):
    queue.add_many({"payload": letter} for letter in "xx.xxbxxx.")
    handlers = {"x": lambda item: item.fail("down"), "b": raising(BusinessError()), ".": do_nothing}
    with pytest.raises(TooManyFailures):
        queue.process(lambda item: handlers[item.payload](item), max_failures=3)
    assert queue.count(status="new") == 1


def test_an_error_of_worktray_about_another_item_is_a_failure_like_any_other(tray, queue):
    queue.add_many([{}] * 3)
    with pytest.raises(TooManyFailures):
        queue.process(lambda item: tray.item(999), max_failures=2)


def test_it_goes_on_after_losing_an_item(tray, queue, caplog):
    add_named(queue, "AB")

    def lose_a(item):
        if item.name == "A":
            tray.item(item.id).fail("cancelled", business=True, force=True)

    assert queue.process(lose_a, max_failures=1).success == 1
    assert attempts(queue) == [(1, "failed_business"), (1, "success")]
    assert "no longer yours" in caplog.text


def test_a_result_that_cannot_be_stored_abandons_the_item_for_good(queue):
    queue.configure(max_retries=3, retry_on=["failed_application", "abandoned"])
    results = {"not a JSON value": object(), "NaN": float("nan"), "4 MiB": "x" * 5_000_000, "NUL": "\0"}
    add_named(queue, results)
    assert queue.process(lambda item: results[item.name]) == Counts(abandoned=4)
    assert attempts(queue) == [(1, "abandoned")] * 4
    for item in queue.scan():
        assert "could not be stored" in item.error
        assert item.name in item.error


def test_ctrl_c_abandons_the_item_at_hand_and_releases_one_that_was_not_started(queue):
    add_named(queue, "ABC")
    with pytest.raises(KeyboardInterrupt):
        queue.process(raising(KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt):
        queue.process(do_nothing, on_item=raising(KeyboardInterrupt))
    assert attempts(queue) == [(1, "abandoned"), (1, "success"), (1, "new")]


def generator(item):
    yield


async def async_generator(item):
    yield


def test_a_handler_that_would_do_no_work_is_refused(queue):
    queue.add()
    for handler in (async_generator, functools.partial(generator), generator, "pay"):
        with pytest.raises(InvalidInput, match=r"handler.*not a generator"):
            queue.process(handler)
    assert attempts(queue) == [(1, "new")]


@pytest.mark.parametrize("hidden", [generator, async_generator])
def test_a_generator_behind_a_decorator_puts_its_item_back_and_stops_the_robot(queue, hidden):
    add_named(queue, "AB")
    with pytest.raises(InvalidInput, match="generator, whose body never ran"):
        queue.process(lambda item: hidden(item))
    assert attempts(queue) == [(1, "new")] * 2


def test_a_handler_that_ran_and_returned_a_generator_expression_is_not_run_again(queue):
    add_named(queue, "AB")
    with pytest.raises(InvalidInput, match="generator"):
        queue.process(lambda item: (letter for letter in item.name))
    assert attempts(queue) == [(1, "abandoned"), (1, "new")]


def test_stop_is_asked_again_after_the_next_item_was_taken(queue):
    add_named(queue, "AB")
    ended = []
    assert queue.process(do_nothing, stop=lambda: bool(ended), on_item=ended.append) == Counts(success=1)
    assert drain(queue) == ["B"]


def test_until_is_looked_at_again_after_the_login(queue):
    queue.add()
    until = datetime.now(UTC) + timedelta(seconds=0.2)

    def slow_login():
        eventually(lambda: datetime.now(UTC) > until)
        return ExitStack()

    assert queue.process(raising(AssertionError), session=slow_login, until=until).total == 0
    assert attempts(queue) == [(1, "new")]


def test_on_take_hears_of_each_item_before_the_login(queue):
    add_named(queue, "AB")
    log = []
    queue.process(
        lambda item, _: log.append("work"),
        session=lambda: log.append("login") or ExitStack(),
        on_take=lambda item: log.append(item.name),
    )
    assert log == ["A", "login", "work", "B", "work"]


@pytest.mark.on("sqlite")
def test_a_result_that_has_every_attribute_is_not_taken_for_a_coroutine(queue):
    class Record(dict):
        __getattr__ = dict.get

    queue.add()
    assert queue.process(lambda item: Record(receipt="R-77")) == Counts(success=1)
