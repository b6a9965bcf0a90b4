"""Removing items with all their attempts, history and files: on request, or because they are old."""

import time
from collections.abc import Sequence
from itertools import accumulate

from worktray.engine.context import Context
from worktray.engine.rules import batches, dependencies, names
from worktray.engine.rules.progress import step_rows
from worktray.engine.sql import history, item_rows, phrases
from worktray.engine.sql.item_rows import ItemState
from worktray.engine.sql.phrases import no_index
from worktray.engine.sql.progress_rows import StepState
from worktray.engine.sql.queue_rows import QueueRow
from worktray.model.enums import FINISHED

_ITEMS_IN_A_STEP = 500
_FILE_BYTES_IN_A_STEP = 8_000_000
_REST_FOR_EACH_SECOND_OF_WORK = 25  # high, because the commit of a step cannot be timed from inside it
_LONGEST_REST = 60  # what was spared for a waiting item is looked at again after this
_AN_ADD_MAY_COME_AGAIN_FOR = 900
# Each is one stretch of an index, in the order of `finished_at`.
_FINISHED = [f"queue_number = :queue AND {finished}" for finished in phrases.last_attempts(FINISHED)]


def remove(ctx: Context, items: Sequence[ItemState], maybe_paid: bool = False) -> None:
    origins = [item.origin for item in items]
    attempts = item_rows.attempts(ctx, origins) if any(item.attempt > 1 or item.retried_as for item in items) else items
    paid = {attempt.origin for attempt in attempts if maybe_paid or attempt.status in names.MAYBE_PAID}
    paid |= step_rows.having(ctx, attempts, StepState.DONE, StepState.OPEN).keys()
    paid |= history.once_in_doubt(ctx, [origin for origin in origins if origin not in paid])
    if paid:
        names.keep(ctx, [attempt for attempt in attempts if attempt.origin in paid])
    erase(ctx, attempts)


def erase(ctx: Context, attempts: Sequence[ItemState]) -> None:
    """Deletes the rows and all that belongs to them, and keeps no name."""
    origins = [attempt.origin for attempt in attempts]
    doomed, recently = item_rows.numbers(attempts), ctx.db.now() - _AN_ADD_MAY_COME_AGAIN_FOR
    ctx.db.run("DELETE FROM spent_ids WHERE added_at < :recently", recently=recently)
    ctx.db.run(
        """
        INSERT INTO spent_ids SELECT id, created_at FROM items WHERE number = ANY(:doomed) AND created_at >= :recently
        ON CONFLICT DO NOTHING
        """,
        doomed=doomed,
        recently=recently,
    )
    ctx.db.run("DELETE FROM items WHERE number = ANY(:doomed)", doomed=doomed)
    for table, column in (("events", "origin"), ("files", "origin"), ("needs", "dependant")):
        ctx.db.run(f"DELETE FROM {table} WHERE {column} = ANY(:origins)", origins=origins)
    if any(attempt.has_progress for attempt in attempts):
        for table in ("questions", "steps"):
            ctx.db.run(f"DELETE FROM {table} WHERE origin = ANY(:origins)", origins=origins)
    if any(attempt.awaited for attempt in attempts):
        ctx.db.wake(dependencies.OUTCOMES)


def not_needed(ctx: Context, items: Sequence[ItemState], until_finished: bool = False) -> list[ItemState]:
    """Those that no item waits for. It is asked once they are locked, so that none can begin to."""
    condition = f"number = ANY(:numbers) AND NOT {dependencies.is_needed(until_finished)}"
    return item_rows.states(ctx, condition, numbers=item_rows.numbers(items))


def tidy(ctx: Context, queue: QueueRow) -> None:
    """One small step of retention, which passes over the finish times again and again.

    The next step waits long enough for robots to hardly notice.
    """
    keep_for = queue.settings.keep_for
    is_mine = "SELECT tidied_to FROM queues WHERE number = :queue AND tidy_at <= :now FOR NO KEY UPDATE SKIP LOCKED"
    if keep_for is None or (start := ctx.db.value(is_mine, queue=queue.number)) is None:
        return
    began, now = time.monotonic(), ctx.db.now()
    cutoff = now - keep_for
    chosen, reached = _choose(ctx, queue, start, _finish_time(ctx, queue, start, _ITEMS_IN_A_STEP, at_most=cutoff))
    if chosen:
        is_still_old = (
            f"number = ANY(:chosen) AND NOT ({batches.IS_UNFINISHED}) AND {no_index('finished_at')} <= :cutoff"
        )
        old = item_rows.states(ctx, f"{is_still_old} FOR UPDATE SKIP LOCKED", chosen=chosen, cutoff=cutoff)
        remove(ctx, not_needed(ctx, [item for item in old if not item.retried_as], until_finished=True))
    next_at = now + (time.monotonic() - began) * _REST_FOR_EACH_SECOND_OF_WORK
    if reached == cutoff:
        next_old = _finish_time(ctx, queue, cutoff, 1, at_most=now) + keep_for
        reached, next_at = 0.0, max(next_at, min(next_old, now + _LONGEST_REST))
    ctx.db.run(
        "UPDATE queues SET tidy_at = :at, tidied_to = :reached WHERE number = :queue",
        at=next_at,
        reached=reached,
        queue=queue.number,
    )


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
    """A step's worth of the items that finished in this span and are not spared, and where the next step starts."""
    of_each = " UNION ALL ".join(
        f"""
        SELECT number, (SELECT coalesce(sum(size), 0) FROM files WHERE origin = coalesce(items.origin, items.number))
        FROM items WHERE {finished} AND finished_at > :start AND finished_at <= :end
            AND NOT {dependencies.is_needed(until_finished=True)}
        """
        for finished in _FINISHED
    )
    sizes = ctx.db.pairs(f"{of_each} LIMIT {_ITEMS_IN_A_STEP + 1}", queue=queue.number, start=start, end=end)
    bytes_before = accumulate(sizes.values(), initial=0)
    chosen = [number for number, before in zip(sizes, bytes_before, strict=False) if before < _FILE_BYTES_IN_A_STEP]
    del chosen[_ITEMS_IN_A_STEP:]
    return chosen, end if len(chosen) == len(sizes) else start
