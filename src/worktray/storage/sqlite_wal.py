"""Keeping the WAL small. SQLite starts it afresh only when nobody reads it, which overlapping readers never allow."""

import time
from collections.abc import Callable
from contextlib import suppress

import apsw

from worktray.storage import patience

LARGE_PAGES = 8192  # 32 MiB
LOOK_EVERY_SECONDS = 0.1
PATIENCE_SECONDS = 2


class WalKeeper:
    def __init__(self, patient_for: Callable[[float], Callable[[int], bool]], timeout: float) -> None:
        self._patient_for, self._timeout = patient_for, timeout
        self._next_look = time.monotonic() + LOOK_EVERY_SECONDS
        self._failed_at = 0

    def after_commit(self, connection: apsw.Connection) -> None:
        if (now := time.monotonic()) >= self._next_look:
            self._next_look = now + LOOK_EVERY_SECONDS
            # The commit is done, so its call must not fail, and its caller's timeout has no say.
            with suppress(apsw.Error), patience.at_most(PATIENCE_SECONDS):
                self._look(connection)

    def _look(self, connection: apsw.Connection) -> None:
        _, pages, copied = connection.execute("PRAGMA wal_checkpoint(NOOP)").get
        if pages < LARGE_PAGES:
            self._failed_at = 0
        # Writers stand still meanwhile. So do not wait for a reader that is far behind, or in vain again and again.
        elif 2 * copied > pages > 2 * self._failed_at:
            self._failed_at = pages
            try:
                connection.set_busy_handler(self._patient_for(min(PATIENCE_SECONDS, self._timeout)))
                if not connection.execute("PRAGMA wal_checkpoint(RESTART)").get[0]:
                    self._failed_at = 0
            finally:
                connection.set_busy_handler(self._patient_for(self._timeout))
