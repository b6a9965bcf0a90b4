"""Each race is forced on PostgreSQL, in both orders. On SQLite, one writer goes after the other."""

import threading

import pytest

import worktray
from tests.support.progress import asking, asking_approval
from tests.support.races import Race, run_race

pytestmark = pytest.mark.on("postgres")


@pytest.fixture
def race(database_url, monkeypatch):
    """Gives the error of the call that waited for the other's commit, or None."""

    def run(first, second):
        winner, loser = run_race(database_url, monkeypatch, first, second)
        winner.result()
        return loser.exception()

    return run


@pytest.mark.parametrize("approval_wins", [True, False])
def test_of_two_approvers_the_first_decides(queue, other_tray, race, approval_wins):
    item = asking_approval(queue)
    seen = other_tray.item(item.id)
    calls = [item.approve, lambda: seen.reject("no")]
    error = race(*(calls if approval_wins else reversed(calls)))
    assert isinstance(error, worktray.WrongStatus)
    assert ("was approved by robot-1" if approval_wins else "was rejected by robot-2") in str(error)
    expected = ("new", ["amount"]) if approval_wins else ("failed_business", [])
    assert (item.refresh().status, list(item.approvals)) == expected


def test_an_answer_that_is_committing_beats_the_timeout(queue, other_tray, clock, database_url, monkeypatch):
    item = asking(queue, timeout=100)
    with Race(database_url, monkeypatch) as race:
        answer = race.hold(lambda: item.answer("reply", 1))
        clock.advance(200)
        sweep = race.block(other_tray.queue("invoices").count)
    assert (answer.result().status, sweep.result(), queue.take().answers["reply"].value) == ("new", 1, 1)


@pytest.mark.parametrize("default", [{}, {"default": 0}])
def test_a_timeout_that_is_committing_beats_the_answer(queue, other_tray, clock, database_url, monkeypatch, default):
    item = asking(queue, timeout=100, **default)
    with Race(database_url, monkeypatch) as race:
        clock.advance(200)
        race.hold(other_tray.queue("invoices").stats)
        clock.advance(-200)  # so the answer is still in time when it looks
        answer = race.block(lambda: item.answer("reply", 1))
    assert "timed out" in str(answer.exception())
    assert [each.value for each in item.refresh().answers.values()] == list(default.values())


@pytest.mark.parametrize("answer_is_first", [True, False])
def test_an_answer_is_not_lost_against_the_ask(queue, race, answer_is_first):
    item = queue.add()
    held = queue.take()
    calls = [lambda: item.answer("reply", 1), lambda: held.ask("reply")]
    assert race(*(calls if answer_is_first else reversed(calls))) is None
    assert queue.take().answers["reply"].value == 1


@pytest.mark.parametrize("edit", ["payload", "file"])
@pytest.mark.parametrize("edit_is_first", [True, False])
def test_an_edit_and_an_approval_never_leave_the_edit_approved(queue, other_tray, race, edit, edit_is_first):
    item = asking_approval(queue)
    edits = {"payload": lambda: item.update(payload=9), "file": lambda: item.attach("a.pdf", content=b"9")}
    calls = [edits[edit], other_tray.item(item.id).approve]
    error = race(*(calls if edit_is_first else reversed(calls)))
    assert "was withdrawn" in str(error) if edit_is_first else error is None
    assert item.refresh().approvals == {}


def test_an_answer_is_not_lost_against_a_retry(queue, race):
    queue.configure(max_retries=1)
    item = queue.add()
    held = queue.take()
    assert race(lambda: held.fail("down"), lambda: item.answer("reply", 1)) is None
    assert queue.take().ask("reply").answers["reply"].value == 1


def test_of_two_that_begin_one_step_under_one_claim_only_one_runs_it(queue, other_tray, race):
    queue.add()
    held, runs, second_has_ended = queue.take(), [], threading.Event()

    def second():
        try:
            other_tray.item(held.id, held.claim).once("pay", lambda: runs.append(2))
        finally:
            second_has_ended.set()

    def first():
        held.once("pay", lambda: second_has_ended.wait(20) and runs.append(1))

    assert isinstance(race(first, second), worktray.WrongStatus)
    assert runs == [1]
