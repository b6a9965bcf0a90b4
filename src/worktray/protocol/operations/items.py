"""Operations that add, read, correct and delete items."""

from collections.abc import Collection
from typing import Any

from msgspec import field

from worktray.model.enums import Role
from worktray.model.errors import InvalidInput
from worktray.model.evidence import Log
from worktray.model.filters import Order
from worktray.model.ids import new_id
from worktray.model.imports import Reading
from worktray.model.items import Added, Changes, Event, ImportedItem, ItemData, ItemPage, NewItem, OnChange
from worktray.model.parsing.checked import Checked
from worktray.model.parsing.fields import (
    Count,
    Duration,
    Guid,
    ItemId,
    Json,
    Label,
    NameOrGuid,
    Number,
    PageSize,
    PositiveCount,
    Text,
)
from worktray.protocol.operations.base import ROUTINE, Operation, Repeatable, route
from worktray.protocol.operations.queues import OnMatches, OnQueue


class OnItem(Checked, kw_only=True):
    id: ItemId


class ByHolderOrOperator:
    """For a change that a robot may make with its claim or to a `draft`, and an operator to any item."""

    __slots__ = ()

    def least_role(self) -> Role:
        has_proof = any(getattr(self, name, None) for name in ("claim", "by_token", "draft"))
        return Role.ROBOT if has_proof and not getattr(self, "force", False) else Role.OPERATOR

    def audit_action(self: Any) -> str | None:
        is_holder = self.claim or getattr(self, "by_token", False)
        return None if is_holder and not getattr(self, "force", False) else self.audit


class Addition(NewItem, kw_only=True):
    queue: NameOrGuid
    id: Guid = field(default_factory=new_id)
    parent: Guid | None = None
    draft: bool = False
    """A draft cannot be taken until it is released. Until then any robot may change it, attach files or delete it."""

    def __post_init__(self) -> None:
        if self.draft and (self.after or self.after_batch or self.not_before):
            raise InvalidInput("A draft waits only for its release, so leave out after, after_batch and not_before.")


@route("POST /v1/queues/{queue}/items", Role.ROBOT, created=True, audit=ROUTINE, dispatchers=True)
class Add(Addition, Repeatable, Operation[ItemData]):
    """Add an item. A repeat with the same `id` adds nothing."""


@route("POST /v1/queues/{queue}/add-many", Role.ROBOT, audit=ROUTINE, dispatchers=True)
class AddMany(OnQueue, Operation[Added], kw_only=True):
    """Add all of the items or none, skipping duplicates. They are `items`, or the parts of an `upload`."""

    items: Collection[ImportedItem] = ()
    upload: Guid | None = None
    parts: Count = 0
    again: bool | None = None
    dry_run: bool = False
    skip_duplicates: bool = True
    """If false, one duplicate means that nothing is added."""
    file: Label | None = None
    """The name of the file that the items come from. Its rows are compared with the rows already in the queue."""
    changed: OnChange | None = None
    key: Label | None = None
    """An idempotency key that never expires: a second import with this key changes nothing."""
    reading: Reading | None = None
    """How the file was read, which the queue remembers."""

    def __post_init__(self) -> None:
        if self.file is None and (self.changed or self.key or self.reading):
            raise InvalidInput("changed, key and reading are for the rows of a file. Give its name as file.")

    def least_role(self) -> Role:
        return Role.OPERATOR if self.changed == "update" else Role.ROBOT

    def audit_action(self) -> str | None:
        return "imported" if self.file and not self.dry_run else None


@route("GET /v1/queues/{queue}/items", Role.VIEWER, dispatchers=True)
class Find(OnMatches, Operation[ItemPage], kw_only=True):
    """A page of the items that match. With `count_up_to`, the total stops there."""

    limit: PageSize = 100
    offset: Count = 0
    order: Order = "queue"
    count_up_to: PositiveCount | None = None


@route("GET /v1/queues/{queue}/scan", Role.VIEWER, dispatchers=True)
class Scan(OnMatches, Operation[list[ItemData]], kw_only=True):
    """The next page of matches, after the item number `after`. An empty list is the end."""

    after: Number = 0


@route("GET /v1/queues/{queue}/count", Role.VIEWER, dispatchers=True)
class CountItems(OnMatches, Operation[int]):
    """How many items match."""


@route("GET /v1/items/{id}", Role.APPROVER, dispatchers=True)
class GetItem(OnItem, Operation[ItemData]):
    """One item, by its GUID or number."""


@route("GET /v1/items/{id}/outcome", Role.VIEWER, dispatchers=True)
class GetOutcome(OnItem, Operation[ItemData | None], kw_only=True):
    """The item's last attempt, if it has finished. With `wait`, it waits for that."""

    wait: Duration | None = 0


@route("GET /v1/items/{id}/history", Role.VIEWER, dispatchers=True)
class GetHistory(OnItem, Operation[list[Event]]):
    """Who did what and when, across all attempts."""


@route("GET /v1/items/{id}/inputs", Role.VIEWER, dispatchers=True)
class GetInputs(OnItem, Operation[list[ItemData]], kw_only=True):
    """A page of the items that this one waited for, after the item number `after`."""

    after: Number = 0


@route("PATCH /v1/items/{id}", Role.ROBOT, audit="updated", dispatchers=True)
class Update(Changes, ByHolderOrOperator, Operation[ItemData], kw_only=True):
    """Change an item's fields. Without a claim it needs the operator role."""

    id: ItemId
    claim: Text | None = None
    by_token: bool = False
    """Instead of a claim, prove the hold by using the token that took the item."""
    draft: bool = False
    force: bool = False
    note: Text | None = None
    log: Log | None = None


@route("POST /v1/items/{id}/retry", Role.OPERATOR, created=True, audit="retried")
class Retry(Changes, Operation[ItemData], kw_only=True):
    """Add a retry of a failed or abandoned item, with corrections. Each open step must be in `redo` or `done`."""

    id: ItemId
    note: Text | None = None
    done: dict[str, Json] | None = None
    """The steps that took effect although no robot finished them, each with its result."""

    def __post_init__(self) -> None:
        if both := [name for name in self.done or () if name in (self.redo or ())]:
            raise InvalidInput(f"The step {both[0]!r} is in both redo and done. Leave it out of one.")


@route("POST /v1/items/{id}/cancel", Role.ROBOT, audit="cancelled", dispatchers=True)
class Cancel(OnItem, Operation[ItemData], kw_only=True):
    """End a waiting item as a settled business failure. It needs an operator, or the token that added it."""

    note: Text

    def __post_init__(self) -> None:
        if not self.note.strip():
            raise InvalidInput("say why the item is cancelled.", field="note")


@route("DELETE /v1/items/{id}", Role.ROBOT, audit="deleted", dispatchers=True)
class Delete(OnItem, Operation[None], kw_only=True):
    """Delete an item with all its attempts and files. Unless it is a draft, that needs the operator role."""

    claim: Text | None = None
    draft: bool = False
    force: bool = False
    note: Text | None = None

    def least_role(self) -> Role:
        return Role.ROBOT if self.draft and not self.force else Role.OPERATOR
