"""Adding one item, or the few that a caller adds at the same moment."""

from collections.abc import Sequence
from functools import cache
from typing import NoReturn

from worktray.engine.access import own_items
from worktray.engine.core import guesses, item_rows
from worktray.engine.core.context import Context, handles_sets
from worktray.engine.core.queue_rows import QueueRow
from worktray.engine.items import names, new_rows
from worktray.model.errors import InvalidInput, ItemNotFound
from worktray.model.items import ItemData
from worktray.protocol.operations.items import Add, Addition


@handles_sets(Add, alike=lambda op: None if op.after or op.after_batch else (op.queue, op.parent, op.draft))
def add_each(ctx: Context, ops: list[Add]) -> list[ItemData]:
    store(ctx, ops)
    read = item_rows.read_later(ctx, "id = ANY(:ids)", [], ids=[op.id for op in ops])
    ctx.commit_early()
    by_id = {item.id: item for item in read()}
    return [by_id.get(op.id) or _raise_removed(op.id) for op in ops]


def store(ctx: Context, ops: Sequence[Addition]) -> QueueRow:
    """Stores the items, except those that an earlier try of the call has stored. Returns their queue."""
    first = ops[0]
    queue = guesses.queue_or_read(ctx, first.queue, "FOR KEY SHARE")
    wanted = [op.name for op in ops if op.name] if queue.settings.unique_names else []
    # One statement, because an earlier try that commits between two would seem to be another item with this name.
    rows = guesses.no_rows(
        ctx,
        _in_use(bool(wanted), own_items.visible(ctx.db)),
        queue=queue.number,
        ids=[op.id for op in ops],
        names=item_rows.list_column(wanted),
    )
    in_use = {(kind, value): queue_number for kind, value, queue_number in rows}
    new = []
    for op in ops:
        if in_use.get(("id", op.id), queue.number) != queue.number:
            raise InvalidInput("id: it is in use. Leave it out, or make a new GUID for each item.")
        if ("id", op.id) not in in_use:
            if ("spent", op.id) in in_use:
                _raise_removed(op.id)
            if op.name and ("name", op.name) in in_use:
                raise names.duplicate(ctx, queue, op.name)
            new.append(op)
    if new:
        new_rows.check_payloads(queue, new)
        new_rows.insert(ctx, queue, new, [op.id for op in new], first.parent, first.draft)
    return queue


@cache
def _in_use(with_names: bool, is_visible: str) -> str:
    """SQL for the ids and names in use. An id hidden from the caller gets no queue number, so the add is refused."""
    return f"""
        SELECT 'id', id, CASE WHEN {is_visible} THEN queue_number END FROM items WHERE id = ANY(:ids)
        UNION ALL SELECT 'spent', id, NULL FROM spent_ids WHERE id = ANY(:ids)
        {f"UNION ALL SELECT 'name', value, NULL FROM {names.TAKEN_NAMES}" if with_names else ""}
    """


def _raise_removed(item_id: str) -> NoReturn:
    raise ItemNotFound(f"The item {item_id} was added once, and has been removed since. It was not added again.")
