"""Copying a whole tray, between any two databases."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from pathlib import Path

from worktray.model.errors import InvalidInput, Unavailable
from worktray.model.limits import MIB
from worktray.storage.base import Mode, Row, Storage, Transaction
from worktray.storage.schema import VERSION_TABLE

LOCK = "worktray copy"
# Triggers rebuild ready_tags, and a restore must not revive sessions. The other tables hold only transient state.
_NOT_COPIED = {VERSION_TABLE, "ready_tags", "sessions", "form_drafts", "wakeups", "doorbells", "uploads", "moves"}
_NUMBERED = ("queues", "items", "events", "messages", "audit")
_PIECE_BYTES = 8 * MIB


def copy_all(source: Storage, target: Storage, finish: Callable[[Transaction, Transaction], None]) -> None:
    """Copies a snapshot of the source while others go on writing. The target gets all of it or nothing.

    `finish` gets the source's and the target's transaction, just before the commit.
    """
    was_written = False

    def copy(reading: Transaction, writing: Transaction) -> None:
        nonlocal was_written
        writing.lock(LOCK)
        if was_written and not _is_empty(writing):  # a retry: the commit succeeded, but its answer was lost
            return
        require_empty(writing, target.name)
        for table in _copied_tables(reading):
            columns = reading.columns(table)
            with closing(_rows(reading, table)) as dumped:
                for rows in _pieces(dumped):
                    writing.load(table, {}, dict(zip(columns, zip(*rows, strict=True), strict=True)))
        for table in _NUMBERED:
            writing.continue_numbers(table, after=reading.last_number(table))
        finish(reading, writing)
        was_written = True

    # The inner transaction translates driver errors, so a full disk is reported as the target's.
    source.run(Mode.READ, lambda reading: target.transact(Mode.WRITE, lambda writing: copy(reading, writing)))


def require_empty(db: Transaction, name: str) -> None:
    if not _is_empty(db):
        raise InvalidInput(f"{name} is not empty. Name a new database.")


def _is_empty(db: Transaction) -> bool:
    return not any(db.value(f"SELECT 1 FROM {table} LIMIT 1") for table in _copied_tables(db))


def _copied_tables(db: Transaction) -> list[str]:
    return sorted(set(db.tables()) - _NOT_COPIED)


def require_one_file(path: Path) -> None:
    """Checks a closed copy before it is moved. If closing fails, SQLite silently leaves data in the WAL."""
    if Path(f"{path}-wal").exists():
        raise Unavailable(f"Cannot finish {path}. Check the free space: a backup needs twice its size at first.")


def _rows(db: Transaction, table: str) -> Generator[Row, None, None]:
    """Close this after a failure: a half-read cursor would pin its connection to the old snapshot."""
    yield from db.dump(table)


def _pieces(rows: Iterable[Row]) -> Iterator[list[Row]]:
    piece: list[Row] = []
    size = 0
    for row in rows:
        piece.append(row)
        size += 1000 + sum(len(value) for value in row if isinstance(value, str | bytes))
        if size >= _PIECE_BYTES:
            yield piece
            piece, size = [], 0
    if piece:
        yield piece
