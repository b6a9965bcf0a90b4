"""Detects a connection that has stopped answering, and closes it.

TCP's keepalives find a machine that is gone. They do not find a proxy that hangs, a server that is frozen,
or a commit that waits for a standby which will never answer.
"""

import time
from collections.abc import Callable, Generator
from typing import Any

import psycopg

from worktray.storage.base import Row

LEAST_SECONDS = 2

# Behind a pooler the backend's pid is unknown, so any statement that has run long enough counts as ours.
IS_STATEMENT_RUNNING = """
    SELECT 1 FROM pg_stat_activity
    WHERE datname = current_database() AND usename = current_user AND state = 'active'
        AND coalesce(wait_event, '') NOT IN ('ClientRead', 'ClientWrite', 'SyncRep')
        AND coalesce(pid = $1, query_start < now() - make_interval(secs => $2))
"""


class WatchedConnection(psycopg.Connection[Row]):
    silence_limit: float = LEAST_SECONDS
    is_statement_running: Callable[[], bool] | None = None
    """Asks the server, after each `silence_limit` seconds with no answer."""

    def wait(self, gen: Generator[Any, Any, Any], *arguments: Any, **options: Any) -> Any:
        return super().wait(self._watching(gen), *arguments, **options)

    def _watching(self, steps: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        """psycopg resumes this when the socket is ready, and ten times a second while it is not."""
        since, is_lost = None, False
        try:
            wait_for = next(steps)
            while True:
                if ready := (yield wait_for):
                    since, is_lost = None, False
                elif is_lost:  # checked one poll later, in case the answer was already on its way
                    self.close()
                    raise psycopg.OperationalError(f"a statement got no answer for {self.silence_limit:g} seconds")
                elif since is None:
                    since = time.monotonic()
                elif time.monotonic() > since + self.silence_limit:
                    since, is_lost = None, not (self.is_statement_running and self.is_statement_running())
                wait_for = steps.send(ready)
        except StopIteration as done:
            return done.value
