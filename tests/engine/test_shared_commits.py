"""On PostgreSQL, shared commits take their locks in one order. A deadlock would stall their robots for a second."""

from functools import partial

import pytest

from tests.support.races import Race, run_race
from worktray.model.operations.items import Update
from worktray.model.operations.work import Proof, Renew, Take
from worktray.storage.postgres import Postgres

pytestmark = pytest.mark.on("postgres")


@pytest.fixture
def database_errors(monkeypatch):
    found, explain = [], Postgres._explained
    monkeypatch.setattr(Postgres, "_explained", lambda *given: found.append(given[1]) or explain(*given))
    return found


def together(tray, *operations):
    return partial(tray._link.backend.call_together, operations, tray.worker)


def test_a_shared_commit_and_a_renewal_do_not_deadlock(tray, queue, url, monkeypatch, database_errors):
    queue.add_many([{}] * 2)
    held = queue.take_many(2)
    checkpoints = together(tray, *(Update(id=item.id, claim=item.claim, stage="paid") for item in held))
    renewal = partial(tray._link.call, Renew(items=[Proof(id=item.id, claim=item.claim) for item in held]))
    _, saved, lost = run_race(url, monkeypatch, lambda: held[0].update(stage="read"), checkpoints, renewal)
    assert ([item.stage for item in saved.result()], lost.result(), database_errors) == (["paid"] * 2, [], [])


def test_shared_commits_on_the_same_two_queues_do_not_deadlock(tray, url, monkeypatch, database_errors):
    for name in "ab":
        tray.create_queue(name, max_in_progress=9).add_many([{}] * 5)
    one_way, other_way = (together(tray, *(Take(queue=name) for name in names)) for names in ("aabb", "bbaa"))
    _, *shared = run_race(url, monkeypatch, lambda: tray.queue("a").take_many(1), one_way, other_way)
    assert ["".join(item.queue for item in each.result()) for each in shared] == ["aabb", "bbaa"]
    assert database_errors == []


def test_a_robot_does_not_wait_for_a_lapsed_item_that_another_call_has_locked(tray, queue, clock, url, monkeypatch):
    queue.add_many([{}] * 4)
    stuck, *own = queue.take_many(3, lease=600)
    checkpoint = together(tray, *(Update(id=item.id, claim=item.claim, stage="paid") for item in own))
    with Race(url, monkeypatch) as race:
        locking = race.hold(lambda: stuck.update(stage="read"))
        clock.advance(601)
        checkpoint()
        own[0].fail("down")
        queue.take()
        assert not locking.done()
    assert [item.status for item in queue.scan()] == ["abandoned", "failed_application", "in_progress", "in_progress"]


def test_many_successes_and_a_renewal_do_not_deadlock(tray, queue, url, monkeypatch, database_errors):
    queue.configure(result_schema={"type": "integer"}).add_many([{}, {"priority": "high"}])
    held = queue.take_many(2)
    renewal = partial(tray._link.call, Renew(items=[Proof(id=item.id, claim=item.claim) for item in held]))
    successes = partial(queue.succeed_many, held, [1, 2])
    run_race(url, monkeypatch, lambda: held[0].update(stage="read"), successes, renewal)
    assert (queue.count(status="success"), database_errors) == (2, [])
