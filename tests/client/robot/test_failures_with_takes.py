"""A robot reports a failure and takes its next item in one commit."""

from contextlib import nullcontext

import pytest

import worktray
from worktray.protocol.operations.work import Exchange

SETTINGS = [{}, {"max_in_progress": 1, "rate": "100/s"}, {"max_retries": 1}, {"breaker_failures": 9}]


def fail(item):
    raise ValueError(f"{item.name} is down")


def refuse(item):
    raise worktray.BusinessError(f"{item.name} is wrong")


@pytest.fixture(autouse=True)
def three_items(queue):
    queue.add_many({"name": name} for name in "abc")


@pytest.mark.plain_only
@pytest.mark.parametrize("settings", SETTINGS)
@pytest.mark.parametrize("handler", [fail, refuse])
def test_the_failed_item_shows_what_is_stored_while_the_next_is_held(tray, queue, settings, handler):
    seen = []

    def note(item):
        seen.append((item.to_dict(), queue.count(status="in_progress")))

    queue.configure(**settings).process(handler, on_item=note)

    stored = [tray.item(shown["id"]) for shown, _ in seen]
    assert seen == [(item.to_dict(), int(item is not stored[-1])) for item in stored]
    assert [event.action for event in stored[-1].history()][-3:] == ["added", "taken", stored[-1].status]


@pytest.mark.plain_only
@pytest.mark.parametrize("options", [{"max_failures": 1}, {"session": nullcontext}])
def test_no_item_is_taken_before_a_stop_or_a_logout(queue, options):
    held = []
    with pytest.raises(worktray.TooManyFailures) if "max_failures" in options else nullcontext():
        queue.process(
            lambda item, *_: fail(item), on_item=lambda _: held.append(queue.count(status="in_progress")), **options
        )
    assert set(held) == {0}


def test_the_failure_that_opens_the_breaker_takes_nothing(queue):
    assert queue.configure(breaker_failures=2).process(fail).total == 2
    assert [event.action for event in queue.find(name="c")[0].history()] == ["added"]


@pytest.mark.plain_only
@pytest.mark.parametrize("lost", [KeyboardInterrupt(), worktray.Unavailable("cut off", True)])
def test_an_item_whose_take_got_no_answer_is_not_left_held(tray, queue, monkeypatch, lost):
    backend = tray._link.backend
    call = backend.call

    def lose_one_answer(operation, worker):
        answer = call(operation, worker)
        if isinstance(operation, Exchange):
            monkeypatch.setattr(backend, "call", call)
            raise lost
        return answer

    monkeypatch.setattr(backend, "call", lose_one_answer)
    with pytest.raises(KeyboardInterrupt) if isinstance(lost, KeyboardInterrupt) else nullcontext():
        queue.process(fail)

    others = "new" if isinstance(lost, KeyboardInterrupt) else "failed_application"
    assert [item.status for item in queue.find()] == ["failed_application", others, others]


@pytest.mark.parametrize("concurrency", [1, 2])
def test_an_error_in_stop_does_not_fail_an_item_whose_work_is_done(queue, concurrency):
    done = []
    with pytest.raises(ZeroDivisionError):
        queue.process(done.append, stop=lambda: bool(done) and 1 / 0, concurrency=concurrency)
    assert queue.count(status="success") == len(done) == 3 - queue.count(status="new")


def test_the_stored_traceback_starts_in_the_handler(queue):
    queue.process(fail, limit=1)
    assert [line.rpartition(" ")[2] for line in queue.find()[0].error.splitlines() if "File" in line] == ["fail"]
