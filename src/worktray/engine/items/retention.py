"""Retention: deleting items `keep_for` after they finished, in steps so small that robots hardly notice."""

import math
import time
from collections.abc import Sequence

from worktray.engine.batches import batches
from worktray.engine.core import item_rows, paging, phrases, queue_rows
from worktray.engine.core.context import Context
from worktray.engine.core.item_rows import ItemState
from worktray.engine.core.phrases import ORIGIN, no_index
from worktray.engine.core.queue_rows import QueueRow
from worktray.engine.dependencies.needed_items import NeededItems
from worktray.engine.evidence import expiry
from worktray.engine.items import names, removal
from worktray.engine.questions.progress_rows import IS_IN_DOUBT
from worktray.model.enums import FINISHED

_ITEMS_IN_A_STEP = 500
_PAUSE_PER_SECOND_OF_WORK = 25  # high, because the measured time leaves out the commit
_LONGEST_PAUSE = 60  # after this, items that were kept for a dependant are checked again
_LONGEST_PAUSE_FOR_EVIDENCE = queue_rows.CLOCK_WENT_BACK_SECONDS / 2  # a much later time means a clock set back
_FILE_BYTES = f"""
    (SELECT coalesce(sum(size), 0) FROM files WHERE origin = coalesce(items.origin, items.number))
    + {expiry.FILE_BYTES.format("items.number")}
"""
# A failure with an open step may have been done. Like an abandoned item, it stays until a person has looked.
_OUTCOME_IS_KNOWN = phrases.unindexed(f"NOT {IS_IN_DOUBT}")
# Each condition reads one index range, in order of `finished_at`.
_FINISHED = [f"queue_number = :queue AND {finished}" for finished in phrases.last_attempts(FINISHED)]


def run_step(ctx: Context, queue: QueueRow) -> None:
    """Runs one step, for items and for evidence."""
    is_due = f"number = :queue AND {queue_rows.RETENTION_IS_DUE}"
    lock = f"SELECT tidied_to FROM queues WHERE {is_due} FOR NO KEY UPDATE SKIP LOCKED"
    if queue.retention_at is None or (start := ctx.db.value(lock, queue=queue.number)) is None:
        return
    began, now, keep_for = time.monotonic(), ctx.db.now(), queue.settings.keep_for
    reached, due_at = (0.0, math.inf) if keep_for is None else _remove(ctx, queue, start, keep_for)
    due_at = min(due_at, expiry.remove_expired(ctx, queue), now + _LONGEST_PAUSE_FOR_EVIDENCE)
    ctx.db.run(
        "UPDATE queues SET retention_at = :at, tidied_to = :reached WHERE number = :queue",
        at=max(due_at, now + (time.monotonic() - began) * _PAUSE_PER_SECOND_OF_WORK),
        reached=reached,
        queue=queue.number,
    )


def _remove(ctx: Context, queue: QueueRow, start: float, keep_for: float) -> tuple[float, float]:
    """Steps sweep the finish times, oldest first, and then start again. Returns where the next starts, and when."""
    now = ctx.db.now()
    cutoff = now - keep_for
    chosen, reached = _choose(ctx, queue, start, _finish_time(ctx, queue, start, _ITEMS_IN_A_STEP, at_most=cutoff))
    if chosen:
        is_still_old = (
            f"number = ANY(:chosen) AND NOT ({batches.IS_UNFINISHED}) AND {no_index('finished_at')} <= :cutoff"
        )
        old = item_rows.states(ctx, f"{is_still_old} FOR UPDATE SKIP LOCKED", chosen=chosen, cutoff=cutoff)
        needed_items = NeededItems(ctx, queue.number, until_finished=True)
        free = needed_items.not_needed([item for item in old if not item.retried_as])
        _keep_settled_names(ctx, free)
        removal.remove(ctx, free)
    if reached != cutoff:
        return reached, now
    return 0.0, min(_finish_time(ctx, queue, cutoff, 1, at_most=now) + keep_for, now + _LONGEST_PAUSE)


def _keep_settled_names(ctx: Context, items: Sequence[ItemState]) -> None:
    """Keeps the names of settled items taken. Otherwise a later import could add an item that a person had refused."""
    is_settled = "number = ANY(:numbers) AND settled"
    if settled := ctx.db.column(f"SELECT {ORIGIN} FROM items WHERE {is_settled}", numbers=item_rows.numbers(items)):
        names.keep(ctx, item_rows.attempts(ctx, settled))


def _finish_time(ctx: Context, queue: QueueRow, after: float, nth: int, at_most: float) -> float:
    """The earliest time by which `nth` more items of one outcome had finished."""
    of_each = ", ".join(
        f"""(
            SELECT finished_at FROM items WHERE {finished} AND finished_at > :after
            ORDER BY finished_at LIMIT 1 OFFSET {nth - 1}
        )"""
        for finished in _FINISHED
    )
    (times,) = ctx.db.rows(f"SELECT {of_each}", queue=queue.number, after=after)
    return min([at_most, *filter(None, times)])


def _choose(ctx: Context, queue: QueueRow, start: float, end: float) -> tuple[list[int], float]:
    """One step's worth of the deletable items that finished in this span, and the time where the next step starts."""
    spans = [f"{finished} AND finished_at > :start AND finished_at <= :end" for finished in _FINISHED]
    needed_items = NeededItems(ctx, queue.number, until_finished=True)
    is_free, parameters = needed_items.among(*spans, queue=queue.number, start=start, end=end)
    of_each = " UNION ALL ".join(
        f"SELECT number, {item_rows.SIZE} + {_FILE_BYTES} FROM items WHERE {span} AND {is_free} AND {_OUTCOME_IS_KNOWN}"
        for span in spans
    )
    sizes = ctx.db.query(f"{of_each} LIMIT {_ITEMS_IN_A_STEP + 1}", parameters)
    chosen = paging.within_budget(sizes)[:_ITEMS_IN_A_STEP]
    return chosen, end if len(chosen) == len(sizes) else start
