from contextlib import ExitStack, closing
from functools import partial

import psycopg
import pytest

import worktray
from tests.faults.pooler import pooled
from tests.support.databases import query
from tests.support.needs import eventually
from worktray.storage import open_storage, postgres_silence
from worktray.storage.base import Mode


@pytest.fixture
def pooled_url(cluster):
    """An empty database, whose own settings are unsafe."""
    url = cluster.new_database()
    cluster.execute(f"ALTER DATABASE {url.rpartition('/')[2]} SET synchronous_commit = off")
    with pooled(cluster, url) as through_pooler:
        yield through_pooler
    cluster.drop_database(url)


def test_robots_work_through_a_pooler_and_leave_nothing_on_its_connections(pooled_url, threads, tmp_path, no_polling):
    with worktray.connect(pooled_url) as tray, worktray.connect(pooled_url) as other:
        queue, done = tray.create_queue("invoices", max_retries=1), []
        queue.add_many({"name": number, "tags": ["eu"]} for number in range(30))
        queue.take().fail("down")
        process = partial(queue.process, lambda item: done.append(int(item.name)))
        for robot in [threads.submit(process, concurrency=slots) for slots in (1, 1, 4, 4)]:
            robot.result()
        assert sorted(done) == list(range(30))

        waiting = threads.submit(queue.take_many, 5, wait=60)
        eventually(lambda: query_through(pooled_url, "SELECT 1 FROM worktray.sightings"))
        other.queue("invoices").add_many([{}] * 2)
        queue.succeed_many(waiting.result(20), results=[1, 2])
        with tray.start_workflow() as flow:
            flow.create_mailbox("replies")
            receiving = threads.submit(flow.receive, "replies", wait=60)
            other.send("replies", "hello", to=flow.id)
            assert receiving.result(20).body == "hello"
        tray.backup(tmp_path / "backup.db")
    assert query(str(tmp_path / "backup.db"), "SELECT count(*) FROM items WHERE status = 'success'") == [(32,)]

    left_behind = """
        SELECT (SELECT count(*) FROM pg_prepared_statements), (SELECT count(*) FROM pg_listening_channels()),
            (SELECT count(*) FROM pg_settings WHERE source = 'session' AND name <> 'application_name'),
            (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid())
    """
    with ExitStack() as stack:  # three open transactions hold all of the pooler's connections
        connections = [stack.enter_context(psycopg.connect(pooled_url)) for _ in range(3)]
        assert [each.execute(left_behind).fetchone() for each in connections] == [(0, 0, 0, 0)] * 3


def test_through_a_pooler_commits_are_synced_and_a_slow_statement_is_no_outage(pooled_url, monkeypatch):
    monkeypatch.setattr(postgres_silence, "LEAST_SECONDS", 0.1)
    slow = "SELECT current_setting('synchronous_commit') FROM pg_sleep(0.6)"
    with closing(open_storage(pooled_url, timeout=0.1)) as storage:
        assert storage.run(Mode.SOLE_WRITE, lambda db: db.value(slow)) == "on"


def query_through(pooled_url, sql):
    with psycopg.connect(pooled_url) as connection:
        return connection.execute(sql).fetchall()
