"""Shared commits on PostgreSQL: their round trips, and their locks, whose deadlock would stall robots for a second."""

from functools import partial

import pytest

from tests.support.races import Race, run_race
from worktray.protocol.operations.items import Update
from worktray.protocol.operations.work import Proof, Renew, SucceedAndTake, Take
from worktray.storage.postgres import Postgres
from worktray.storage.postgres_dialect import PostgresTransaction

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


def handovers(held, **filters):
    return [
        SucceedAndTake.parse(
            {"id": item.number, "claim": item.claim, "result": item.name, "take": {"queue": item.queue, **filters}}
        )
        for item in held
    ]


@pytest.mark.parametrize(("filters", "expected"), [({}, ["urgent", "d", "e"]), ({"tags": "eu"}, ["urgent", "e", None])])
def test_the_handovers_of_slots_are_one_statement(tray, queue, monkeypatch, filters, expected):
    queue.add_many({"name": name, "tags": "eu" if name == "e" else None} for name in "abcde")
    calls = handovers(queue.take_many(3), **filters)
    queue.add(name="urgent", tags="eu", priority="high")
    statements, execute = [], PostgresTransaction._execute
    monkeypatch.setattr(PostgresTransaction, "_execute", lambda *given: statements.append(given) or execute(*given))

    first = together(tray, *calls)()

    assert len(statements) == 1
    assert [(item.name, item.result) for item in queue.find(status="success")] == [(name, name) for name in "abc"]
    for answers in (first, together(tray, *calls)()):  # a repeat gets the same items
        assert [each.taken and each.taken.name for each in answers] == expected


def test_a_slot_that_has_lost_its_item_takes_none_and_the_others_go_on(tray, queue):
    queue.add_many({"name": name} for name in "abcdef")
    calls = handovers(queue.take_many(3))
    queue.find(name="b")[0].fail("Do not pay.", force=True)
    first, lost, last = together(tray, *calls)()
    assert (first.taken.name, type(lost).__name__, last.taken.name) == ("d", "NotHolder", "e")
    assert (queue.count(status="success"), queue.count(status="new")) == (2, 1)


def test_handovers_and_a_renewal_do_not_deadlock(tray, queue, url, monkeypatch, database_errors):
    queue.add_many([{}] * 4)
    held = queue.take_many(2)
    renewal = partial(tray._link.call, Renew(items=[Proof(id=item.id, claim=item.claim) for item in held]))
    ending = together(tray, *handovers(held[::-1]))
    _, ended, _ = run_race(url, monkeypatch, lambda: held[0].update(stage="read"), ending, renewal)
    assert ([each.taken.number for each in ended.result()], database_errors) == ([3, 4], [])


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
