"""Raising `batch_done`, at no cost to most of a batch's items.

Each unfinished batch has a row in `open_batches` that names one of its unfinished items, which is marked as awaited.
The batch is checked only when that item ends.
"""

from collections.abc import Iterable, Sequence

from worktray.engine.batches import batches
from worktray.engine.core.context import Context
from worktray.engine.core.item_rows import ItemState
from worktray.engine.core.phrases import IN_QUEUE
from worktray.engine.core.queue_rows import QueueRow
from worktray.engine.notifications import events
from worktray.model.notifications import EventType

_THIS_BATCH = f"{IN_QUEUE} AND label = :label"


def watch(ctx: Context, queue: QueueRow, labels: Iterable[str | None]) -> None:
    """Starts watching these batches, which have just gained an unfinished item."""
    if not queue.has_subscriber(EventType.BATCH_DONE):
        return
    for label in sorted({label for label in labels if label}):
        # The no-op update takes the row lock. It waits for an ending that is closing the batch and cannot see our item.
        awaited = ctx.db.value(
            """
            INSERT INTO open_batches VALUES (:queue, :label, NULL)
            ON CONFLICT (queue_number, label) DO UPDATE SET label = excluded.label RETURNING awaited
            """,
            queue=queue.number,
            label=label,
        )
        if awaited is None:
            _check_batch(ctx, queue, label)


def note_ending(ctx: Context, queue: QueueRow, items: Sequence[ItemState]) -> None:
    """Checks the batches that were waiting for these items, which have ended or were deleted."""
    origins = [item.origin for item in items if item.awaited]
    if origins and queue.has_subscriber(EventType.BATCH_DONE):
        waiting = (
            f"SELECT label FROM open_batches WHERE {IN_QUEUE} AND awaited = ANY(:origins) ORDER BY label FOR UPDATE"
        )
        for label in ctx.db.column(waiting, queue=queue.number, origins=origins):
            _check_batch(ctx, queue, label, below=max(origins))


def _check_batch(ctx: Context, queue: QueueRow, label: str, below: int | None = None) -> None:
    address = {"queue": queue.number, "label": label}
    if unfinished := batches.await_batch(ctx, queue.number, label, below):
        ctx.db.run(
            f"UPDATE open_batches SET awaited = :origin WHERE {_THIS_BATCH}", origin=unfinished.origin, **address
        )
        return
    ctx.db.run(f"DELETE FROM open_batches WHERE {_THIS_BATCH}", **address)
    if counts := batches.count(ctx, queue.number, label):
        events.tell(ctx, queue, EventType.BATCH_DONE, [{"batch": label, "counts": counts}])
