"""A waiter misses nothing, whatever happens to its wake-up."""

import threading

import psycopg
import pytest

import worktray
from tests.support.databases import query
from tests.support.needs import eventually
from worktray.engine.dispatch import Engine
from worktray.storage import wakeups
from worktray.storage.postgres import Postgres
from worktray.storage.wakeups import Wakeups

LISTENERS = "FROM pg_stat_activity WHERE datname = current_database() AND query LIKE 'LISTEN%'"


@pytest.fixture
def other(database_url):
    """It shares nothing with the waiter but the database, as in another process."""
    with worktray.connect(database_url) as connected:
        yield connected


@pytest.mark.parametrize("gap", ["before the mark", "before the sleep"])
def test_what_comes_between_the_look_and_the_sleep_wakes_the_waiter(
    tray, queue, other, gap, threads, no_polling, monkeypatch
):
    prepare_to_wait, in_the_gap = Engine.prepare_to_wait, []

    def prepare_with_gap(*arguments, **options):
        if in_the_gap and gap == "before the mark":
            in_the_gap.pop()()
        seconds = prepare_to_wait(*arguments, **options)
        if in_the_gap and seconds > 1:
            in_the_gap.pop()()
        return seconds

    def wait_while(wait, act):
        in_the_gap.append(act)
        return threads.submit(wait, wait=30).result(20)

    monkeypatch.setattr(Engine, "prepare_to_wait", prepare_with_gap)
    held = wait_while(queue.take, other.queue("invoices").add)
    assert wait_while(held.wait, other.item(held.id, held.claim).succeed).status == "success"
    with tray.start_workflow() as flow:
        flow.create_mailbox("replies")
        message = wait_while(
            lambda wait: flow.receive("replies", wait=wait), lambda: other.send("replies", 7, to=flow.id)
        )
    assert message.body == 7


@pytest.mark.on("postgres")
def test_a_cut_listener_is_covered_by_polling_and_comes_back(queue, other, url, threads, monkeypatch, caplog):
    connect, is_refusing, refused = Postgres._connect, threading.Event(), threading.Event()

    def connect_unless_listener(storage):
        if is_refusing.is_set() and threading.current_thread().name == "worktray-listener":
            refused.set()
            raise psycopg.OperationalError("refused")
        return connect(storage)

    monkeypatch.setattr(Postgres, "_connect", connect_unless_listener)
    waiting = threads.submit(queue.take, wait=30)
    eventually(lambda: query(url, f"SELECT 1 {LISTENERS}") and query(url, "SELECT 1 FROM sightings"))
    is_refusing.set()
    query(url, f"SELECT pg_terminate_backend(pid) {LISTENERS}")
    assert refused.wait(20)
    other.queue("invoices").add(name="while it is cut")
    assert waiting.result(20).name == "while it is cut"
    assert caplog.text.count("Lost the wake-ups") == 1

    monkeypatch.setattr(wakeups, "POLL_SECONDS", 60)
    monkeypatch.setattr(wakeups, "POLL_SECONDS_WITHOUT_WAKEUPS", 60)
    asleep = when_asleep(monkeypatch)
    waiting = threads.submit(queue.take, wait=30)
    assert asleep.wait(20)
    other.queue("invoices").add(name="missed")
    is_refusing.clear()
    assert waiting.result(20).name == "missed"

    asleep.clear()
    waiting = threads.submit(queue.take, wait=30)
    assert asleep.wait(20)
    other.queue("invoices").add(name="heard")
    assert waiting.result(20).name == "heard"


def when_asleep(monkeypatch):
    """An event that is set when a waiter has looked in vain, and is about to sleep."""
    prepare_to_wait, asleep = Engine.prepare_to_wait, threading.Event()

    def prepare_and_tell(*arguments):
        if (seconds := prepare_to_wait(*arguments)) > 0.1:
            asleep.set()
        return seconds

    monkeypatch.setattr(Engine, "prepare_to_wait", prepare_and_tell)
    return asleep


@pytest.mark.on("sqlite", "postgres")
def test_a_dropped_wake_up_only_delays_the_work(queue, other, threads, monkeypatch):
    monkeypatch.setattr(wakeups, "POLL_SECONDS", 0.2)
    monkeypatch.setattr(Wakeups, "ring", lambda *_: None)
    asleep = when_asleep(monkeypatch)
    waiting = threads.submit(queue.take, wait=30)
    assert asleep.wait(20)
    added = other.queue("invoices").add()
    assert waiting.result(20).id == added.id


@pytest.mark.on("postgres")
def test_notify_is_sent_only_for_a_waiter_and_outside_the_commit(queue, other, url, monkeypatch):
    notify, seen_by_others = Postgres._notify, []

    def look_and_notify(storage, db):
        seen_by_others.append(query(url, "SELECT count(*) FROM items")[0][0])
        notify(storage, db)

    monkeypatch.setattr(Postgres, "_notify", look_and_notify)
    queue.add()
    queue.add_many([{}])
    queue.process(lambda item: None)
    assert seen_by_others == []
    assert other.queue("invoices").take(wait=0.2) is None
    queue.add()
    queue.add_many([{}])
    assert seen_by_others == [3, 4]


def test_many_successes_at_once_wake_a_robot_that_waits_for_a_place(queue, threads, no_polling, monkeypatch):
    queue.configure(max_in_progress=2).add_many([{}] * 3)
    held, asleep = queue.take_many(2, lease=None), when_asleep(monkeypatch)
    waiting = threads.submit(queue.take, wait=30)
    assert asleep.wait(20)
    queue.succeed_many(held)
    assert waiting.result(20).number == 3
