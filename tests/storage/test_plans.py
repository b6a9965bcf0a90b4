"""A call must not look at what it has no use for, whatever the database's statistics say.

The work is counted, not timed: in SQLite's virtual machine steps, and in the rows that PostgreSQL reads.
"""

import threading
from functools import partial

import pytest

from tests.support.crowds import add_asking
from tests.support.databases import is_postgres, query
from worktray.engine.core.phrases import numbered, unindexed
from worktray.protocol.operations.questions import ListAwaited
from worktray.storage.base import Mode

pytestmark = pytest.mark.on("sqlite", "postgres")

CROWD = 5000
ROWS_READ = "SELECT sum(seq_tup_read + idx_tup_fetch) FROM pg_stat_xact_user_tables"
RARE = {"type": "refund", "stage": "check", "tags": ["rare"], "batch": "late"}
TAKES = [{"type": "refund"}, {"stage": "check"}, {"tags": "rare"}, {"name": "R-*"}, {"batch": "late"}]


@pytest.fixture
def work_of(tray, database_url, monkeypatch):
    storage = tray._link.backend.engine.storage

    def on_postgres(call):
        """Counts inside the call's own transactions. The shared statistics get other sessions' counts at any time."""
        counts, transact, caller = [], storage.transact, threading.current_thread()

        def count(work, db):
            before = db.value(ROWS_READ)
            try:
                return work(db)
            finally:
                counts.append(db.value(ROWS_READ) - before)

        def transact_and_count(mode, work):
            if (thread := threading.current_thread()) is not caller and not thread.name.startswith("worktray-aio"):
                return transact(mode, work)
            return transact(Mode.WRITE if mode is Mode.SOLE_WRITE else mode, partial(count, work))

        with monkeypatch.context() as patch:
            patch.setattr(storage, "transact", transact_and_count)
            assert call()
        assert counts
        return sum(counts)

    def on_sqlite(call):
        steps = []
        for pool in (storage._writer, storage._readers):
            pool.lend(lambda connection: connection.set_progress_handler(lambda: bool(steps.append(1)), 4))
        assert call()
        return len(steps)

    return on_postgres if is_postgres(database_url) else on_sqlite


def too_much_work(calls, work_of):
    return {name: work for name, call in calls.items() if (work := work_of(call)) > 0.6 * CROWD}


def crowd(prefix, **fields):
    common = {"type": "invoice", "stage": "pay", "tags": ["common"], "batch": "early", **fields}
    return [{"name": f"{prefix}-{n}", **common} for n in range(CROWD)]


async def do_nothing(item):
    pass


def calls_on(queue, small, fresh):
    return {
        "take": lambda: queue.take().succeed(),
        "take by id": lambda: queue.take(id=queue.add().id),
        "add": lambda: queue.add(name=f"fresh-{next(fresh)}"),
        "add among old names": lambda: queue.add_many({"name": f"{each}-{next(fresh)}"} for each in "az"),
        "fail": lambda: queue.take().fail("down"),
        "take many": lambda: not queue.succeed_many(queue.take_many(3)),
        "checkpoint": lambda: queue.take().update(stage="paid").release().refresh().history(),
        "retry": lambda: queue.take().fail("down").retry(remarks="again"),
        "rename and delete": lambda: not queue.add().update(name=f"new-{next(fresh)}").delete(),
        "wait for an item": lambda: queue.add(after=[queue.add()]).inputs(),
        "loop": lambda: queue.process(lambda item: None, limit=2).success,
        "slots": lambda: queue.process(do_nothing, limit=6, concurrency=3).success,
        "slots by tag": lambda: queue.process(do_nothing, limit=4, concurrency=2, tags="common").success,
        "failing loop": lambda: queue.process(lambda item: 1 / 0, limit=2).failed_application,
        "first page": lambda: queue.find(order="newest", limit=5, count_up_to=10),
        "small queue": lambda: small.stats() and small.find(limit=5) and small.take(),
        "small queue by age": lambda: small.find(order="oldest", limit=5) and list(small.scan()),
        "small batch": lambda: not queue.batch("late").done,
        "items of a small batch": lambda: list(queue.scan(batch="late")),
        "take by two tags": lambda: queue.add(tags="common;odd") and queue.take(tags="common;odd"),
        "take what is in time": lambda: queue.take(overdue=False),
        **{f"take {filters}": lambda filters=filters: queue.take(**filters) for filters in TAKES},
    }


@pytest.mark.parametrize("statistics", ["none", "of a tray with next to nothing", "of the crowd alone", "of all"])
def test_a_call_passes_over_a_crowd_that_does_not_concern_it(tray, queue, database_url, work_of, statistics):
    small, fresh = tray.create_queue("small"), iter(range(1000))
    calls = calls_on(queue, small, fresh)

    def add_rare():
        for each in (queue, small):
            each.add_many({"name": f"R-{next(fresh)}", **RARE} for _ in range(70))

    def run_all():
        for call in calls.values():
            for _ in range(3):  # PostgreSQL keeps a statement's plan from its second run on
                call()

    def analyse(when):
        if statistics == when and is_postgres(database_url):
            query(database_url, "VACUUM ANALYZE")

    if statistics == "of a tray with next to nothing":
        queue.add()
        analyse(statistics)
        add_rare()
        run_all()
        for each in (queue, small):
            each.delete_all(name="R-*")
    queue.add_many(crowd("done"))
    queue.succeed_many(queue.take_many(CROWD))
    queue.add_many([*crowd("later", not_before="2999-01-01"), *crowd("ahead"), *crowd("late", deadline="2020-01-01")])
    analyse("of the crowd alone")
    add_rare()
    analyse("of all")
    run_all()
    assert too_much_work(calls, work_of) == {}


@pytest.mark.parametrize("statistics", ["none", "of a tray with next to nothing", "of the crowd"])
def test_a_call_passes_over_long_sequences_and_over_many(queue, database_url, work_of, statistics):
    long = {"sequence": "long"}
    calls = {
        "add": lambda: queue.add(**long, batch="late"),
        "add a sequence": lambda: not queue.add(sequence="short").delete(),
        "take": lambda: queue.take().succeed(),
        "take from a sequence": lambda: queue.take(**long).succeed(),
        "release": lambda: queue.take(**long).release(),
        "retry": lambda: queue.take(**long).fail("no", business=True).retry(),
        "loop": lambda: queue.process(lambda item: None, limit=2).success,
        "slots": lambda: queue.process(do_nothing, limit=6, concurrency=3).success,
        "who has the turn": lambda: queue.sequences(**long, count_up_to=10),
        "stuck": lambda: not queue.sequences(status="abandoned"),
    }

    def analyse_and_run_all(when):
        if statistics == when and is_postgres(database_url):
            query(database_url, "VACUUM ANALYZE")
        for call in [*calls.values()] * 3:  # PostgreSQL keeps a statement's plan from its second run on
            call()

    queue.add_many([long] * 50)
    analyse_and_run_all("of a tray with next to nothing")
    queue.add_many([*crowd("done", **long), *({"sequence": number // 2} for number in range(2 * CROWD))])
    query(database_url, "UPDATE items SET status = 'success', has_turn = NULL WHERE name IS NOT NULL")
    queue.add_many(crowd("waiting", **long))
    analyse_and_run_all("of the crowd")
    assert too_much_work(calls, work_of) == {}


@pytest.mark.parametrize("statistics", ["none", "of a tray with next to nothing", "of the crowd"])
def test_a_file_that_comes_back_passes_over_a_crowd(tray, queue, database_url, work_of, statistics, tmp_path):
    small, fresh, sent, back = tray.create_queue("small"), iter(range(1000)), tmp_path / "in.csv", tmp_path / "out.csv"

    def correct_a_result():
        sent.write_text(f"Mark,Amount\nrow {next(fresh)},wrong\n")
        small.import_file(sent)
        small.take().fail("no amount", business=True)
        small.export_results(sent, back)
        back.write_bytes(back.read_bytes().replace(b"wrong", b"5"))
        return small.import_file(back, changed="update").updated and small.take().succeed()

    def import_what_was_added_by_hand():
        name = small.add({"Amount": 1}, name=f"hand-{next(fresh)}").name
        sent.write_text(f"Name,Amount\n{name},1\n")
        return small.import_file(sent, name="{Name}").duplicates and small.take().succeed()

    def analyse_and_run_all(when):
        if statistics == when and is_postgres(database_url):
            query(database_url, "VACUUM ANALYZE")
        for call in [*calls.values()] * 3:  # PostgreSQL keeps a statement's plan from its second run on
            call()

    calls = {"correct": correct_a_result, "known": import_what_was_added_by_hand}
    analyse_and_run_all("of a tray with next to nothing")
    queue.add_many(crowd("edited"))
    queue.update_all({"priority": "high"})
    analyse_and_run_all("of the crowd")
    assert too_much_work(calls, work_of) == {}


def test_a_call_that_reads_the_whole_crowd_is_noticed(queue, work_of):
    queue.add_many(crowd("new"))
    assert work_of(lambda: not queue.find(search="no such text")) > CROWD / 2


def test_a_month_of_the_trail_or_a_report_of_it_is_found_by_an_index(tray, queue, database_url, work_of):
    queue.add_many(crowd("done"))
    queue.succeed_many(queue.take_many(CROWD))
    query(
        database_url,
        """
        INSERT INTO audit (at, forced, action) SELECT number * 86400, FALSE, 'updated' FROM items;
        INSERT INTO audit_items (entry, item, origin, span) SELECT number, number, number, 1 FROM audit;
        UPDATE items SET finished_at = number * 86400
        """,
    )
    month = {"since": "1980-04-01", "until": "1980-04-30"}
    calls = {
        "audit": lambda: list(tray.audit(**month, action="updated")),
        "audit of an item": lambda: list(tray.audit(item=CROWD // 2)),
        "report": lambda: tray.report(**month, by="month"),
    }
    assert too_much_work(calls, work_of) == {}
    if is_postgres(database_url):
        query(database_url, "ANALYZE")
        assert too_much_work(calls, work_of) == {}


@pytest.mark.on("postgres")
def test_a_list_that_is_checked_on_each_row_is_hashed(tray):
    condition = unindexed(numbered("SELECT number FROM items WHERE id = ANY(:ids)"))
    explain = f"EXPLAIN SELECT number FROM items WHERE {condition}"
    plan = tray._link.backend.engine.storage.run(Mode.READ, lambda db: db.column(explain, ids=["a"]))
    assert "hashed SubPlan" in "".join(plan)


@pytest.mark.parametrize("is_analysed", [False, True])
def test_a_call_passes_over_a_crowd_that_waits_for_answers(tray, queue, database_url, work_of, is_analysed):
    def in_steps():
        held = queue.take(id=queue.add().id)
        held.once("read", int)
        held.ask("reply").answer("reply", 1)
        queue.take().ask_approval("amount", "Pay?", of="legal").update(payload=1, redo=[])
        queue.take().ask_approval("amount", "Pay 1?", of="legal").approve()
        return not queue.take().fail("down").retry(redo="read").delete()

    calls = {
        "take": lambda: queue.add() and queue.take().succeed(),
        "empty take": lambda: not (queue.take() or queue.take(parked=True)),
        "steps and questions": in_steps,
        "the inbox": lambda: tray.questions("finance", limit=10),
        "another group's inbox": lambda: not tray.questions("legal"),
        "all questions": lambda: tray.questions(limit=10),
        "who is awaited": lambda: tray._link.call(ListAwaited(count_up_to=100)),
    }
    for call in [in_steps] * 3:  # PostgreSQL keeps a statement's plan from its second run on
        call()
    add_asking(queue, database_url, [{}] * 100, "finance")
    before = {name: work_of(call) for name, call in calls.items()}
    add_asking(queue, database_url, [{}] * CROWD, "finance")
    if is_postgres(database_url):
        query(database_url, "VACUUM ANALYZE" if is_analysed else "VACUUM")
    assert {name: more for name, call in calls.items() if (more := work_of(call) - before[name]) > CROWD / 10} == {}
