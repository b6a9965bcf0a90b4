"""How far a batch has come, and the list of a queue's batches."""

from worktray.engine.batches import batches
from worktray.engine.core.context import Context, handles
from worktray.engine.core.phrases import IN_QUEUE, NUMBER
from worktray.engine.core.queue_rows import QueueRow
from worktray.engine.items import catch_up
from worktray.engine.questions.progress_rows import COUNTS_AS
from worktray.model.enums import FINISHED, Status
from worktray.model.parsing.times import to_datetime
from worktray.model.reports import BatchData, BatchProgress
from worktray.protocol.operations.insights import ListBatches
from worktray.protocol.operations.queues import GetBatch, IsBatchDone


@handles(GetBatch)
def get_batch(ctx: Context, op: GetBatch) -> BatchData:
    queue = catch_up.queue(ctx, op.queue)
    label = batches.require_known(ctx, queue, op.label)
    found = batches.count(ctx, queue.number, label)
    return BatchData(queue.name, label, {status: found.get(status, 0) for status in Status}, FINISHED.issuperset(found))


@handles(IsBatchDone)
def is_batch_done(ctx: Context, op: IsBatchDone) -> bool:
    queue = catch_up.queue(ctx, op.queue)
    label = batches.require_known(ctx, queue, op.label)
    return batches.an_unfinished_item(ctx, queue.number, label) is None


@handles(ListBatches)
def list_batches(ctx: Context, op: ListBatches) -> list[BatchProgress]:
    queue = catch_up.queue(ctx, op.queue)
    labels = ctx.db.column(
        f"""
        SELECT batch FROM items WHERE {IN_QUEUE} AND batch IS NOT NULL
        GROUP BY batch ORDER BY min({NUMBER}) DESC LIMIT {op.limit} OFFSET {op.offset}
        """,
        queue=queue.number,
    )
    return [_progress(ctx, queue, label) for label in labels]


def _progress(ctx: Context, queue: QueueRow, label: str) -> BatchProgress:
    rows = ctx.db.rows(
        f"""
        SELECT {COUNTS_AS}, count(CASE WHEN retried_as IS NULL THEN 1 END), min(created_at), max(finished_at)
        FROM items WHERE {batches.IN_BATCH} GROUP BY 1
        """,
        queue_number=queue.number,
        label=label,
    )
    found = {status: count for status, count, _, _ in rows if count}
    is_done = FINISHED.issuperset(found)
    return BatchProgress(
        queue=queue.name,
        label=label,
        counts={status: found.get(status, 0) for status in Status},
        done=is_done,
        added_at=to_datetime(min(added for _, _, added, _ in rows)),
        done_at=to_datetime(max(finished for *_, finished in rows if finished)) if is_done else None,
    )
