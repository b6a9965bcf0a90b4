"""A tray in PostgreSQL, in a schema of its own."""

import logging
import time
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial

import psycopg
from psycopg import errors, sql
from psycopg.conninfo import conninfo_to_dict

from worktray.model.errors import Error, InvalidInput, Unavailable
from worktray.storage import freezing, postgres_silence
from worktray.storage.base import OUTDATED, REFUSAL, Conflict, Interrupted, Mode, Outdated, Result, Storage, Transaction
from worktray.storage.call_timeout import Locked, limited
from worktray.storage.notify_batching import NotifyBatcher
from worktray.storage.pool import Pool
from worktray.storage.postgres_dialect import PostgresTransaction
from worktray.storage.postgres_session import SCHEMA, Session

log = logging.getLogger("worktray")

_CONNECTIONS = 10
_CHANNEL = "worktray"
_DEFAULTS = {
    "connect_timeout": 10,
    "application_name": "worktray",
    # Keepalives detect a server that vanished without closing the connection.
    "keepalives_idle": 15,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
}
_LOST_RACE = (errors.UniqueViolation, errors.DeadlockDetected, errors.SerializationFailure)

# SQLSTATE classes that a retry cannot fix: resources, limits, object state, system errors and corruption.
_PERMANENT_ERRORS = ("53", "54", "55", "58", "XX")
_RIGHTS = (
    f"Grant it the schema {SCHEMA!r}. For a new tray: CREATE SCHEMA {SCHEMA} AUTHORIZATION {{user}}; "
    f"For another role's tray: GRANT USAGE ON SCHEMA {SCHEMA} TO {{user}}; "
    f"GRANT ALL ON ALL TABLES IN SCHEMA {SCHEMA} TO {{user}}; "
    f"GRANT ALL ON ALL SEQUENCES IN SCHEMA {SCHEMA} TO {{user}}; Only its owner can upgrade or move a tray."
)


class Postgres(Storage):
    one_writer = False
    loses_answers = True

    def __init__(self, url: str, timeout: float) -> None:
        given = _read_url(url)
        super().__init__(f"PostgreSQL at {given.get('host', 'this machine')}/{given.get('dbname', '')}", timeout)
        defaults = {name: str(value) for name, value in _DEFAULTS.items()}
        if "," in given.get("host", ""):
            defaults["target_session_attrs"] = "read-write"
        self._parameters = defaults | given | {"client_encoding": "UTF8"}
        self._batcher = NotifyBatcher(self._notify_later)
        self._pool = Pool(self._connect, Session.reset, _CONNECTIONS, timeout)
        try:
            self._pool.lend(lambda session: None)
        except psycopg.Error as error:
            # Fail at once, because the URL may be mistyped. Retries are only for a database that was reached before.
            raise Unavailable(f"Cannot reach {self.name}: {self._cause(error)}.") from None

    def _connect(self) -> Session:
        session = Session(self._parameters, self.timeout)
        self._user = sql.Identifier(session.connection.info.user).as_string()
        process = None if session.is_pooled else session.connection.info.backend_pid
        session.connection.is_statement_running = partial(self._is_statement_running, process)
        return session

    def _is_statement_running(self, process: int | None) -> bool:
        with suppress(psycopg.Error), closing(Session(self._parameters, self.timeout)) as probe:
            values = (process, probe.connection.silence_limit / 2)
            return bool(probe.cursor.execute(postgres_silence.IS_STATEMENT_RUNNING, values).fetchone())
        return False

    def adopt(self) -> None:
        """Nothing to do: all settings are per connection."""

    def transact(self, mode: Mode, work: Callable[[Transaction], Result]) -> Result:
        db = None

        def run(session: Session) -> Result:
            nonlocal db
            db = PostgresTransaction(session, mode)
            result = work(db)
            db.commit()
            if db.topics:
                self._notify(db)
            return result

        try:
            return self._pool.lend(run)
        except psycopg.Error as error:
            explained = self._explained(error, db is not None and db.has_sent_commit)
        if isinstance(explained, Interrupted):
            self._pool.discard_idle()  # what broke one connection has most likely broken them all
        raise explained from None

    def _notify(self, db: PostgresTransaction) -> None:
        """Runs after the commit, because NOTIFY inside a transaction serializes all commits."""
        self.wakeups.ring(db.topics)
        if db.is_urgent or not self._batcher.gather(db.topics):
            with suppress(psycopg.Error):
                self._send_notices(db, db.topics)
                db.commit(is_all_in_one=True)

    def _notify_later(self, topics: set[str]) -> None:
        with suppress(Error, Interrupted, Conflict, psycopg.Error):
            self.transact(Mode.WRITE, lambda db: self._send_notices(db, topics))

    def _send_notices(self, db: Transaction, topics: set[str]) -> None:
        notices = [self.wakeups.notice(topic) for topic in topics]
        db.run(f"SELECT pg_notify('{_CHANNEL}', unnest(CAST(:notices AS TEXT[])))", notices=notices)

    def _explained(self, error: psycopg.Error, committing: bool) -> Exception:
        cause, state = self._cause(error), error.sqlstate or ""
        if isinstance(error, _LOST_RACE):
            return Conflict(cause)
        if isinstance(error, errors.RaiseException) and cause == REFUSAL:
            return freezing.refusal(self)
        if isinstance(error, errors.RaiseException) and cause == OUTDATED:
            return Outdated(cause)
        if isinstance(error, errors.LockNotAvailable):
            return Locked(f"Another transaction kept its locks in {self.name} for {limited(self.timeout):g} seconds.")
        if isinstance(error, errors.InsufficientPrivilege):
            return InvalidInput(f"{self.name} refuses this user: {cause}. {_RIGHTS.format(user=self._user)}")
        is_permanent = state.startswith(_PERMANENT_ERRORS)
        if is_permanent or isinstance(error, errors.QueryCanceled | errors.ReadOnlySqlTransaction):
            is_fatal = error.diag.severity_nonlocalized != "ERROR"
            return Unavailable(f"Cannot use {self.name}: {cause}.", committing and is_fatal)
        if isinstance(error, psycopg.OperationalError | errors.IdleInTransactionSessionTimeout):
            return Interrupted(cause, committing)
        return error

    def _cause(self, error: psycopg.Error) -> str:
        cause = " ".join((error.diag.message_primary or str(error)).split()).rstrip(".?")
        password = self._parameters.get("password")
        return cause.replace(password, "***") if password else cause

    def listen(self) -> None:
        # Reconnect after errors. Once is_wanted() is false for this thread, it stays false.
        while self.wakeups.is_wanted():
            try:
                with closing(self._connect()) as session:
                    self._listen_on(session)
            except psycopg.Error as error:
                if self.wakeups.hears_others and self.wakeups.is_wanted():
                    log.warning("Lost the wake-ups from %s, and polling meanwhile: %s", self.name, self._cause(error))
                self.wakeups.hears_others = False
                time.sleep(0.5)

    def _listen_on(self, session: Session) -> None:
        self.wakeups.hears_others = not session.is_pooled
        if not session.is_pooled:
            session.cursor.execute(f"LISTEN {_CHANNEL}".encode())
        self.wakeups.ring()  # notifications may have been missed while nobody listened
        while self.wakeups.is_wanted():
            for notification in session.connection.notifies(timeout=0.5):
                self.wakeups.hear(notification.payload)

    def close(self) -> None:
        self._batcher.flush()
        self.wakeups.close()
        self._pool.close()


def _read_url(url: str) -> dict[str, str]:
    """Hides libpq's errors, which quote the URL. Also catches a stray @ or / that turns a password into a host."""
    with suppress(psycopg.Error, ValueError):
        given = {name: str(value) for name, value in conninfo_to_dict(url).items()}
        is_misread = "@" in given.get("host", "") + given.get("dbname", "")
        if not is_misread and all(port.isdigit() for port in given.get("port", "").split(",") if port):
            return given
    raise InvalidInput(
        "The PostgreSQL URL cannot be read. Write postgresql://user:password@host:5432/database, "
        "with special characters percent-encoded (@ is %40)."
    )
