"""The operation that gives the outcomes of a file's rows."""

from datetime import datetime
from typing import Any

from msgspec import Struct

from worktray.model.enums import Role, Status
from worktray.model.parsing.fields import Names
from worktray.protocol.operations.base import Operation, route
from worktray.protocol.operations.queues import OnQueue


class RowOutcome(Struct, gc=False):
    """The state of an item's last attempt."""

    name: str
    """The name that was asked for."""
    status: Status | None = None
    """None if the item was deleted, and only its name is kept."""
    fingerprint: str | None = None
    """The fingerprint of the row that it was imported from, if known."""
    payload: Any = None
    """Set only if the item has no fingerprint."""
    batch: str | None = None
    error: str | None = None
    """The first line of the error."""
    finished_at: datetime | None = None
    result: Any = None
    is_asking: bool = False
    is_settled: bool = False
    has_steps: bool = False
    """Whether a step is finished or open."""
    edited: Any = None
    """The payload, if a person or a corrected row has changed it."""


@route("GET /v1/queues/{queue}/row-outcomes", Role.VIEWER)
class GetRowOutcomes(OnQueue, Operation[list[RowOutcome]], kw_only=True):
    """The outcomes of the items with these names, oldest first. `made_names` also match their numbered repeats."""

    names: Names | None = None
    made_names: Names | None = None
