"""An item has one holder and one outcome, whatever runs at the same time."""

import time
from contextlib import closing
from datetime import timedelta

import pytest

import worktray
from tests.support.databases import connect_directly, query
from tests.support.needs import eventually
from tests.support.races import Race, run_race
from worktray import DuplicateName, NotHolder
from worktray.engine.core import item_rows
from worktray.engine.core.context import HANDLERS
from worktray.engine.dispatch import Call, Engine
from worktray.engine.handlers import handler_for
from worktray.engine.items import choosing
from worktray.model.access import Caller
from worktray.protocol.operations.items import Add
from worktray.protocol.operations.work import Proof, Renew, Take
from worktray.storage import open_storage
from worktray.storage.base import Mode


def statuses(queue):
    return [item.status for item in queue.scan(all_attempts=True)]


def renew(tray, item):
    """The claims that are lost."""
    return tray._link.call(Renew(items=[Proof(id=item.id, claim=item.claim)]))


def take_past_locks(queue, race, monkeypatch):
    """A take that finds only locked items. The race is let go once it has seen that there are some."""
    any_ready = choosing.any_ready

    def look_and_let_go(*arguments):
        found = any_ready(*arguments)
        race.let_go()
        return found

    monkeypatch.setattr(choosing, "any_ready", look_and_let_go)
    return queue.take()


@pytest.fixture
def lapsed(queue, clock):
    """An item whose lease has run out, which nobody has noticed. It would be retried."""
    queue.configure(max_retries=1, retry_on=["abandoned"]).add(name="INV-1")
    item = queue.take(lease=600)
    clock.advance(601)
    return item


# On SQLite a sweep has the whole file from its read to its write.
@pytest.mark.on("postgres")
@pytest.mark.parametrize("meanwhile", ["succeeded", "renewed", "taken anew"])
def test_a_sweep_leaves_what_changed_between_its_read_and_its_write(tray, queue, lapsed, meanwhile, monkeypatch):
    in_steps = item_rows.in_steps
    act, expected = {
        "succeeded": (lapsed.succeed, "success"),
        "renewed": (lambda: renew(tray, lapsed), "in_progress"),
        "taken anew": (lambda: lapsed.release() and queue.take(), "in_progress"),
    }[meanwhile]

    def act_after_the_read(numbers):
        monkeypatch.setattr(item_rows, "in_steps", in_steps)
        assert numbers == [lapsed.number]
        act()
        return in_steps(numbers)

    monkeypatch.setattr(item_rows, "in_steps", act_after_the_read)
    assert statuses(queue) == [expected]
    assert item_rows.in_steps is in_steps


@pytest.mark.on("postgres")
@pytest.mark.parametrize("order", [1, -1])
def test_a_sweep_and_a_late_success_at_once_leave_one_success(queue, lapsed, url, order, monkeypatch):
    for future in run_race(url, monkeypatch, *[queue.count, lapsed.succeed][::order]):
        future.result()
    assert statuses(queue) == ["success"]


@pytest.mark.on("postgres")
def test_a_stale_holder_that_races_the_take_of_its_retry_is_refused(tray, queue, lapsed, clock, url, monkeypatch):
    assert statuses(queue) == ["abandoned", "postponed"]
    clock.advance(601)
    assert statuses(queue) == ["abandoned", "new"]
    taking, success, failure, renewal = run_race(
        url, monkeypatch, queue.take, lapsed.succeed, lambda: lapsed.fail("down"), lambda: renew(tray, lapsed)
    )
    assert (type(success.exception()), type(failure.exception())) == (NotHolder, NotHolder)
    assert renewal.result() == [lapsed.claim]
    taking.result().succeed()
    assert statuses(queue) == ["abandoned", "success"]


@pytest.mark.on("postgres")
def test_a_retry_that_is_being_withdrawn_is_not_handed_out(queue, lapsed, clock, url, monkeypatch):
    queue.count()
    clock.advance(601)
    assert statuses(queue) == ["abandoned", "new"]
    with Race(url, monkeypatch) as race:
        race.hold(lapsed.succeed)
        assert take_past_locks(queue, race, monkeypatch) is None
    assert statuses(queue) == ["success"]


@pytest.mark.on("postgres")
def test_a_renewal_that_comes_after_the_release_does_not_hide_the_item(tray, queue, url, monkeypatch):
    queue.add()
    item = queue.take()
    late = Renew(items=[Proof(id=item.id, claim=item.claim)])
    item.release()
    with Race(url, monkeypatch) as race:
        race.hold(lambda: tray._link.call(late))
        assert queue.take() == item


@pytest.mark.on("postgres")
def test_a_take_does_not_call_the_queue_empty_while_another_call_has_locked_its_item(queue, url, monkeypatch):
    item = queue.add()
    with Race(url, monkeypatch) as race:
        race.hold(lambda: item.update(remarks="urgent"))
        assert take_past_locks(queue, race, monkeypatch) == item


@pytest.mark.on("postgres")
def test_a_take_does_not_call_the_queue_empty_while_another_call_frees_its_item(queue, clock, url, monkeypatch):
    item = queue.add(not_before=timedelta(seconds=600))
    clock.advance(601)
    with Race(url, monkeypatch) as race:
        race.hold(queue.count)
        assert take_past_locks(queue, race, monkeypatch) == item


@pytest.mark.on("postgres")
def test_takes_that_stand_before_their_commits_hold_different_items(queue, url, monkeypatch):
    queue.add_many({"name": number, "tags": ["eu"]} for number in range(6))
    takes = [queue.take, lambda: queue.take(tags="eu"), lambda: queue.take(name="*"), lambda: queue.take_many(2)]
    with Race(url, monkeypatch) as race:
        held = [race.hold(take) for take in takes]
        last, nothing = queue.take(), take_past_locks(queue, race, monkeypatch)
    *singles, pair = (future.result() for future in held)
    assert ([item.name for item in [*singles, *pair, last]], nothing) == (list("012345"), None)


@pytest.mark.on("postgres")
def test_no_more_is_claimed_than_asked_whatever_the_planner_believes(postgres_url):
    name = postgres_url.rpartition("/")[2]
    for setting in ("hashjoin", "mergejoin", "material", "hashagg", "sort", "memoize"):
        query(postgres_url, f"ALTER DATABASE {name} SET enable_{setting} = off")
    with worktray.connect(postgres_url) as tray:
        queue, taken = tray.create_queue("invoices"), []
        queue.add()
        query(postgres_url, "ALTER TABLE items SET (autovacuum_enabled = off); ANALYZE")
        queue.add_many({"name": number, "type": "t", "tags": ["eu"], "batch": "b"} for number in range(300))
        for filters in [{}, {"tags": "eu"}, {"type": "t"}, {"batch": "b"}, {"name": "*"}]:
            for _ in range(7):  # from its sixth run on, a statement may get a generic plan
                taken += [queue.take(**filters), *queue.take_many(2, **filters)]
            assert queue.process(lambda item: None, limit=7, **filters).success == 7
        assert len(taken) == 5 * 21
        assert sorted(item.number for item in taken) == [item.number for item in queue.scan(status="in_progress")]


@pytest.mark.on("postgres")
def test_dead_rows_that_vacuum_cannot_remove_change_no_claim(queue, url):
    with closing(connect_directly(url)) as old_snapshot:
        old_snapshot.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM items")
        queue.add_many({"name": number, "tags": ["eu"]} for number in range(1004))
        queue.succeed_many(queue.take_many(1000))
        query(url, "VACUUM items")
        assert [queue.take().name, queue.take(tags="eu").name] == ["1000", "1001"]
    query(url, "VACUUM items")
    assert [item.name for item in queue.take_many(5)] == ["1002", "1003"]
    ((options,),) = query(url, "SELECT reloptions FROM pg_class WHERE oid = 'items'::regclass")
    assert "autovacuum_vacuum_scale_factor=0.01" in options


def test_a_name_that_is_in_use_stops_that_add_alone(queue, clock):
    queue.configure(max_retries=2, retry_on=["failed_application", "abandoned"], unique_names=False).add(name="A")
    queue.configure(unique_names=True).add(name="B")
    failing, _ = queue.take_many(2, lease=600)
    queue.configure(unique_names=False).add_many([{"name": "A"}, {"name": "B"}])
    queue.configure(unique_names=True)
    for step in (lambda: None, lambda: failing.fail("down"), lambda: clock.advance(601), lambda: clock.advance(601)):
        step()
        queue.count()
        with pytest.raises(DuplicateName):
            queue.add(name="A")
        assert queue.add_many([{"name": "B"}, {}]).added == 1
    assert [item.name for item in queue.take_many(100)] == [*"ABAB", None, None, None, None]


@pytest.mark.on("postgres")
def test_adds_of_one_name_at_once_store_it_once_and_keep_their_other_items(queue, url, monkeypatch):
    first, second, many = run_race(
        url,
        monkeypatch,
        lambda: queue.add(name="A"),
        lambda: queue.add(name="A"),
        lambda: queue.add_many([{"name": "B"}, {"name": "A"}]),
    )
    assert (second.exception().item.id, many.result().duplicates) == (first.result().id, ["A"])
    assert [item.name for item in queue.scan()] == ["A", "B"]


@pytest.mark.on("sqlite", "postgres")
def test_a_handler_that_never_rests_keeps_its_lease(queue, url, start_script):
    item = queue.add()
    robot = start_script(
        """
        import threading
        told = threading.Thread(target=sys.stdin.read)
        def spin(item):
            told.start()
            print("working")
            while told.is_alive():
                pass
        assert worktray.connect(sys.argv[1]).queue("invoices").process(spin, lease=0.4).success == 1
        """,
        url,
    )
    robot.stdout.readline()
    ((first_end,),) = query(url, "SELECT lease_until FROM items")
    eventually(lambda: query(url, f"SELECT 1 FROM items WHERE lease_until > {first_end} + 0.4"))
    robot.communicate()
    assert (robot.returncode, item.refresh().status) == (0, "success")


@pytest.mark.on("postgres")
@pytest.mark.parametrize("skew", [-86_400, 86_400])
def test_a_robots_clock_has_no_say(queue, skew, monkeypatch):
    real_time, began = time.time, queue.add().created_at
    monkeypatch.setattr(time, "time", lambda: real_time() + skew)
    monkeypatch.setattr(time, "time_ns", lambda: int(time.time() * 1e9))
    held, later = queue.take(), queue.add(not_before=timedelta(hours=1))
    assert (queue.take(), statuses(queue)) == (None, ["in_progress", "postponed"])
    for moment in (held.started_at, later.not_before - timedelta(hours=1), held.succeed().finished_at):
        assert timedelta(0) <= moment - began < timedelta(minutes=1)


@pytest.mark.on("sqlite", "postgres")
def test_the_clock_moves_on_within_one_long_transaction(queue, url, monkeypatch):
    add = handler_for(operation := Add.parse({"queue": "invoices", "not_before": timedelta(seconds=0.05)}))

    def add_slowly(ctx, op):
        added = add(ctx, op)
        time.sleep(0.1)
        return added

    monkeypatch.setitem(HANDLERS, Add, add_slowly)
    calls = [Call(operation, Caller("dispatcher")), Call(Take(queue="invoices"), Caller("robot"))]
    with closing(open_storage(url)) as storage:
        added, taken = storage.run(Mode.WRITE, lambda db: Engine(storage)._write_all(db, calls))
    assert (added.status, taken.id) == ("postponed", added.id)
    assert taken.started_at >= added.not_before
