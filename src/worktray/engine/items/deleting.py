"""Deleting an item at a caller's request. `removal.py` deletes the rows, for retention too."""

from collections.abc import Sequence

from worktray.engine.audit import audit
from worktray.engine.batches import batch_events
from worktray.engine.core import item_rows, queue_rows
from worktray.engine.core.context import Context, handles
from worktray.engine.core.item_rows import ItemState
from worktray.engine.core.queue_rows import QueueRow
from worktray.engine.dependencies.needed_items import NeededItems
from worktray.engine.gate import breaker
from worktray.engine.items import catch_up, holding, removal
from worktray.engine.sequences import turns
from worktray.model.enums import Status
from worktray.model.errors import WrongStatus
from worktray.protocol.operations.items import Delete


def delete_by_hand(ctx: Context, queue: QueueRow, items: Sequence[ItemState], keep_names: bool = False) -> None:
    audit.add_items(ctx, items, {item.number: ({"name": item.name, "status": item.status}, {}) for item in items})
    removal.keep_ids_that_asked(ctx, items)
    removal.remove(ctx, items, keep_names)
    turns.note_leaving(ctx, queue, items)
    batch_events.note_ending(ctx, queue, items)


@handles(Delete)
def delete(ctx: Context, op: Delete) -> None:
    queue, item = catch_up.item(ctx, op.id)
    (last,) = item_rows.lock_last_attempts(ctx, [item.origin])
    holding.require_draft_or_operator(ctx, last)
    is_held = last.status == Status.IN_PROGRESS
    if is_held and not op.force and last.claim != op.claim:
        holding.refuse(ctx, last, None, "delete")
    if not NeededItems(ctx, last.queue_number).not_needed([last]):
        raise WrongStatus(f"Another item waits for {item}. Delete that one first, or release it with force.")
    # The robot that holds the item may still complete the work, so the name stays taken.
    delete_by_hand(ctx, queue, [last], keep_names=is_held and last.claim != op.claim)
    if is_held:
        breaker.count_ending(ctx, queue, [last], None)
        queue_rows.wake_robots(ctx, queue)
