"""Reading an item's row: in full for the caller, or as the few columns that the engine's logic needs."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC
from typing import Any, TypeVar

import msgspec

from worktray.engine.core.context import Context
from worktray.engine.core.phrases import ATTEMPTS, NEVER, NUMBER, ORIGIN, by_column, numbered, unindexed
from worktray.engine.questions import progress_rows
from worktray.model.enums import PRIORITIES, Status
from worktray.model.items import OWN_FIELDS, ItemData
from worktray.model.parsing.json_text import decode
from worktray.model.parsing.times import stamp, to_datetime_or_none
from worktray.storage.base import Mode, Reply, Row

IS_SETTLED = "(settled AND status <> 'abandoned')"
"""A person set the item's outcome. An item that a person abandoned still has no outcome."""


PUBLIC_NAMES = (*OWN_FIELDS, "progress")
"""`progress` is the item's origin if it has questions or steps to load, and otherwise null."""


CODE_VERSION = f"""(
    SELECT CASE WHEN coalesce(run.ended_at, {NEVER}) >= items.started_at THEN run.code_version END
    FROM robot_runs AS run
    WHERE run.queue_number = items.queue_number AND run.worker = items.worker AND run.started_at <= items.started_at
    ORDER BY run.started_at DESC LIMIT 1
)"""
"""The code version that an attempt's robot had when it took the attempt."""


def public_columns(queue: str, code_version: str = "NULL") -> str:
    """The columns that `public` reads. `queue` is SQL for the queue's name. A take or an ending looks up no version."""
    computed = {"queue": queue, "settled": IS_SETTLED, "progress": f"CASE WHEN has_progress THEN {ORIGIN} END"}
    computed["code_version"] = code_version
    return ", ".join(computed.get(name, name) for name in PUBLIC_NAMES)


QUEUE_NAME = "(SELECT name FROM queues WHERE queues.number = queue_number)"
PUBLIC = public_columns(QUEUE_NAME)
_WITH_CODE_VERSION = public_columns(QUEUE_NAME, CODE_VERSION)
_PROGRESS = len(OWN_FIELDS)

_LARGE = ("payload", "result", "error", "remarks", "secret")
SIZE = f"""
    {" + ".join(f"coalesce(octet_length({name}), 0)" for name in _LARGE)}
    + CASE WHEN has_progress THEN {progress_rows.stored_bytes("coalesce(items.origin, items.number)")} ELSE 0 END
"""
"""The size of an item's large values in bytes. Neither database reads the values to compute it."""

PLAIN_FIELDS = ("payload", "name", "type", "stage", "remarks", "batch", "sequence")
"""The fields of a new item that go into the column of their name as they are."""

_STATUSES = {status.value: status for status in Status}
_STEP = 5000

Data = TypeVar("Data", bound=ItemData)
Anything = TypeVar("Anything")


def public(ctx: Context, row: Row, kind: type[Data], *more: Any, with_progress: bool = True) -> Data:
    """An item from a row that starts with the `PUBLIC` columns."""
    raw: Any = kind(*row[:_PROGRESS], *more)
    raw.priority, raw.status = PRIORITIES[raw.priority], _STATUSES[raw.status]
    raw.tags = decode(raw.tags) if raw.tags else []
    raw.payload, raw.result = ctx.read_json(raw.payload), raw.result and ctx.read_json(raw.result)
    raw.blocked, raw.draft, raw.settled = bool(raw.blocked), bool(raw.draft), bool(raw.settled)
    if raw.deadline is not None or raw.not_before is not None:
        raw.deadline, raw.not_before = to_datetime_or_none(raw.deadline), to_datetime_or_none(raw.not_before)
    raw.created_at = stamp(raw.created_at, UTC)
    raw.started_at = raw.started_at and stamp(raw.started_at, UTC)
    raw.finished_at = raw.finished_at and stamp(raw.finished_at, UTC)
    if row[_PROGRESS] and with_progress:
        progress_rows.fill_in(ctx, {row[_PROGRESS]: [raw]})
    item: Data = raw
    return item


def list_column(texts: list[str] | None) -> str | None:
    return msgspec.json.encode(texts).decode() if texts else None


def read_where(ctx: Context, condition: str, /, **parameters: object) -> list[ItemData]:
    rows = ctx.db.query(f"SELECT {_WITH_CODE_VERSION} FROM items WHERE {condition}", parameters)
    return _with_progress(ctx, rows, None)


def read_later(
    ctx: Context, condition: str, with_progress: list[int], /, **parameters: object
) -> Callable[[], list[ItemData]]:
    """Sends the query, and returns a function that waits for the items. The commit can be sent in between.

    `with_progress` are the origins of all those that have any, or empty if they are not known.
    """
    reply = ctx.db.send(f"SELECT {PUBLIC} FROM items WHERE {condition}", parameters)
    progress = progress_rows.send_queries(ctx, with_progress) if with_progress else None
    return lambda: _with_progress(ctx, reply.rows, progress)


def origins_with_progress(items: Iterable["ItemState"]) -> list[int]:
    return [item.origin for item in items if item.has_progress]


def _with_progress(ctx: Context, rows: list[Row], progress: tuple[Reply, Reply] | None) -> list[ItemData]:
    items = [public(ctx, row, ItemData, with_progress=False) for row in rows]
    by_origin = defaultdict(list)  # to read the progress of all at once
    for row, item in zip(rows, items, strict=True):
        if origin := row[_PROGRESS]:
            by_origin[origin].append(item)
    if by_origin:
        progress_rows.fill_in(ctx, by_origin, progress)
    return items


def read_in_order(ctx: Context, numbers: list[int]) -> list[ItemData]:
    by_number = {item.number: item for item in read_where(ctx, "number = ANY(:numbers)", numbers=numbers)}
    return [by_number[number] for number in numbers]


def read(ctx: Context, number: int) -> ItemData:
    return read_where(ctx, "number = :number", number=number)[0]


class ItemState(msgspec.Struct, gc=False):
    """The columns of one attempt that the engine's logic needs."""

    number: int
    id: str
    queue_number: int
    origin: int
    attempt: int
    name: str | None
    status: str
    claim: str | None
    token_id: str | None
    lease: float | None
    lease_until: float | None
    started_at: float | None
    wake_at: float | None
    not_before: float | None
    retried_as: str | None
    awaited: bool
    blocked: bool
    draft: bool
    asking: bool
    has_progress: bool
    has_secret: bool
    """Whether there is anything to hide: a secret of its own, or its queue's secret assets."""
    has_own_secret: bool
    created_by: str | None
    worker: str | None
    finished_at: float | None
    sequence: str | None
    has_turn: bool | None
    """See `engine/sequences/`."""

    @property
    def is_parked(self) -> bool:
        return self.status == Status.POSTPONED and self.wake_at is None and not self.blocked

    @property
    def is_claimed(self) -> bool:
        """Whether a robot holds it, or its lease has lapsed and the robot may still report."""
        return self.claim is not None and self.status in (Status.IN_PROGRESS, Status.ABANDONED)

    def is_claimed_with(self, claim: str | None) -> bool:
        return self.is_claimed and self.claim == claim

    def lease_ends_within(self, time_limit: float) -> bool:
        return self.lease_until is not None and self.lease_until < (self.started_at or 0) + time_limit

    def __str__(self) -> str:
        return f"Item {self.number}" + (f" ({self.name})" if self.name else "")


_HAS_SECRET = "secret IS NOT NULL OR (SELECT assets_version IS NOT NULL FROM queues WHERE number = queue_number)"
_COMPUTED = {"origin": ORIGIN, "has_secret": _HAS_SECRET, "has_own_secret": "secret IS NOT NULL"}
STATE_COLUMNS = [_COMPUTED.get(name, name) for name in ItemState.__struct_fields__]
STATE = ", ".join(STATE_COLUMNS)


def states(ctx: Context, condition: str, /, **parameters: object) -> list[ItemState]:
    return [ItemState(*row) for row in ctx.db.query(f"SELECT {STATE} FROM items WHERE {condition}", parameters)]


def lock(ctx: Context, condition: str, /, **parameters: object) -> list[ItemState]:
    """Locks the rows in a fixed order, against deadlocks. PostgreSQL skips a row that stopped matching meanwhile."""
    return states(ctx, f"{condition} ORDER BY {NUMBER} FOR UPDATE", **parameters)


def named(ctx: Context, item_ids: Sequence[str]) -> Callable[[], list[ItemState]]:
    """Sends the query for these GUIDs or numbers, and returns a function that waits for it. A write locks them."""
    if not (keys := by_column(item_ids)):
        return list
    each = [f"{column} = ANY(:{column})" for column in keys]
    condition = (
        numbered(" UNION ALL ".join(f"SELECT number FROM items WHERE {it}" for it in each)) if each[1:] else each[0]
    )
    locking = "" if ctx.db.mode is Mode.READ else f"ORDER BY {NUMBER} FOR UPDATE"
    reply = ctx.db.send(f"SELECT {STATE} FROM items WHERE {condition} {locking}", keys)
    return lambda: [ItemState(*row) for row in reply.rows]


def lock_in_steps(ctx: Context, condition: str, /, **parameters: object) -> Iterator[list[ItemState]]:
    """Locks any number of matches, a few thousand at a time."""
    return lock_if_still(ctx, numbers_where(ctx, condition, **parameters), condition, **parameters)


def numbers_where(ctx: Context, condition: str, /, **parameters: object) -> list[int]:
    return sorted(ctx.db.column(f"SELECT number FROM items WHERE {condition}", **parameters))


def lock_if_still(ctx: Context, found: list[int], condition: str, /, **parameters: object) -> Iterator[list[ItemState]]:
    for step in in_steps(found):
        items = lock(ctx, f"number = ANY(:step) AND {unindexed(condition)}", step=step, **parameters)
        if items:
            yield items


def attempts(ctx: Context, origins: Iterable[int]) -> list[ItemState]:
    """Every attempt of these items, oldest first."""
    return states(ctx, ATTEMPTS + f" ORDER BY {NUMBER}", origins=list(origins))


def lock_last_attempts(ctx: Context, origins: Iterable[int]) -> list[ItemState]:
    """Locks each item's last attempt, also if another transaction adds a retry meanwhile."""
    origins = list(origins)
    while True:
        locked = lock(ctx, ATTEMPTS, origins=origins)
        last = [item for item in locked if not item.retried_as]
        ids = {item.id for item in locked}
        if all(item.retried_as in ids for item in locked if item.retried_as):
            return last


def mark_progress(ctx: Context, item: ItemState) -> None:
    """Notes that the locked item has a question, an answer or a step."""
    if not item.has_progress:
        ctx.db.run("UPDATE items SET has_progress = TRUE WHERE number = :number", number=item.number)
        item.has_progress = True


def in_steps(values: Sequence[Anything]) -> Iterator[Sequence[Anything]]:
    return (values[start : start + _STEP] for start in range(0, len(values), _STEP))


def numbers(items: Iterable[ItemState]) -> list[int]:
    return [item.number for item in items]
