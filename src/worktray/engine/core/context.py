"""The context that a handler runs in, and the registry of handlers."""

import math
from collections.abc import Callable, Collection, Hashable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from msgspec import Struct, json

from worktray.model.access import Caller
from worktray.model.errors import Error
from worktray.model.parsing.digits import decode_stored
from worktray.model.parsing.json_text import decode
from worktray.protocol.operations.base import Operation
from worktray.storage.base import Transaction


class ItemChange(Struct, gc=False):
    number: int
    id: str
    name: str | None
    before: dict[str, Any]
    after: dict[str, Any]


class PendingEntry(Struct):
    """The audit entry of the call in progress. `audit/audit.py` fills it in."""

    action: str | None
    """None for a call that is not recorded."""
    note: str | None = None
    forced: bool = False
    by_time: bool = False
    queue_number: int | None = None
    queue: str | None = None
    """The queue's name. Only set if the call deletes the queue."""
    before: dict[str, Any] | None = None
    after: dict[str, Any] | None = None
    items: dict[int, ItemChange] = {}
    """The affected items, by origin."""
    ranges: list[range] = []
    """Ranges of further item numbers, which have no old and new values."""


_UNRECORDED = PendingEntry(None)


class Memory:
    """The rows that a process has seen lately, from which `guesses.py` guesses."""

    def __init__(self) -> None:
        self.queues: dict[str | int, Any] = {}
        self.held: dict[str, Any] = {}
        self.queues_with_secrets: set[int] = set()
        self.wrong_at = -math.inf


class Context:
    """One call's transaction, and who made the call."""

    __slots__ = (
        "caller",
        "caught_up",
        "db",
        "entry",
        "hide_secrets",
        "is_guessing",
        "is_limited",
        "memory",
        "read_json",
        "withdrawn_names",
        "write_after_read",
    )

    def __init__(self, db: Transaction, caller: Caller, caught_up: Collection[int] = ()) -> None:
        self.db = db
        self.caller = caller
        _bind_limits(db, caller)
        self.is_limited = caller.queues is not None
        """Whether the caller may use only some queues. See `queue_rows.among_allowed`."""
        self.read_json = decode_stored if caller.keeps_digits else decode
        """Decodes stored JSON for the caller."""
        self.caught_up = caught_up
        """The queues that were caught up just before this read, and are not checked again."""
        self.entry = _UNRECORDED
        self.memory: Memory | None = None
        """Set only on PostgreSQL, and only for a call that has its transaction to itself. See `guesses.py`."""
        self.is_guessing = False
        self.hide_secrets: Callable[[str], str] | None = None
        """Set by a bulk change: see `redaction.hide_for_all`."""
        self.withdrawn_names: tuple[tuple[int, str | None], ...] = ()
        """The origin and name of each retry that this call has withdrawn. The call may give its item that name."""
        self.write_after_read: Callable[[Context], None] | None = None
        """Set by a read that needs an audit entry. Dispatch commits that before it gives the answer."""

    def commit_early(self) -> None:
        """For a handler that has sent its last write. See `Transaction.commit_early`."""
        if self.entry.action is None:  # or else the audit entry is still to come
            self.db.commit_early()

    @contextmanager
    def acting_as(self, who: str) -> Iterator["Context"]:
        """A context for the engine's own actions during a call, which the caller's rights must not limit."""
        try:
            yield Context(self.db, Caller(who))
        finally:
            _bind_limits(self.db, self.caller)


def _bind_limits(db: Transaction, caller: Caller) -> None:
    """The parameters of `queue_rows.among_allowed` and `own_items.visible`."""
    db.always["dispatcher_ids"] = json.encode(caller.own_ids).decode() if caller.is_dispatcher else None
    db.always["limiting_token"] = token_id = caller.token_id
    db.always["granted_queues"] = None if token_id or caller.queues is None else json.encode(caller.queues).decode()


class Behind(Exception):
    """A read found that its queue must catch up. Dispatch does that in a write transaction, then repeats the read."""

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


SetHandler = Callable[[Context, list[Any]], list[Any]]
SET_HANDLERS: dict[type[Operation[Any]], tuple[SetHandler, Callable[[Any], Hashable]]] = {}


def handles_sets(
    *operations: type[Operation[Any]], alike: Callable[[Any], Hashable]
) -> Callable[[SetHandler], SetHandler]:
    """For a handler that takes a list of operations, and returns their answers. A lone call is a list of one.

    It gets one caller's calls of one moment for which `alike` is equal and not None. If it raises, each runs alone.
    """

    def register(handler: SetHandler) -> SetHandler:
        handles(*operations)(lambda ctx, op: handler(ctx, [op])[0])
        SET_HANDLERS.update(dict.fromkeys(operations, (handler, alike)))
        return handler

    return register
