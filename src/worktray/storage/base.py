"""What the engine needs from a database.

The engine's SQL is written once, as PostgreSQL reads it, with `:name` for parameters. `:now` is the
database's clock, and `= ANY(:list)` or `= ANY(ARRAY(query))` tests against a list. SQLite gets it through a few
replacements.

On PostgreSQL a statement is not sent until somebody needs its outcome, or the commit. So a call pays one round trip
for each time that it looks at an outcome, however many statements it runs.
"""

import random
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from enum import Enum, auto
from typing import Any, ClassVar, TypeVar

from worktray.model.errors import Error, Unavailable, unavailable
from worktray.model.parsing.patterns import Pattern
from worktray.storage.call_timeout import limited
from worktray.storage.wakeups import Wakeups

Row = tuple[Any, ...]
Result = TypeVar("Result")

OUTDATED = "worktray: a row has changed since it was last read, so the call will read it again. This is harmless"
"""The error that `assume()` raises, as it appears in PostgreSQL's log."""
NOW = object()
"""For `load`: stands for the database's time, which then need not be fetched first."""
REFUSAL = "worktray_has_moved"
"""The name of the triggers that freeze a moved tray. It also appears in the error that they raise."""


class Mode(Enum):
    READ = auto()
    WRITE = auto()
    SOLE_WRITE = auto()
    """A write by a handler that has the transaction to itself, and so may `commit_early`."""


class Conflict(Exception):
    """The transaction conflicted with another and was rolled back. A retry will see the other's changes."""


class Outdated(Conflict):
    """A condition given to `assume()` in SQL was false, so the transaction was rolled back."""


class Interrupted(Exception):
    """The connection could not be made, or was lost."""

    def __init__(self, message: str, maybe_committed: bool = False) -> None:
        super().__init__(message)
        self.maybe_committed = maybe_committed


class Reply:
    """A statement's outcome. It is true if the statement changed or returned a row."""

    __slots__ = ("_count", "_db", "_rows")

    def __init__(self, db: "Transaction") -> None:
        self._db: Transaction | None = db

    def arrive(self, rows: list[Row], count: int) -> "Reply":
        self._rows, self._count, self._db = rows, count, None
        return self

    @property
    def rows(self) -> list[Row]:
        if self._db is not None:
            self._db.flush()
        return self._rows

    @property
    def count(self) -> int:
        """How many rows the statement changed or returned."""
        return len(self.rows) or self._count

    def __bool__(self) -> bool:
        return self.count > 0


class Transaction(ABC):
    def __init__(self, mode: Mode) -> None:
        self.mode = mode
        self.topics: set[str] = set()
        self.is_urgent = False
        self.always: dict[str, object] = {}
        """Parameters that are bound to every statement."""

    @abstractmethod
    def query(self, sql: str, parameters: dict[str, Any]) -> list[Row]: ...

    @abstractmethod
    def send(self, sql: str, parameters: dict[str, Any]) -> Reply:
        """Runs a statement without waiting for it. Its error may be raised by a later call, or by the commit."""

    def flush(self) -> None:  # noqa: B027
        """Waits until all statements so far have run."""

    def commit_early(self) -> None:  # noqa: B027
        """Lets the commit travel with the statements so far, so that reading their replies costs no more round trip.

        Later statements may then be in a new transaction. It does nothing unless the mode is `SOLE_WRITE`.
        """

    @abstractmethod
    def load(self, table: str, same: Mapping[str, object], varying: Mapping[str, Sequence[object]]) -> None:
        """Bulk insert. `same` has the values common to all rows, and `varying` a list for each other column."""

    @abstractmethod
    def dump(self, table: str) -> Iterator[Row]:
        """Streams a whole table, with the values in the order of `columns`."""

    @abstractmethod
    def columns(self, table: str) -> list[str]: ...

    @abstractmethod
    def last_number(self, table: str) -> int:
        """The highest value that the table's `number` sequence has issued."""

    @abstractmethod
    def continue_numbers(self, table: str, after: int) -> None: ...

    @abstractmethod
    def lock(self, key: str, shared: bool = False) -> None:
        """Takes a named lock until the transaction ends.

        A `shared` lock blocks only those who want the lock exclusively.
        """

    @abstractmethod
    def tables(self) -> list[str]: ...

    @abstractmethod
    def migrate(self, script: str) -> None: ...

    @abstractmethod
    def refuse_changes(self, tables: Sequence[str]) -> None:
        """Adds triggers that fail each statement which writes to these tables, even one that matches no row."""

    @abstractmethod
    def allow_changes(self) -> None: ...

    @staticmethod
    @abstractmethod
    def pattern(pattern: Pattern) -> str:
        """The right side of `~` for a pattern that must match the whole text."""

    def run(self, sql: str, /, **parameters: object) -> Reply:
        return self.send(sql, parameters)

    def run_many(self, sql: str, each: Sequence[dict[str, Any]]) -> None:
        for parameters in each:
            self.send(sql, parameters)

    def rows(self, sql: str, /, **parameters: object) -> list[Row]:
        return self.query(sql, parameters)

    def column(self, sql: str, /, **parameters: object) -> list[Any]:
        return [row[0] for row in self.query(sql, parameters)]

    def pairs(self, sql: str, /, **parameters: object) -> dict[Any, Any]:
        """Maps each row's first column to its second."""
        return {row[0]: row[1] for row in self.query(sql, parameters)}

    def value(self, sql: str, /, **parameters: object) -> Any:
        """The first value of the first row, or None."""
        rows = self.query(sql, parameters)
        return rows[0][0] if rows else None

    def now(self) -> float:
        now: float = self.value("SELECT :now")
        return now

    def _with_time(self, values: Mapping[str, object]) -> dict[str, object]:
        return {name: self.now() if value is NOW else value for name, value in values.items()}

    def wake(self, topic: str, *, urgent: bool = False) -> None:
        """Wakes those who wait for this topic, once the commit is done. Unless urgent, that may take 10 ms."""
        self.topics.add(topic)
        self.is_urgent |= urgent

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        """If the block raises a worktray error or a `Conflict`, rolls back only that block."""
        self.run("SAVEPOINT step")
        try:
            yield
        except (Error, Conflict):  # after anything else, the whole transaction is lost
            self.run("ROLLBACK TO step")
            self.run("RELEASE step")
            raise
        self.run("RELEASE step")


class Storage(ABC):
    one_writer: ClassVar[bool]
    """Whether a write transaction blocks all other writers."""
    loses_answers: ClassVar[bool]
    """Whether a commit can succeed while its acknowledgement is lost."""

    def __init__(self, name: str, timeout: float) -> None:
        self.name = name
        """The database's name in messages, without any password."""
        self.timeout = timeout
        self.wakeups = Wakeups(self.listen)

    @abstractmethod
    def transact(self, mode: Mode, work: Callable[[Transaction], Result]) -> Result:
        """Runs `work` once in a transaction, commits to disk, and wakes the waiters that it named."""

    @abstractmethod
    def listen(self) -> None:
        """Relays wake-ups from other processes while `wakeups.is_wanted()`."""

    @abstractmethod
    def adopt(self) -> None:
        """Applies settings that change the database itself, once it is known to be a tray or empty."""

    @abstractmethod
    def close(self) -> None: ...

    def run(self, mode: Mode, work: Callable[[Transaction], Result]) -> Result:
        return self.retry(lambda: self.transact(mode, work))

    def retry(self, attempt: Callable[[], Result]) -> Result:
        """Tries again after a lost race or connection, until the outage has lasted `timeout` seconds."""
        deadline, pause, maybe_committed = None, 0.002, False
        while True:
            try:
                return attempt()
            except Unavailable as error:
                error.outcome_unknown |= maybe_committed
                raise
            except (Conflict, Interrupted) as error:
                maybe_committed |= isinstance(error, Interrupted) and error.maybe_committed
                deadline = deadline or time.monotonic() + limited(self.timeout)
                if time.monotonic() >= deadline:
                    problem = f"Could not use {self.name} for {limited(self.timeout):g} seconds: {error}"
                    raise unavailable(problem, maybe_committed) from None
            time.sleep(pause * random.uniform(0.5, 1))
            pause = min(2 * pause, 1)
