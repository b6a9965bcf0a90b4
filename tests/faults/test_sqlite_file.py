"""What goes wrong with a SQLite file: locks, forks, checkpoints, a growing WAL and network shares."""

import os
import sys
import threading
from contextlib import closing
from importlib.metadata import requires
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace

import apsw
import psutil
import pytest

import worktray
from tests.support.databases import connect_directly, query
from tests.support.needs import eventually
from worktray import InvalidInput, Unavailable
from worktray.storage import sqlite, sqlite_wal
from worktray.storage.network_shares import is_on_network_share

pytestmark = pytest.mark.on("sqlite")


def is_intact(path):
    return query(path, "PRAGMA integrity_check") == [("ok",)]


def test_a_lock_of_another_process_is_waited_for_until_the_timeout(queue, url, start_script, threads, monkeypatch):
    queue.add()
    outsider = start_script(
        """
        import apsw
        (db := apsw.Connection(sys.argv[1])).execute("BEGIN IMMEDIATE")
        print("locked")
        input()
        """,
        url,
    )
    outsider.stdout.readline()
    with worktray.connect(url, timeout=0.05) as hasty, pytest.raises(Unavailable, match="locked") as error:
        hasty.queue("invoices").take()
    assert (error.value.outcome_unknown, queue.count(status="new")) == (False, 1)

    is_waiting = threading.Event()
    monkeypatch.setattr(sqlite, "random", SimpleNamespace(uniform=lambda *_: is_waiting.set() or 1))
    taking = threads.submit(queue.take)
    assert is_waiting.wait(20)
    outsider.kill()
    assert taking.result().status == "in_progress"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="This system has no fork.")
@pytest.mark.on("sqlite", "postgres")
def test_a_fork_in_the_middle_of_other_threads_calls_loses_no_commit(url, kind, start_script):
    """Nobody else has the file open, so the parent deletes the WAL unless the orphan holds locks of its own."""
    robot = start_script(
        """
        import os, threading
        tray = worktray.connect(sys.argv[1])
        queue, enough, added = tray.create_queue("invoices"), threading.Event(), []

        def add():
            while not enough.is_set():
                added.append(queue.add())

        queue.take(wait=0.01)  # so that a listener runs
        (adder := threading.Thread(target=add)).start()
        for generation in range(4):
            if os.fork() == 0:
                queue.add()
                tray.close()  # the last connection to a SQLite file deletes its WAL
                os._exit(0)
            assert os.wait()[1] == 0
        enough.set()
        adder.join()
        print(len(added) + 4)
        if os.fork():
            tray.close()
            os._exit(0)
        input()
        queue.add()
        print("the orphan has added")
        os._exit(0)
        """,
        url,
    )
    added = int(robot.stdout.readline())
    assert robot.wait() == 0
    assert robot.communicate("\n")[0] == "the orphan has added\n"
    assert query(url, "SELECT count(*) FROM items") == [(added + 1,)]
    assert kind != "sqlite" or is_intact(url)


def test_writes_that_race_checkpoints_leave_the_file_intact(queue, url, threads):
    assert "apsw>=3.51.3" in requires("worktray")
    assert tuple(map(int, apsw.sqlite_lib_version().split("."))) >= (3, 51, 3)
    enough = threading.Event()

    def checkpoint(mode):
        with closing(apsw.Connection(url)) as db:
            while not enough.wait(0.001):
                db.set_busy_timeout(20_000)
                db.execute(f"PRAGMA wal_checkpoint({mode})").fetchall()

    racers = [threads.submit(checkpoint, mode) for mode in ("PASSIVE", "TRUNCATE")]
    try:
        for number in range(60):
            queue.add("x" * 5000, name=number)
            queue.take().succeed()
    finally:
        enough.set()
    assert [racer.result() for racer in racers] == [None, None]
    assert (queue.count(status="success"), is_intact(url)) == (60, True)


def write_megabytes(queue, url, megabytes):
    """The largest size that the WAL reaches meanwhile, in megabytes."""
    sizes = []
    for _ in range(megabytes):
        queue.add("x" * 1_000_000)
        sizes.append(Path(f"{url}-wal").stat().st_size / 1e6)
    return max(sizes)


def test_waiters_and_half_read_lists_do_not_make_the_wal_grow(tray, queue, url, threads):
    other = tray.create_queue("orders")
    other.add_many([{"type": "order"}] * 1500)
    half_read = other.scan()
    next(half_read)
    waiting = threads.submit(other.take, type="refund", wait=20)
    assert write_megabytes(queue, url, 20) < 18
    other.add(type="refund")
    assert (waiting.result().type, len(list(half_read))) == ("refund", 1500)


def test_the_wal_shrinks_once_an_outside_reader_lets_go(queue, url):
    with closing(connect_directly(url)) as outsider:
        outsider.execute("BEGIN; SELECT count(*) FROM items").fetchall()
        assert write_megabytes(queue, url, 20) > 20
    write_megabytes(queue, url, 2)
    assert write_megabytes(queue, url, 1) < 17


def test_readers_that_always_overlap_do_not_make_the_wal_grow(queue, url, threads, monkeypatch):
    monkeypatch.setattr(sqlite_wal, "LARGE_PAGES", 1500)
    monkeypatch.setattr(sqlite_wal, "LOOK_EVERY_SECONDS", 0)
    enough, turns = threading.Event(), []

    def read_in_relay():
        with closing(connect_directly(url)) as one, closing(connect_directly(url)) as other:
            one.execute("BEGIN; SELECT count(*) FROM queues").fetchall()
            while not enough.wait(0.002):
                other.execute("BEGIN; SELECT count(*) FROM queues").fetchall()
                one.execute("COMMIT")
                one, other = other, one
                turns.append(1)

    relay, sizes = threads.submit(read_in_relay), []
    try:
        for _ in range(20):
            turns.clear()
            eventually(lambda: turns)
            sizes.append(write_megabytes(queue, url, 1))
    finally:
        enough.set()
    relay.result()
    assert max(sizes) < 10


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no mounts")
def test_a_path_on_a_network_share_is_refused_before_any_write(tmp_path, monkeypatch):
    (share := tmp_path.resolve() / "share").mkdir()
    mounts = [SimpleNamespace(mountpoint=share.anchor, fstype="ext4"), None]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: mounts)
    if sys.platform == "linux":
        monkeypatch.setattr(os, "major", lambda device: 0)  # as for every file system that is on no disk
    for fstype in ("nfs4", "cifs", "smbfs"):
        mounts[1] = SimpleNamespace(mountpoint=str(share), fstype=fstype)
        with pytest.raises(InvalidInput, match=r"network share.*worktray serve.*PostgreSQL"):
            worktray.connect(share / "work.db")
    assert list(share.iterdir()) == []
    worktray.connect(tmp_path / "share.db").close()


def test_a_unc_path_is_a_network_share():
    paths = [r"\\files\rpa\work.db", r"\\?\UNC\files\rpa\work.db", r"\\?\C:\rpa\work.db"]
    assert [is_on_network_share(PureWindowsPath(path)) for path in paths] == [True, True, False]
