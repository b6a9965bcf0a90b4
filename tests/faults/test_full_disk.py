"""A disk that fills up fails the call, and loses nothing. Work goes on once there is room."""

import re
import sys

import pytest

import worktray
from tests.support.databases import query
from worktray import Unavailable

needs_file_limit = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no limit on the size of a file.")


@needs_file_limit
def test_sqlite_keeps_every_answered_add(tmp_path, start_script):
    path = str(tmp_path / "tray.db")
    robot = start_script(
        """
        from resource import RLIM_INFINITY, RLIMIT_FSIZE, setrlimit
        queue = worktray.connect(sys.argv[1]).create_queue("invoices", max_retries=1)
        setrlimit(RLIMIT_FSIZE, (2_000_000, RLIM_INFINITY))
        try:
            while True:
                print(queue.add("x" * 100_000).number)
        except worktray.Unavailable as error:
            assert "disk" in str(error) and not error.outcome_unknown
        assert queue.count()
        setrlimit(RLIMIT_FSIZE, (RLIM_INFINITY, RLIM_INFINITY))
        print(queue.add().number)
        """,
        path,
    )
    answered = [(int(line),) for line in robot.stdout]
    assert robot.wait() == 0
    assert query(path, "SELECT number FROM items ORDER BY number") == answered
    assert query(path, "PRAGMA integrity_check") == [("ok",)]


def test_postgresql_says_so_at_once(postgres_url):
    with worktray.connect(postgres_url) as tray:
        queue = tray.create_queue("invoices")
        query(
            postgres_url,
            """
            CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql
                AS $$ BEGIN RAISE disk_full USING MESSAGE = 'No space left on device'; END $$;
            CREATE TRIGGER no_room AFTER INSERT ON items EXECUTE FUNCTION no_room()
            """,
        )
        for add in (queue.add, lambda: queue.add_many([{}] * 3)):
            with pytest.raises(Unavailable, match="No space") as error:
                add()
            assert not error.value.outcome_unknown
        query(postgres_url, "DROP TRIGGER no_room ON items")
        queue.add()
        assert queue.count() == 1


@needs_file_limit
@pytest.mark.parametrize("full_from", ["__init__", "close"])
def test_a_backup_that_does_not_fit_is_no_backup(tmp_path, start_script, full_from):
    backing_up = start_script(
        """
        from resource import RLIM_INFINITY, RLIMIT_FSIZE, setrlimit
        from worktray.storage.sqlite import Sqlite
        tray = worktray.connect(":memory:")
        tray.create_queue("invoices").add("x" * 1_000_000)
        step = getattr(Sqlite, sys.argv[2])
        setattr(Sqlite, sys.argv[2], lambda *given: setrlimit(RLIMIT_FSIZE, (500_000, RLIM_INFINITY)) or step(*given))
        try:
            tray.backup(sys.argv[1])
        except worktray.Unavailable as error:
            print(error)
        """,
        tmp_path / "monday.db",
        full_from,
    )
    assert re.search(r"backup\.db.*free space", backing_up.stdout.read())
    assert list(tmp_path.iterdir()) == []
