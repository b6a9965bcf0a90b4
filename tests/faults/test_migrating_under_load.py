"""An upgrade migrates the tables while robots of the version before it work."""

import shutil
import threading
from contextlib import closing

import pytest

import worktray
from tests.support.databases import connect_directly, query
from tests.support.needs import eventually
from worktray.storage import schema

pytestmark = pytest.mark.on("sqlite", "postgres")


@pytest.fixture
def upgrade(queue, tmp_path, monkeypatch):
    """From now on, `connect` brings a migration that locks the tables in another order than robots do."""
    folder, version = shutil.copytree(schema.MIGRATIONS, tmp_path / "migrations"), schema.FORMAT_VERSION + 1
    (folder / f"{version:03}_next.sql").write_text("""
        ALTER TABLE items ADD COLUMN colour TEXT;
        ALTER TABLE queues ADD COLUMN colour TEXT;
        DROP INDEX items_by_wake;
        CREATE INDEX items_by_wake ON items (queue_number, wake_at, colour) WHERE wake_at IS NOT NULL;
    """)
    monkeypatch.setattr(schema, "MIGRATIONS", folder)
    monkeypatch.setattr(schema, "FORMAT_VERSION", version)


def test_robots_go_on_and_no_item_is_lost(queue, url, upgrade, threads):
    done, is_migrated = [], threading.Event()

    def add_and_work():
        added = []
        while not is_migrated.is_set() or len(added) < 10:
            added.append(queue.add().number)
            queue.process(lambda item: done.append(item.number))
        return added

    robots = [threads.submit(add_and_work) for _ in range(3)]
    try:
        eventually(lambda: len(done) > 10)
        worktray.connect(url).close()
    finally:
        is_migrated.set()
    assert sorted(number for robot in robots for number in robot.result()) == sorted(done)
    assert query(url, "SELECT count(*) FROM items WHERE status = 'success' AND colour IS NULL") == [(len(done),)]


def test_a_migration_that_cannot_get_its_locks_gives_up_and_can_be_run_again(queue, url, upgrade):
    queue.add(name="INV-1")
    with closing(connect_directly(url)) as outsider:
        outsider.execute("BEGIN; UPDATE queues SET paused = FALSE")
        with pytest.raises(worktray.Unavailable, match="lock"):
            worktray.connect(url, timeout=0.05)
    assert queue.take().name == "INV-1"
    worktray.connect(url).close()
    assert query(url, "SELECT name, colour FROM items") == [("INV-1", None)]


@pytest.mark.on("postgres")
def test_a_deadlock_with_a_migration_is_sat_out(queue, url, upgrade, threads):
    with closing(connect_directly(url)) as older_robot:
        older_robot.execute("BEGIN; SET LOCAL deadlock_timeout = '60s'; SELECT FROM queues FOR KEY SHARE")
        name = url.rpartition("/")[2]
        query(url, f"ALTER DATABASE {name} SET deadlock_timeout = '2s'")
        migrating = threads.submit(lambda: worktray.connect(url).close())
        eventually(lambda: query(url, "SELECT 1 FROM pg_locks WHERE NOT granted AND relation = 'queues'::regclass"))
        older_robot.execute("SELECT FROM items; COMMIT")
    migrating.result()
    assert query(url, "SELECT colour FROM queues") == [(None,)]
