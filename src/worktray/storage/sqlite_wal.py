"""Keeps the WAL small. SQLite restarts it only when nobody is reading, which overlapping readers can prevent."""

import time
from collections.abc import Callable
from contextlib import suppress

import apsw

from worktray.storage import call_timeout

LARGE_PAGES = 8192  # 32 MiB
LOOK_EVERY_SECONDS = 0.1
LONGEST_WAIT_SECONDS = 2


class WalKeeper:
    def __init__(self, busy_handler: Callable[[float], Callable[[int], bool]], timeout: float) -> None:
        self._busy_handler, self._timeout = busy_handler, timeout
        self._next_check = time.monotonic() + LOOK_EVERY_SECONDS
        self._failed_at_pages = 0

    def after_commit(self, connection: apsw.Connection) -> None:
        if (now := time.monotonic()) >= self._next_check:
            self._next_check = now + LOOK_EVERY_SECONDS
            # The commit has succeeded, so errors here must not fail the call, and the caller's timeout does not apply.
            with suppress(apsw.Error), call_timeout.at_most(LONGEST_WAIT_SECONDS):
                self._restart_if_large(connection)

    def _restart_if_large(self, connection: apsw.Connection) -> None:
        _, pages, copied = connection.execute("PRAGMA wal_checkpoint(NOOP)").get
        if pages < LARGE_PAGES:
            self._failed_at_pages = 0
        # RESTART blocks writers. Skip it while a reader is far behind, and after a failure until the WAL has doubled.
        elif 2 * copied > pages > 2 * self._failed_at_pages:
            self._failed_at_pages = pages
            try:
                connection.set_busy_handler(self._busy_handler(min(LONGEST_WAIT_SECONDS, self._timeout)))
                if not connection.execute("PRAGMA wal_checkpoint(RESTART)").get[0]:
                    self._failed_at_pages = 0
            finally:
                connection.set_busy_handler(self._busy_handler(self._timeout))
