"""A tray in a SQLite file, or in memory."""

import random
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import apsw

from worktray.model.errors import InvalidInput, Unavailable, shown
from worktray.storage import freezing, sqlite_notices
from worktray.storage.base import REFUSAL, Interrupted, Mode, Result, Storage, Transaction
from worktray.storage.call_timeout import Locked, limited
from worktray.storage.network_shares import is_on_network_share
from worktray.storage.pool import Pool
from worktray.storage.schema import no_tray_at, not_a_tray
from worktray.storage.sqlite_dialect import FUNCTIONS, SqliteTransaction
from worktray.storage.sqlite_wal import WalKeeper

MEMORY = ":memory:"

_SETTINGS = f"""
    PRAGMA synchronous = FULL;
    PRAGMA fullfsync = ON;
    PRAGMA checkpoint_fullfsync = ON;
    PRAGMA journal_size_limit = {16 * 1024 * 1024};
    PRAGMA cache_size = -16000;
    PRAGMA temp_store = MEMORY;
"""
_DISK_TROUBLE = (apsw.FullError, apsw.IOError, apsw.CantOpenError, apsw.ReadOnlyError, apsw.CorruptError)


class Sqlite(Storage):
    one_writer = True
    loses_answers = False

    def __init__(self, url: str, create: bool, timeout: float, one_thread: bool = False) -> None:
        """With `one_thread`, reads share the writer's connection, whose page cache survives its own commits."""
        in_memory = url == MEMORY
        super().__init__(url if in_memory else str(_checked_path(url, create)), timeout)
        self._writer = Pool(self._connect, _reset, 1, timeout, keep=in_memory)
        self._readers = self._writer if in_memory or one_thread else Pool(self._connect, _reset, 8, timeout)
        self._wal = WalKeeper(_busy_handler, timeout)

    def _connect(self) -> apsw.Connection:
        connection = apsw.Connection(self.name, statementcachesize=300)
        try:
            connection.set_busy_handler(_busy_handler(self.timeout))
            connection.config(apsw.SQLITE_DBCONFIG_ENABLE_QPSG, 1)  # or new values can make it plan a statement anew
            for function in FUNCTIONS:
                connection.create_scalar_function(function.__name__, function, 2, deterministic=True)  # type: ignore[arg-type]
            connection.execute(_SETTINGS).fetchall()
        except BaseException:
            connection.close()
            raise
        return connection

    def adopt(self) -> None:
        def use_wal() -> None:
            try:
                self._writer.lend(lambda connection: connection.pragma("journal_mode", "wal"))
            except apsw.BusyError as error:  # SQLite does not wait for this lock
                raise Interrupted(str(error)) from None
            except apsw.Error as error:
                raise self._explained(error) from None

        self.retry(use_wal)

    def transact(self, mode: Mode, work: Callable[[Transaction], Result]) -> Result:
        committing = False

        def run(connection: apsw.Connection) -> Result:
            nonlocal committing
            db = SqliteTransaction(connection, mode)
            connection.execute("BEGIN" if mode is Mode.READ else "BEGIN IMMEDIATE")
            result = work(db)
            doorbells = sqlite_notices.leave(db, self.wakeups) if db.topics else []
            committing = True
            connection.execute("COMMIT")
            if db.topics:
                sqlite_notices.ring(doorbells)
                self.wakeups.ring(db.topics)
            if mode is not Mode.READ:
                self._wal.after_commit(connection)
            return result

        try:
            return (self._readers if mode is Mode.READ else self._writer).lend(run)
        except apsw.Error as error:
            raise self._explained(error, committing) from None

    def _explained(self, error: apsw.Error, committing: bool = False) -> Exception:
        code = getattr(error, "extendedresult", None)
        if isinstance(error, apsw.NotADBError):
            return not_a_tray(self.name)
        if isinstance(error, apsw.SQLError) and REFUSAL in str(error):
            return freezing.refusal(self)
        if isinstance(error, apsw.BusyError):
            return Locked(f"Another process keeps {self.name} locked. The call changed nothing, so try again.")
        if isinstance(error, _DISK_TROUBLE):
            # A commit that was written but not synced may still survive a crash.
            unknown = committing and isinstance(error, apsw.IOError) and code != apsw.SQLITE_IOERR_WRITE
            return Unavailable(
                f"Cannot use {self.name}: {error}. Check the free space and the file permissions.", unknown
            )
        return error

    def listen(self) -> None:
        if self.name != MEMORY:
            sqlite_notices.listen(self)

    def close(self) -> None:
        self.wakeups.close()
        self._readers.close()
        self._writer.close()


def _reset(connection: apsw.Connection) -> bool:
    try:
        if connection.in_transaction:
            connection.execute("ROLLBACK")
    except apsw.Error:
        connection.close(force=True)
        return False
    return True


def _busy_handler(timeout: float) -> Callable[[int], bool]:
    """A busy handler with jittered backoff. SQLite's own backs off so fast that one busy writer starves the rest."""
    deadline = 0.0

    def wait(earlier_tries: int) -> bool:
        nonlocal deadline
        if not earlier_tries:
            deadline = time.monotonic() + limited(timeout)
        time.sleep(random.uniform(0.5, 1) * min(0.0005 * (earlier_tries + 1) ** 2, 0.01 + 0.002 * earlier_tries, 0.5))
        return time.monotonic() < deadline

    return wait


def _checked_path(url: str, create: bool) -> Path:
    size = None
    try:
        path = Path(url).expanduser().resolve()
        with suppress(FileNotFoundError):
            size = path.stat().st_size
    except (OSError, ValueError, RuntimeError) as error:
        raise InvalidInput(f"{shown(url)} cannot be the path of a tray: {error}.") from None
    if size is None and not create:
        raise no_tray_at(str(path))
    if path.is_dir() or not path.parent.is_dir() or len(path.name) > 255:  # Windows calls such a name just missing
        raise InvalidInput(f"Cannot keep a tray at {path}. Name a file in a folder that exists.")
    if size == 1:  # SQLite takes a file of one byte for an empty database, and overwrites it
        raise not_a_tray(str(path))
    if is_on_network_share(path):
        raise InvalidInput(
            f"{path} is on a network share, where a SQLite file gets corrupted. Keep it on a local disk, "
            "and let other machines reach it through 'worktray serve', or use PostgreSQL."
        )
    return path
