"""Adding one item."""

from functools import cache
from operator import attrgetter, itemgetter
from typing import Any

from worktray.engine.core import item_rows, queue_rows
from worktray.engine.core.context import Context, handles
from worktray.engine.core.item_rows import PLAIN_FIELDS
from worktray.engine.dependencies import blocking
from worktray.engine.items import names, new_rows
from worktray.engine.shortcuts import MISSED, Missed, for_several, shortcut, uses_only
from worktray.model.enums import RANKS, Priority, Status
from worktray.model.errors import InvalidInput, ItemNotFound
from worktray.model.items import ItemData
from worktray.protocol.operations.items import Add, Addition

_is_ordinary = uses_only(Add, "queue", "id", "priority", "tags", "deadline", *PLAIN_FIELDS)
_NEW_ROW = dict.fromkeys(item_rows.PUBLIC_NAMES) | {"status": Status.NEW, "attempt": 1}
_public_values = itemgetter(*_NEW_ROW)
_plain_fields = attrgetter(*PLAIN_FIELDS)


@shortcut(Add)
def add_ordinary(ctx: Context, op: Add) -> ItemData | Missed:
    if not _is_ordinary(op) or (op.deadline and op.deadline.from_now):
        return MISSED
    parameters = dict(
        zip(PLAIN_FIELDS, _plain_fields(op), strict=True),
        queue=op.queue,
        id=op.id,
        priority=RANKS[op.priority or Priority.NORMAL],
        tags=item_rows.list_column(op.tags),
        deadline=op.deadline and op.deadline.seconds,
        who=ctx.caller.who,
        added_by=ctx.caller.principal_id,
    )
    statement = _statement(*queue_rows.naming_for_shortcut(ctx, op.queue), op.name is not None, op.batch is not None)
    rows = ctx.db.query(statement, parameters)
    if not rows:
        return MISSED
    # Read back only what the database generated, so that a large payload is transferred once.
    row: dict[str, Any] = {**_NEW_ROW, **parameters, "payload": op.payload.encode()}
    row["number"], row["queue"], row["created_at"], row["deadline"], watched_id = rows[0]
    if watched_id:
        ctx.db.wake(row["queue"])
        ctx.db.wake(watched_id)
    return item_rows.public(ctx, _public_values(row), ItemData)


@cache
def _statement(is_the_queue: str, queue_name: str, has_name: bool, has_batch: bool) -> str:
    # A repeat of the call fails on the unique index over ids. The handler then finds the item.
    name_is_free = f"(NOT unique_names OR {names.IS_FREE})" if has_name else "TRUE"
    batch_is_awaited = (
        f"tells_batches OR {blocking.batch_is_awaited('queues.number', ':batch')}" if has_batch else "FALSE"
    )
    return f"""
        INSERT INTO items (
            queue_number, id, owns_name, priority, tags, deadline, created_at, created_by, added_by,
            {", ".join(PLAIN_FIELDS)}
        )
        SELECT number, :id, nullif(unique_names, FALSE), :priority, :tags, coalesce(:deadline, :now + sla), :now, :who,
            :added_by, {", ".join(f":{name}" for name in PLAIN_FIELDS)}
        FROM queues WHERE {is_the_queue} AND plain_adds AND {name_is_free} AND NOT ({batch_is_awaited})
            AND NOT EXISTS (SELECT 1 FROM spent_ids WHERE id = :id)
        FOR KEY SHARE
        RETURNING number, {queue_name}, created_at, deadline,
            (SELECT id FROM queues WHERE queues.number = queue_number AND {queue_rows.IS_WATCHED})
    """


@for_several(Add, lambda op: op.queue if _is_ordinary(op) else None)
def add_several(ctx: Context, ops: list[Add]) -> list[Any]:
    """A repeat fails on the unique index over ids, and a name used twice on the one over names."""
    queue = queue_rows.get(ctx, ops[0].queue, "FOR KEY SHARE")
    taken = names.taken(ctx, queue, [op.name for op in ops if op.name]) if queue.settings.unique_names else set()
    spent = ctx.db.column("SELECT id FROM spent_ids WHERE id = ANY(:ids)", ids=[op.id for op in ops])
    added = {}
    if new := [op for op in ops if op.name not in taken and op.id not in spent]:
        ids = [op.id for op in new]
        new_rows.check_payloads(queue, new)
        new_rows.insert(ctx, queue, new, ids)
        added = {item.id: item for item in item_rows.read_where(ctx, "id = ANY(:ids)", ids=ids)}
    return [added.get(op.id, MISSED) for op in ops]


@handles(Add)
def add(ctx: Context, op: Addition) -> ItemData:
    queue = queue_rows.get(ctx, op.queue, "FOR KEY SHARE")
    is_taken = op.name and queue.settings.unique_names and names.taken(ctx, queue, [op.name])
    # Check for the id after the name, because an earlier try of this same call may be what took the name.
    if not ctx.db.value("SELECT 1 FROM items WHERE id = :id", id=op.id):
        if ctx.db.value("SELECT 1 FROM spent_ids WHERE id = :id", id=op.id):
            raise ItemNotFound(f"The item {op.id} was added once, and has been removed since. It was not added again.")
        if op.name and is_taken:
            raise names.duplicate(ctx, queue, op.name)
        new_rows.check_payloads(queue, [op])
        new_rows.insert(ctx, queue, [op], [op.id], op.parent, op.draft)
    (item,) = item_rows.read_where(ctx, "id = :id", id=op.id)
    if item.queue != queue.name:
        raise InvalidInput("id: it is in use. Leave it out, or make a new GUID for each item.")
    return item
