"""One connection to PostgreSQL: its settings, and how it begins and resets transactions."""

import time
from contextlib import suppress

import psycopg
from psycopg.pq import PipelineStatus, TransactionStatus

from worktray.model.errors import InvalidInput
from worktray.storage import postgres_silence
from worktray.storage.base import Mode, Row
from worktray.storage.call_timeout import limited
from worktray.storage.postgres_pipeline import Pipeline, Statement
from worktray.storage.postgres_silence import WatchedConnection

SCHEMA = "worktray"

_BEGIN_READ = (b"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", (), None)
_BEGIN_WRITE = (b"BEGIN ISOLATION LEVEL READ COMMITTED", (), None)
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
        each = (f"set_config('{name}', '{value}', {self.is_pooled})" for name, value in settings.items())
        self._settings = f"SELECT {', '.join(each)}, set_config('lock_timeout', $1, {self.is_pooled})".encode()
        self.pipeline = Pipeline(self.connection, may_prepare=not self.is_pooled)

    def opening(self, mode: Mode, is_all_in_one: bool) -> list[Statement]:
        """The statements that begin a transaction. Statements that travel together with their commit need none."""
        self._require_open()
        begin, timeout = _BEGIN_READ if mode is Mode.READ else _BEGIN_WRITE, limited(self._timeout)
        if self.is_pooled:
            return [begin, self._applying_settings(timeout)]
        if timeout != self._lock_timeout:
            self.pipeline.send([self._applying_settings(timeout)])
            self._lock_timeout = timeout
        return [] if is_all_in_one else [begin]

    def _applying_settings(self, lock_timeout: float) -> Statement:
        return self._settings, [str(int(min(max(lock_timeout * 1000, 1), _LONGEST_TIMEOUT_MS)))], None

    def _require_open(self) -> None:
        """Raises if the connection broke while idle. A statement sent on it would have an unknown outcome."""
        before, self._began_at = self._began_at, time.monotonic()
        if self._began_at > before + _IDLE_SECONDS:
            self.connection.pgconn.consume_input()  # reads the server's final error; the next read sees the close
            self.connection.pgconn.consume_input()

    def reset(self) -> bool:
        """Undoes an open transaction, and says whether the connection can be used again."""
        raw = self.connection.pgconn
        if raw.pipeline_status != PipelineStatus.OFF:  # it was interrupted, and its answers were never read
            self.close()
            return False
        if raw.transaction_status == _IDLE:
            return True
        if raw.transaction_status in (TransactionStatus.INTRANS, TransactionStatus.INERROR):
            with suppress(psycopg.Error):
                raw.exec_(b"ROLLBACK")
        if raw.transaction_status != _IDLE:
            self.close()
        return not self.connection.closed

    def close(self) -> None:
        self.connection.close()
