"""What an operation is handled with, and the table of who handles which."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from msgspec import Struct

from worktray.model.access import Caller
from worktray.model.errors import Error
from worktray.model.operations.base import Operation
from worktray.model.parsing.digits import decode_stored
from worktray.model.parsing.json_text import decode
from worktray.storage.base import Transaction


class ItemChange(Struct, gc=False):
    number: int
    id: str
    before: dict[str, Any]
    after: dict[str, Any]


class PendingEntry(Struct):
    """What the audit trail will say of a call. `sql/audit.py` fills it in."""

    action: str | None
    """None for a call that is not recorded."""
    note: str | None = None
    forced: bool = False
    by_time: bool = False
    queue_number: int | None = None
    queue: str | None = None
    """Its name, if the call deletes it."""
    before: dict[str, Any] | None = None
    after: dict[str, Any] | None = None
    items: dict[int, ItemChange] = {}
    """By origin."""
    stretches: list[range] = []
    """More items, which have no values of their own."""


_UNRECORDED = PendingEntry(None)


class Context:
    """One call's transaction, and who made the call."""

    __slots__ = ("caller", "caught_up", "db", "entry", "hide_secrets", "is_limited", "read_json")

    def __init__(self, db: Transaction, caller: Caller, caught_up: Collection[int] = ()) -> None:
        self.db = db
        self.caller = caller
        db.always["allowed"] = allowed = caller.queues
        self.is_limited = allowed is not None
        """The caller may use some queues only. Any statement can name them as `:allowed`."""
        self.read_json = decode_stored if caller.keeps_digits else decode
        """Decodes stored JSON for the caller."""
        self.caught_up = caught_up
        """The queues that were brought up to the present just before this reading call."""
        self.entry = _UNRECORDED
        self.hide_secrets: Callable[[str], str] | None = None
        """Set by a bulk change: see `secrets.hide_for_all`."""

    @contextmanager
    def acting_as(self, who: str) -> Iterator["Context"]:
        """For what the engine does by itself during a call, which the caller's rights must not limit."""
        try:
            yield Context(self.db, Caller(who))
        finally:
            self.db.always["allowed"] = self.caller.queues


class Behind(Exception):
    """A reading call found that time has changed a queue. That is written, and the call starts again."""

    def __init__(self, queue_number: int) -> None:
        self.queue_number = queue_number


class RefusedOnRecord(Exception):
    """The call fails with `error`, but what it wrote into the history is committed."""

    def __init__(self, error: Error) -> None:
        self.error = error


Handler = Callable[[Context, Any], Any]
Function = TypeVar("Function", bound=Handler)

HANDLERS: dict[type[Operation[Any]], Handler] = {}


def handles(*operations: type[Operation[Any]]) -> Callable[[Function], Function]:
    def register(handler: Function) -> Function:
        HANDLERS.update(dict.fromkeys(operations, handler))
        return handler

    return register
