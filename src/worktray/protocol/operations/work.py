"""A robot's operations: taking items, keeping them, and ending them."""

from collections.abc import Sized
from datetime import datetime
from typing import Annotated, Any

from msgspec import UNSET, Meta, Struct, UnsetType, field, structs

from worktray.model import limits
from worktray.model.enums import Role
from worktray.model.errors import InvalidInput
from worktray.model.evidence import Log
from worktray.model.ids import new_claim
from worktray.model.items import Changes, HeldData, ImportedItem, ItemData
from worktray.model.parsing.checked import Checked
from worktray.model.parsing.fields import (
    Count,
    Duration,
    ErrorText,
    Guid,
    ItemId,
    Json,
    NewClaim,
    PositiveDuration,
    Text,
)
from worktray.protocol.operations.base import ROUTINE, Operation, Repeatable, route
from worktray.protocol.operations.items import Addition, OnItem
from worktray.protocol.operations.queues import OnMatches, OnQueue


class Taking(OnMatches, kw_only=True):
    wait: Duration | None = 0
    lease: PositiveDuration | None = None
    offset: Count = 0
    parked: bool = False
    claim: NewClaim = field(default_factory=new_claim)


@route("POST /v1/queues/{queue}/take", Role.ROBOT, audit=ROUTINE)
class Take(Taking, Repeatable, Operation[HeldData | None]):
    """Claim the next item that matches. A repeat with the same `claim` gets the same item."""


@route("POST /v1/queues/{queue}/take-many", Role.ROBOT, audit=ROUTINE)
class TakeMany(Taking, Repeatable, Operation[list[HeldData]], kw_only=True):
    """Claim up to `n` items in one step."""

    n: Annotated[int, Meta(ge=1, le=limits.PAGE_ITEMS)]


@route("POST /v1/queues/{queue}/add-and-take", Role.ROBOT, created=True, audit=ROUTINE)
class AddAndTake(Addition, Repeatable, Operation[HeldData], kw_only=True):
    """Add an item and claim it in one commit. If it cannot be taken at once, it is not added."""

    lease: PositiveDuration | None = None
    claim: NewClaim = field(default_factory=new_claim)


@route("POST /v1/items/{id}/hold", Role.ROBOT, audit=ROUTINE)
class Hold(OnItem, Repeatable, Operation[HeldData], kw_only=True):
    """Get a held item by its claim, as the take returned it."""

    claim: Text


class Proof(Checked, kw_only=True):
    id: Guid
    claim: Text
    log: Log | None = None


@route("POST /v1/renew", Role.ROBOT, audit=ROUTINE)
class Renew(Checked, Repeatable, Operation[list[str]], kw_only=True):
    """Renew the leases of items and workflow instances. Returns the claims that are no longer valid."""

    items: list[Proof] = field(default_factory=list)
    workflows: list[Proof] = field(default_factory=list)

    def log_carriers(self) -> list[Proof]:
        return self.items


class Ending(Changes, kw_only=True):
    id: ItemId
    claim: Text | None = None
    by_token: bool = False
    """Prove the hold by using the token that took the item. `claim` is then a new idempotency key."""
    force: bool = False
    note: Text | None = None
    log: Log | None = None

    def least_role(self) -> Role:
        return Role.OPERATOR if self.force else Role.ROBOT

    def audit_action(self: Any) -> str | None:
        return self.audit if self.force else None

    def is_repeatable(self) -> bool:
        return self.claim is not None and not self.force


@route("POST /v1/items/{id}/succeed", Role.ROBOT, audit="settled")
class Succeed(Ending, Operation[ItemData], kw_only=True):
    """End the item as a success, and add the follow-on items in `then`."""

    then: dict[str, list[ImportedItem]] | None = None


@route("POST /v1/items/{id}/fail", Role.ROBOT, audit="settled")
class Fail(Ending, Operation[ItemData], kw_only=True):
    """End the item as a failure. Where a retry is due, it is added in the same commit."""

    error: ErrorText
    business: bool = False


@route("POST /v1/items/{id}/postpone", Role.ROBOT, audit="postponed")
class Postpone(Ending, Operation[ItemData]):
    """Put the item back until `not_before`, or park it until it is released."""


@route("POST /v1/items/{id}/release", Role.ROBOT, audit="released", dispatchers=True)
class Release(Ending, Operation[ItemData]):
    """Put the item back as new. A parked item needs no claim."""


@route("POST /v1/items/{id}/abandon", Role.ROBOT, audit="abandoned")
class Abandon(Ending, Operation[ItemData], kw_only=True):
    """End the item with its outcome unknown. With `retry` false it is not retried, whatever the queue's settings."""

    error: ErrorText
    retry: bool = True


def undo_take(item_id: str, claim: str, was_parked: bool) -> Postpone | Release:
    """The operation that returns an item whose work has not begun to the state that it was taken from."""
    return (Postpone if was_parked else Release)(id=item_id, claim=claim)


class Done(Checked, kw_only=True):
    id: ItemId
    claim: Text
    result: Json | UnsetType = UNSET
    log: Log | None = None


@route("POST /v1/queues/{queue}/succeed-many", Role.ROBOT, audit=ROUTINE)
class SucceedMany(OnQueue, Repeatable, Operation[datetime], kw_only=True):
    """End all of the items as successes, or none. Returns the time of the ending."""

    items: list[Done]

    def __post_init__(self) -> None:
        _require_one_page(self.items)


def _require_one_page(items: Sized) -> None:
    if len(items) > limits.PAGE_ITEMS:
        raise InvalidInput(f"items: there are {len(items):,}, and the limit is {limits.PAGE_ITEMS:,}.")


class Report(Done, kw_only=True):
    """How the work on a held item went: a failure if it has an `error`, and otherwise a success."""

    error: ErrorText | UnsetType = UNSET
    business: bool = False

    def __post_init__(self) -> None:
        if self.business and self.error is UNSET:
            raise InvalidInput("business: a failure needs an error.")

    def operation(self) -> Succeed | Fail:
        if self.error is UNSET:
            return Succeed(id=self.id, claim=self.claim, result=self.result, log=self.log)
        return Fail(
            id=self.id, claim=self.claim, result=self.result, error=self.error, business=self.business, log=self.log
        )


class Exchanged(Struct):
    succeeded_at: datetime | None
    others: list[ItemData]
    """The ended items that are not successes."""
    taken: list[HeldData]


@route("POST /v1/queues/{queue}/exchange", Role.ROBOT, audit=ROUTINE)
class Exchange(Taking, Repeatable, Operation[Exchanged], kw_only=True):
    """End `items` and take up to `n` more, all in one commit or not at all. It never waits."""

    items: list[Report] = field(default_factory=list)
    n: Annotated[int, Meta(ge=0, le=limits.PAGE_ITEMS)] = 0

    def __post_init__(self) -> None:
        _require_one_page(self.items)
        if self.wait != 0:
            raise InvalidInput("wait: an exchange never waits. If it gets no item, wait in a take.")

    def log_carriers(self) -> list[Report]:
        return self.items


def held_items(answer: object) -> list[HeldData]:
    """The items that an operation's answer hands out."""
    parts = answer.taken if isinstance(answer, Exchanged) else answer if isinstance(answer, list) else [answer]
    return [part for part in parts if isinstance(part, HeldData)]


@route("GET /v1/queues/{queue}/ready", Role.ROBOT)
class IsReady(Taking, Operation[bool]):
    """Whether this take would get an item. With `wait`, it waits for one. It takes nothing."""

    @classmethod
    def like(cls, take: Taking, wait: float | None) -> "IsReady":
        return structs.replace(cls(**take.given(Taking.__struct_fields__)), wait=wait)
