"""Forcing a race on PostgreSQL, step by step.

    with Race(database_url, monkeypatch) as race:
        first = race.hold(lambda: one.succeed())   # it has done its work, and stands before its commit
        second = race.block(lambda: two.succeed()) # it is seen to wait for a lock
        race.let_go()
        first.result(), second.result()

`run_race(database_url, monkeypatch, first, second)` does just that. Each call runs in a thread of its own, through a
tray that opens the database directly.
"""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.awaited import LOOP_THREAD
from tests.support.databases import query
from tests.support.needs import eventually
from worktray.storage.base import Mode
from worktray.storage.postgres import Postgres

_BLOCKED = """
    SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND cardinality(pg_blocking_pids(pid)) > 0
"""
_PATIENCE = 20


class Race:
    def __init__(self, database_url, monkeypatch):
        if any(thread.name == LOOP_THREAD for thread in threading.enumerate()):
            pytest.skip("A race holds a call by its thread, and through aio the call runs in another.")
        self._database_url = database_url
        self._threads = ThreadPoolExecutor(32)
        self._go = threading.Event()
        self._own = threading.local()
        transact = Postgres.transact

        def transact_with_stop(storage, mode, work):
            if mode is Mode.READ or getattr(self._own, "arrived", None) is None:
                return transact(storage, mode, work)
            # In this mode, the handler cannot commit by itself.
            return transact(storage, Mode.WRITE, lambda db: self._stop_after(db, work(db)))

        monkeypatch.setattr(Postgres, "transact", transact_with_stop)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.let_go()
        self._threads.shutdown()

    def _stop_after(self, db, answer):
        db.flush()
        self._own.arrived.set()
        assert self._go.wait(_PATIENCE), "the race was never let go"
        return answer

    def hold(self, call):
        """Runs the call up to its first commit, and returns its future."""
        arrived = threading.Event()

        def run():
            self._own.arrived = arrived
            try:
                return call()
            finally:
                self._own.arrived = None

        future = self._threads.submit(run)
        eventually(lambda: arrived.is_set() or future.done())
        assert arrived.is_set(), f"the call ended without a commit: {future.result()!r}"
        return future

    def block(self, call):
        """Runs the call until it waits for a lock, and returns its future. It fails if the call gets through."""
        before = self._count_blocked()
        future = self._threads.submit(call)
        eventually(lambda: future.done() or self._count_blocked() > before)
        assert not future.done(), f"the call did not wait: {future.result()!r}"
        return future

    def let_go(self):
        self._go.set()

    def _count_blocked(self):
        return query(self._database_url, _BLOCKED)[0][0]


def run_race(database_url, monkeypatch, first, *others):
    """Holds `first` before its commit until the others all wait for it. Returns the finished futures of all."""
    with Race(database_url, monkeypatch) as race:
        return [race.hold(first), *map(race.block, others)]
