"""PostgreSQL stops, falls silent or keeps a lock. A call sits that out, or says rightly whether it may have acted."""

import threading
import time
from contextlib import closing

import pytest

import worktray
from tests.support.databases import connect_directly, query
from tests.support.needs import eventually
from tests.support.postgres import Cluster
from tests.support.proxy import COMMIT
from worktray import Unavailable
from worktray.storage import open_storage, postgres_silence
from worktray.storage.base import Mode


@pytest.fixture(scope="module")
def own_cluster(cluster):
    """One that syncs its commits, and that the tests may stop."""
    with Cluster(synchronous_commit="off", wal_writer_delay="10s") as running:
        yield running


@pytest.fixture(autouse=True)
def little_patience(monkeypatch):
    monkeypatch.setattr(postgres_silence, "LEAST_SECONDS", 0.1)


def is_unknown(call):
    with pytest.raises(Unavailable) as error:
        call()
    return error.value.outcome_unknown


def test_a_crash_loses_no_answered_call_and_is_sat_out(own_cluster, threads):
    url = own_cluster.new_database()
    with worktray.connect(url) as tray, worktray.connect(url, timeout=0.05) as hasty:
        queue, hasty_queue = tray.create_queue("invoices"), hasty.queue("invoices")
        queue.add_many([{"name": "A"}, {"name": "B"}])
        held = queue.take()
        queue.add(name="C")
        own_cluster.stop("immediate")
        try:
            ending = threads.submit(held.succeed)
            time.sleep(0.02)  # only a connection that has lain idle is looked at before it is used
            unknown = is_unknown(hasty_queue.add)
        finally:
            own_cluster.start()
        assert (ending.result().status, unknown) == ("success", False)
        assert [item.name for item in hasty_queue.scan(status="new")] == ["B", "C"]


def test_an_outage_says_whether_the_call_may_have_taken_effect(proxy, postgres_url):
    with worktray.connect(proxy.url, timeout=0.05) as tray:
        queue = tray.create_queue("invoices")
        proxy.lose_answer(COMMIT, times=1000)
        assert not is_unknown(queue.count)
        proxy.lose_answer(b"BEGIN", times=1000)
        assert not is_unknown(lambda: queue.add_many([{"name": "not sent"}]))
        proxy.lose_answer(b"ACME", then=proxy.close)
        assert is_unknown(lambda: queue.add("ACME", name="INV-1"))
        assert not is_unknown(queue.add)
    assert query(postgres_url, "SELECT name FROM items") == [("INV-1",)]


def test_a_robot_stops_at_an_outage_and_its_finished_work_is_not_retried(proxy, postgres_url):
    with worktray.connect(proxy.url, timeout=0.05) as tray:
        queue = tray.create_queue("invoices", max_retries=3)
        queue.add_many([{}, {}])
        with pytest.raises(Unavailable):
            queue.process(lambda item: proxy.close(), lease=0.2)
    with worktray.connect(postgres_url) as tray:
        queue = tray.queue("invoices")
        eventually(lambda: [item.status for item in queue.scan(all_attempts=True)] == ["abandoned", "new"])


def test_a_silent_connection_is_replaced(proxy):
    over = threading.Event()
    with worktray.connect(proxy.url, timeout=0.4) as tray:
        queue = tray.create_queue("invoices")
        proxy.lose_answer(b"INV-1", then=lambda: over.wait(20))
        began = time.monotonic()
        queue.add(name="INV-1")
        over.set()
        assert (time.monotonic() < began + 20, queue.count()) == (True, 1)


def test_a_slow_statement_is_no_outage(postgres_url):
    with closing(open_storage(postgres_url, timeout=0.1)) as storage:
        assert storage.run(Mode.WRITE, lambda db: db.value("SELECT 7 FROM pg_sleep(0.6)")) == 7


def test_a_commit_that_waits_for_a_lost_standby_ends_with_its_outcome_unknown(own_cluster):
    url = own_cluster.new_database()

    def require_standby(name):
        own_cluster.execute(f"ALTER SYSTEM SET synchronous_standby_names = '{name}'")
        own_cluster.stop()
        own_cluster.start()

    with worktray.connect(url, timeout=0.3) as tray:
        queue = tray.create_queue("invoices")
        require_standby("gone")
        try:
            assert is_unknown(lambda: queue.add(name="INV-1"))
        finally:
            require_standby("")
        assert queue.count() == 1


def test_a_lock_is_waited_for_until_the_timeout(postgres_url, threads):
    with (
        worktray.connect(postgres_url, timeout="365d") as tray,
        worktray.connect(postgres_url, timeout=0.05) as hasty,
        closing(connect_directly(postgres_url)) as outsider,
    ):
        queue = tray.create_queue("invoices")
        outsider.execute("BEGIN; LOCK items IN EXCLUSIVE MODE")
        assert not is_unknown(hasty.queue("invoices").add)
        adding = threads.submit(queue.add)
        eventually(lambda: query(postgres_url, "SELECT 1 FROM pg_locks WHERE NOT granted"))
        outsider.execute("COMMIT")
        assert [adding.result().id] == [item.id for item in queue.scan()]
