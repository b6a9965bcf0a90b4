"""The first connection makes the tables, and no connection touches what is not worktray's."""

import shutil
import subprocess
import sys
from contextlib import ExitStack
from functools import partial

import apsw
import psycopg
import pytest

import worktray
from tests.support.databases import query
from worktray import InvalidInput
from worktray.storage import schema

RACER = """
import sys, worktray, worktray.client.backends.local
if "://" in sys.argv[1]:
    import worktray.storage.postgres
print("ready", flush=True)
input()
worktray.connect(sys.argv[1]).create_queue("invoices").add()
"""


def test_eight_processes_race_to_set_up(empty_url):
    command, pipe = [sys.executable, "-c", RACER, empty_url], subprocess.PIPE
    with ExitStack() as stack:
        racers = [stack.enter_context(subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True)) for _ in range(8)]
        for racer in racers:
            racer.stdout.readline()
        for racer in racers:
            print(file=racer.stdin, flush=True)
        assert [racer.wait() for racer in racers] == [0] * 8
    with worktray.connect(empty_url) as tray:
        assert [queue.count() for queue in tray.queues()] == [8]


def test_without_create_an_empty_database_stays_empty(empty_url):
    for _ in range(2):
        with pytest.raises(InvalidInput, match="no tray"):
            worktray.connect(empty_url, create=False)


@pytest.fixture
def next_format(empty_url, tmp_path, monkeypatch):
    """Makes a tray with one item. Then `next_format(script)` is an upgrade of worktray that brings this migration."""
    with worktray.connect(empty_url) as tray:
        tray.create_queue("invoices").add(name="INV-1")
    folder, version = shutil.copytree(schema.MIGRATIONS, tmp_path / "migrations"), schema.FORMAT_VERSION + 1

    def upgrade(script):
        (folder / f"{version:03}_next.sql").write_text(script)
        monkeypatch.setattr(schema, "MIGRATIONS", folder)
        monkeypatch.setattr(schema, "FORMAT_VERSION", version)

    return upgrade


def test_a_migration_is_applied_once_and_keeps_the_items(empty_url, next_format):
    next_format("ALTER TABLE items ADD COLUMN colour TEXT;")
    worktray.connect(empty_url).close()
    worktray.connect(empty_url).close()
    assert query(empty_url, "SELECT name, colour FROM items") == [("INV-1", None)]


def test_a_migration_that_fails_changes_nothing_and_can_be_run_again(empty_url, next_format):
    next_format("ALTER TABLE items ADD COLUMN colour TEXT; DROP TABLE no_such_table;")
    with pytest.raises((apsw.Error, psycopg.Error)):
        worktray.connect(empty_url)
    next_format("ALTER TABLE items ADD COLUMN colour TEXT;")
    worktray.connect(empty_url).close()
    assert query(empty_url, "SELECT name, colour FROM items") == [("INV-1", None)]


def test_a_newer_format_is_refused(empty_url):
    worktray.connect(empty_url).close()
    query(empty_url, "UPDATE worktray_format SET version = 999")
    with pytest.raises(InvalidInput, match=r"newer worktray.*999.*Upgrade"):
        worktray.connect(empty_url)
    assert query(empty_url, "SELECT version FROM worktray_format") == [(999,)]


def test_a_connected_process_stops_when_a_newer_one_has_migrated_the_tray(empty_url):
    with worktray.connect(empty_url) as tray:
        queue = tray.create_queue("invoices")
        queue.add_many([{}] * 3)
        held, paid = queue.take(), []
        query(empty_url, "UPDATE worktray_format SET version = 999")
        for call in (queue.take, queue.add, partial(held.once, "pay", lambda: paid.append(1)), held.succeed):
            with pytest.raises(InvalidInput, match="newer worktray"):
                call()
    assert paid == []
    assert query(empty_url, "SELECT status FROM items ORDER BY number") == [("in_progress",), ("new",), ("new",)]


def assert_refused_untouched(path, message):
    before = path.read_bytes()
    with pytest.raises(InvalidInput, match=message):
        worktray.connect(path)
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], before)


@pytest.mark.parametrize("content", [b"\n", b"name,amount\n", b"PK\x03\x04" + bytes(5000)], ids=len)
def test_a_file_that_is_no_database_is_refused_untouched(tmp_path, content):
    (path := tmp_path / "invoices.csv").write_bytes(content)
    assert_refused_untouched(path, r"invoices\.csv belongs to another program")


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("CREATE TABLE items (name)", "another program"),
        ("PRAGMA journal_mode = wal; CREATE TABLE songs (name)", "another program"),
        ("CREATE TABLE worktray_format AS SELECT 999 AS version", "newer worktray"),
    ],
)
def test_a_sqlite_file_that_is_not_for_this_version_is_refused_untouched(tmp_path, sql, message):
    query(str(path := tmp_path / "other.db"), sql)
    assert_refused_untouched(path, message)


def test_on_postgresql_the_tables_keep_to_their_own_schema(cluster):
    url = cluster.new_database()
    query(url, "CREATE TABLE public.items AS SELECT 'theirs' AS name")
    with worktray.connect(url) as tray:
        tray.create_queue("invoices").add()
    assert query(url, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'") == [("items",)]
    assert query(url, "SELECT * FROM public.items") == [("theirs",)]


def test_a_postgresql_user_needs_no_more_than_that_schema(cluster):
    url = cluster.new_database()
    query(url, "CREATE USER only_a_schema")
    as_user = url.replace("//postgres@", "//only_a_schema@")
    with pytest.raises(InvalidInput, match="Grant it the schema 'worktray'"):
        worktray.connect(as_user)
    query(url, "CREATE SCHEMA worktray AUTHORIZATION only_a_schema")
    with worktray.connect(as_user) as tray:
        assert tray.create_queue("invoices").add().status == "new"


def test_a_postgresql_database_that_cannot_hold_all_text_is_refused(cluster):
    cluster.execute("CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0")
    with pytest.raises(InvalidInput, match=r"LATIN1.*UTF8"):
        worktray.connect(cluster.url("latin"))
