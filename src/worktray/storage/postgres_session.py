"""One connection to PostgreSQL: its settings, and how it begins and resets transactions."""

import time
from contextlib import suppress

import psycopg
from psycopg.pq import TransactionStatus

from worktray.model.errors import InvalidInput
from worktray.storage import postgres_silence
from worktray.storage.base import Mode, Row
from worktray.storage.call_timeout import limited
from worktray.storage.postgres_dialect import SCHEMA
from worktray.storage.postgres_silence import WatchedConnection

_BEGIN = {
    Mode.READ: "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
    Mode.WRITE: "BEGIN ISOLATION LEVEL READ COMMITTED",
    Mode.ONE_STEP: "BEGIN ISOLATION LEVEL READ COMMITTED",
}
_LONGEST_TIMEOUT_MS = 2**31 - 1
_IDLE = TransactionStatus.IDLE
_IDLE_SECONDS = 0.01


class Session:
    """One connection with worktray's settings. Behind a pooler, they are set again in each transaction."""

    def __init__(self, parameters: dict[str, str], timeout: float) -> None:
        self.connection = WatchedConnection.connect(autocommit=True, prepare_threshold=None, **parameters)  # type: ignore[arg-type]
        self.connection.silence_limit = max(timeout / 2, postgres_silence.LEAST_SECONDS)
        self._began_at, self._timeout, self._lock_timeout = 0.0, timeout, -1.0
        try:
            self.cursor: psycopg.RawCursor[Row] = psycopg.RawCursor(self.connection)
            self._set_up()
        except BaseException:
            self.close()
            raise

    def _set_up(self) -> None:
        ((process, synchronous_commit, is_standby, encoding),) = self.cursor.execute(
            "SELECT pg_backend_pid(), current_setting('synchronous_commit'), pg_is_in_recovery(), "
            "current_setting('server_encoding')"
        ).fetchall()
        if is_standby:
            raise psycopg.OperationalError("the server is a standby, which cannot be written to")
        if encoding != "UTF8":
            raise InvalidInput(f"The database's encoding is {encoding}. Create one with ENCODING 'UTF8'.")
        settings = {
            "search_path": SCHEMA,
            "synchronous_commit": "on" if synchronous_commit == "off" else synchronous_commit,
            "default_transaction_isolation": "read committed",
            # A robot that freezes in mid-call must not keep its locks.
            "idle_in_transaction_session_timeout": 30_000,
            # A queue grows and drains faster than statistics follow, so plans must not depend on them.
            "enable_seqscan": "off",
            "enable_bitmapscan": "off",
            "plan_cache_mode": "force_generic_plan",
            "jit": "off",
        }
        # A pooler reports a made-up process id when a client connects.
        self.is_pooled = process != self.connection.info.backend_pid
        scope = "LOCAL" if self.is_pooled else "SESSION"
        self._settings = "; ".join(f"SET {scope} {name} = '{value}'" for name, value in settings.items())
        if not self.is_pooled:
            self.cursor.execute(self._settings.encode())
            self.connection.prepare_threshold, self.connection.prepared_max = 1, 300

    def begin(self, mode: Mode) -> bool:
        """Returns whether it began a transaction. A single statement runs in autocommit mode instead."""
        timeout = limited(self._timeout)
        if self.is_pooled:
            self.cursor.execute(f"{_BEGIN[mode]}; {self._settings}; SET LOCAL {_lock_timeout(timeout)}".encode())
            return True
        if timeout != self._lock_timeout:
            self.cursor.execute(f"SET {_lock_timeout(timeout)}".encode(), prepare=False)
            self._lock_timeout = timeout
        if mode is not Mode.ONE_STEP:
            self.cursor.execute(_BEGIN[mode].encode(), prepare=False)
        else:
            self._require_open()
        return mode is not Mode.ONE_STEP

    def _require_open(self) -> None:
        """Raises if the connection broke while idle. A statement sent on it would have an unknown outcome."""
        before, self._began_at = self._began_at, time.monotonic()
        if self._began_at > before + _IDLE_SECONDS:
            self.connection.pgconn.consume_input()  # reads the server's final error; the next read sees the close
            self.connection.pgconn.consume_input()

    def reset(self) -> bool:
        """Undoes an open transaction, and says whether the connection can be used again."""
        raw = self.connection.pgconn
        if raw.transaction_status == _IDLE:
            return True
        if raw.transaction_status in (TransactionStatus.INTRANS, TransactionStatus.INERROR):
            with suppress(psycopg.Error):
                raw.exec_(b"ROLLBACK")  # through psycopg, this would drop all prepared statements
        if raw.transaction_status != _IDLE:
            self.close()
        return not self.connection.closed

    def close(self) -> None:
        self.connection.close()


def _lock_timeout(seconds: float) -> str:
    return f"lock_timeout = {int(min(max(seconds * 1000, 1), _LONGEST_TIMEOUT_MS))}"
