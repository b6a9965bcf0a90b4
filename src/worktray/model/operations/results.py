"""The operation that gives the outcomes of a file's rows."""

from datetime import datetime
from typing import Any

from msgspec import Struct

from worktray.model.enums import Role, Status
from worktray.model.operations.base import Operation, route
from worktray.model.operations.queues import OnQueue
from worktray.model.parsing.fields import Names


class RowOutcome(Struct, gc=False):
    """How an item's last attempt stands."""

    name: str
    """The name that was asked for."""
    status: Status | None = None
    """None if the item was deleted, and only its name is kept."""
    fingerprint: str | None = None
    """Of the row that it was imported from. None if that is not known."""
    payload: Any = None
    """Only of an item that has no fingerprint."""
    batch: str | None = None
    error: str | None = None
    """Its first line."""
    finished_at: datetime | None = None
    result: Any = None


@route("GET /v1/queues/{queue}/row-outcomes", Role.VIEWER)
class GetRowOutcomes(OnQueue, Operation[list[RowOutcome]], kw_only=True):
    """The outcomes of the items with these names, oldest first. Each of `made_names` also finds its repeats."""

    names: Names | None = None
    made_names: Names | None = None
