"""A tray is upgraded while things go wrong, or while a process is still connected to it."""

import subprocess
import sys
from pathlib import Path

import pytest

import worktray
from tests.formats import samples
from tests.server.calling import contents
from tests.support.databases import query

pytestmark = pytest.mark.on("sqlite", "postgres")

DIES_IN_THE_MIGRATION = """
import os, sys, worktray
from worktray.storage import schema

def migrate_and_die(db, name):
    whole = db.migrate
    def up_to_a_point(script):
        whole(script[: script.rfind(";\\n", 0, int(len(script) * float(sys.argv[2]))) + 1])
        if sys.argv[2] != "1":
            os._exit(9)
    db.migrate = up_to_a_point
    migrate(db, name)
    os._exit(9)

migrate, schema._migrate = schema._migrate, migrate_and_die
worktray.connect(sys.argv[1])
"""


@pytest.fixture
def old_url(kind, request, tmp_path):
    url = request.getfixturevalue("cluster").new_database() if kind == "postgres" else str(tmp_path / "old.db")
    samples.restore(Path(__file__).with_name("format_001.db"), url)
    return url


def test_a_process_that_is_connected_to_a_tray_of_a_newer_format_takes_adds_and_ends_nothing(queue, database_url):
    queue.add_many([{}] * 3)
    held = queue.take(lease=None)
    query(database_url, "UPDATE worktray_format SET version = version + 1")
    before = contents(database_url)
    for call in (held.succeed, queue.take, queue.add, lambda: queue.add_many([{}]), lambda: queue.process(print)):
        with pytest.raises(worktray.InvalidInput, match="Upgrade worktray"):
            call()
    assert contents(database_url) == before


def counts(url):
    return [query(url, f"SELECT count(*) FROM {table}") for table in ("queues", "items", "events", "needs", "tokens")]


def test_a_killed_migration_changes_nothing_and_is_run_again(old_url):
    before = query(old_url, "SELECT * FROM queues, worktray_format"), counts(old_url)
    for share_done in ("0.1", "1"):
        assert subprocess.call([sys.executable, "-c", DIES_IN_THE_MIGRATION, old_url, share_done]) == 9
        assert (query(old_url, "SELECT * FROM queues, worktray_format"), counts(old_url)) == before
    worktray.connect(old_url).close()
    assert counts(old_url) == before[1]
