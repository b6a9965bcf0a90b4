"""Shared commits on PostgreSQL: their locks, whose deadlock would stall robots for a second."""

from functools import partial

import pytest

from tests.support.races import Race, run_race
from worktray.protocol.operations.items import Update
from worktray.protocol.operations.work import Exchange, Proof, Renew, Take
from worktray.storage.base import Outdated
from worktray.storage.postgres import Postgres

pytestmark = pytest.mark.on("postgres")


@pytest.fixture
def database_errors(monkeypatch):
    found, explain = [], Postgres._explained

    def note(storage, error, committing):
        if not isinstance(explained := explain(storage, error, committing), Outdated):
            found.append(error)
        return explained

    monkeypatch.setattr(Postgres, "_explained", note)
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


def test_an_exchange_and_a_renewal_do_not_deadlock(tray, queue, url, monkeypatch, database_errors):
    queue.add_many([{}] * 4)
    held = queue.take_many(2)
    renewal = partial(tray._link.call, Renew(items=[Proof(id=item.id, claim=item.claim) for item in held]))
    reports = [{"id": item.number, "claim": item.claim} for item in reversed(held)]
    ending = partial(tray._link.call, Exchange.parse({"queue": queue.name, "items": reports, "n": 2}))
    _, ended, _ = run_race(url, monkeypatch, lambda: held[0].update(stage="read"), ending, renewal)
    assert ([item.number for item in ended.result().taken], database_errors) == ([3, 4], [])


def test_a_late_renewal_and_a_read_do_not_deadlock_over_a_retry(tray, queue, clock, url, monkeypatch, database_errors):
    queue.configure(max_retries=1, retry_on="abandoned").add()
    lapsed = queue.take(lease=600)
    clock.advance(601)
    queue.count()
    later = queue.take(id=queue.add().id, lease=600)
    renewal = Renew(items=[Proof(id=item.id, claim=item.claim) for item in (lapsed, later)])
    with Race(url, monkeypatch) as race:
        race.hold(lambda: later.update(stage="read"))
        clock.advance(601)
        lost, _ = race.block(partial(tray._link.call, renewal)), race.block(queue.count)
    assert (lost.result(), database_errors) == ([], [])
