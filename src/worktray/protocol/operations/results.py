"""The operations that tell how a file was imported, and what became of its rows."""

from datetime import datetime
from typing import Any

from msgspec import Struct

from worktray.model.enums import Role, Status
from worktray.model.imports import PastImports
from worktray.model.parsing.fields import Label, Names
from worktray.protocol.operations.base import Operation, route
from worktray.protocol.operations.queues import OnQueue


class RowOutcome(Struct, gc=False):
    """The state of an item's last attempt."""

    name: str
    """The name or id that was asked for."""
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
    id: str | None = None
    """Its `worktray ID`. None if only its name is kept."""
    is_hidden: bool = False
    """For a dispatcher: the name is taken, but by no item of its own."""


@route("GET /v1/queues/{queue}/row-outcomes", Role.VIEWER, dispatchers=True)
class GetRowOutcomes(OnQueue, Operation[list[RowOutcome]], kw_only=True):
    """The outcomes of the items with these names or ids, oldest first. `made_names` match numbered repeats too."""

    names: Names | None = None
    made_names: Names | None = None
    row_ids: Names | None = None


@route("GET /v1/queues/{queue}/past-imports", Role.VIEWER, dispatchers=True)
class GetPastImports(OnQueue, Operation[PastImports], kw_only=True):
    """How a file was imported: the one with this `digest`, or else with these `row_ids`, or else with this name."""

    digest: Label | None = None
    row_ids: Names | None = None
    file: Label | None = None
    batch: Label | None = None
    """Of several imports of the file, that into this batch is meant. Otherwise it is the latest."""
