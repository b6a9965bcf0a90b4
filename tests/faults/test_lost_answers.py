"""On PostgreSQL, a changing call whose answer is lost takes effect once."""

from contextlib import closing
from itertools import cycle

import pytest

import worktray
from tests.server.calling import contents
from tests.server.scene import Scene
from tests.support.databases import Clock, query
from tests.support.proxy import COMMIT
from tests.support.races import run_race
from worktray.engine.dispatch import Engine
from worktray.engine.receipts import Receipt
from worktray.model.access import Caller
from worktray.protocol.operations import all_operations
from worktray.storage import open_storage
from worktray.storage.base import REFUSAL, Interrupted, Mode
from worktray.storage.postgres import Postgres
from worktray.storage.postgres_dialect import PostgresTransaction

CHANGING = [operation for operation in all_operations() if operation.writes]
CALLER = Caller("robot-1")


@pytest.fixture
def scenes(postgres_url, monkeypatch, key):
    """Gives a call of each changing operation in turn, each on the same rows. The database's clock stands still."""
    query(postgres_url, "CREATE OR REPLACE FUNCTION clock() RETURNS float8 LANGUAGE sql AS 'SELECT 1.8e9::float8'")
    with worktray.connect(postgres_url, worker=CALLER.worker) as tray:
        scene = Scene(tray)
    tables = list(contents(postgres_url).keys() - {"ready_tags"})
    query(postgres_url, "".join(f"CREATE TABLE public.saved_{name} AS TABLE {name};" for name in tables))
    restore = "".join(f"DELETE FROM {name}; INSERT INTO {name} TABLE public.saved_{name};" for name in tables)

    def each_call():
        for operation in CHANGING:
            query(postgres_url, f"DROP FUNCTION IF EXISTS {REFUSAL} CASCADE; {restore}")
            yield scene.call_of(operation)

    return each_call()


def test_a_call_whose_commit_is_not_answered_changes_nothing_more(scenes, postgres_url, proxy, monkeypatch):
    transact, commits = Postgres.transact, []

    def lose_first_commit(storage, mode, work):
        def work_and_lose(db):
            answer = work(db)
            if not commits:
                proxy.lose_answer(COMMIT, then=lambda: commits.append((*answer, contents(postgres_url))))
            return answer

        return transact(storage, Mode.WRITE, work_and_lose)  # so that the handler does not commit by itself

    with closing(open_storage(proxy.url)) as storage:
        monkeypatch.setattr(Postgres, "transact", lose_first_commit)
        for call in scenes:
            commits.clear()
            answer = Engine(storage).call(call, CALLER)
            assert commits == [(answer, contents(postgres_url))], call
    assert proxy.lost == len(CHANGING)


def test_a_repeat_that_overtakes_the_first_commit_gets_the_same_answer(scenes, postgres_url, monkeypatch):
    # These write nothing here, so a repeat has nothing to wait for.
    harmless = ("Hold", "CreateMailbox", "DiscardUpload", "Unreceive")
    with closing(open_storage(postgres_url)) as storage:
        for call in scenes:
            if type(call).__name__ in harmless:
                continue

            def send(call=call):
                return Engine(storage).call(call, CALLER, None if call.is_repeatable() else Receipt("key"))

            with monkeypatch.context() as patch:
                first, repeat = run_race(postgres_url, patch, send, send)
            assert first.result() == repeat.result(), call


def test_a_lone_statement_whose_answer_is_lost_takes_effect_once(proxy):
    with worktray.connect(proxy.url, worker="robot-7") as tray, tray.start_workflow() as flow:
        queue, done = tray.create_queue("invoices"), []
        flow.create_mailbox("replies")
        for number in range(3):
            proxy.lose_answer(b"amount")
            queue.add({"amount": number})

        def pay(item):
            done.append(item.payload["amount"])
            proxy.lose_answer(b"receipt-")
            return "receipt-1"

        proxy.lose_answer(b"robot-7")
        assert queue.process(pay).success == queue.count() == 3
        for body in ("first", "second"):
            proxy.lose_answer(body.encode())
            flow.send("replies", body)
        proxy.lose_answer(b"replies")
        assert flow.receive("replies").body == "first"
        assert [message.state for message in tray.messages(flow.id)] == ["received", "unread"]
        assert (done, proxy.lost) == ([0, 1, 2], 10)


def test_a_repeat_is_not_confused_by_what_others_did_meanwhile(proxy, postgres_url):
    with worktray.connect(proxy.url) as tray, worktray.connect(postgres_url) as other:
        queue, theirs = tray.create_queue("invoices", max_retries=1), other.queue("invoices")
        proxy.lose_answer(b"ACME", then=lambda: theirs.take().succeed())
        assert queue.add("ACME", name="INV-1").status == "success"

        queue.add()
        item, taken = queue.take(), []
        proxy.lose_answer(COMMIT, then=lambda: taken.append(theirs.take()))
        item.release()
        taken[0].fail("down")
        item = queue.take()
        proxy.lose_answer(COMMIT, then=lambda: other.item(item.id).retry())
        item.fail("down")
        assert queue.count(all_attempts=True) == 4

        flow = other.start_workflow()
        flow.create_mailbox("replies")
        proxy.lose_answer(b"hello", then=flow.close)
        assert tray.send("replies", "hello", to=flow.id).body == "hello"

        resumed = tray.start_workflow(id=flow.id)
        proxy.lose_answer(COMMIT, then=lambda: other.start_workflow(id=flow.id))
        resumed.close()
        assert len(tray.workflows(running=True)) == 1
    assert proxy.lost == 5


def test_a_take_that_is_answered_only_after_its_lapse_was_noticed_gets_its_item(proxy, postgres_url, monkeypatch):
    with worktray.connect(proxy.url, worker="robot-7") as tray, worktray.connect(postgres_url) as other:
        queue = tray.create_queue("invoices")
        queue.add_many([{"name": "A"}, {"name": "B"}])

        def lapse():
            Clock(postgres_url, monkeypatch).advance(61)
            other.queue("invoices").count()

        proxy.lose_answer(b"robot-7", then=lapse)
        queue.take().succeed()
        assert (proxy.lost, [item.status for item in queue.scan()]) == (1, ["success", "new"])


@pytest.mark.parametrize("settings", [{}, {"max_in_progress": 3, "rate": "1000/s"}])
def test_slots_that_lose_every_third_answer_do_each_item_once(postgres_url, monkeypatch, settings):
    transact, is_lost, begun = Postgres.transact, cycle([True, False, False]), []

    def commit_and_lose_the_answer(storage, mode, work):
        answer = transact(storage, mode, work)
        if next(is_lost):
            raise Interrupted("the connection broke", maybe_committed=True)
        return answer

    async def pay(item):
        begun.append(item.payload)
        if item.payload % 13 == 0:
            raise worktray.BusinessError("no such vendor")

    with worktray.connect(postgres_url) as tray:
        queue = tray.create_queue("invoices", **settings)
        queue.add_many({"payload": number} for number in range(40))
        monkeypatch.setattr(Postgres, "transact", commit_and_lose_the_answer)
        queue.process(pay, concurrency=4)
        assert (sorted(begun), queue.count(status="success")) == (list(range(40)), 36)


def test_a_copy_whose_commit_is_not_answered_is_done(proxy, postgres_url, monkeypatch):
    last_step = PostgresTransaction.continue_numbers

    def and_lose_the_commit(db, table, after):
        last_step(db, table, after)
        proxy.lose_answer(COMMIT, times=int(not proxy.lost))

    monkeypatch.setattr(PostgresTransaction, "continue_numbers", and_lose_the_commit)
    with worktray.connect(":memory:") as tray:
        tray.create_queue("invoices").add(name="INV-1")
        tray.copy(proxy.url)
    assert (proxy.lost, query(postgres_url, "SELECT name FROM items")) == (1, [("INV-1",)])
