"""Sets up the wake-ups for a waiting caller.

A wake-up costs the writer a little, so a queue sends one only while it is marked as watched, and an ending only if the
item is marked as awaited.
"""

from typing import Any

from worktray.engine import gate
from worktray.engine.batches import batches
from worktray.engine.core import guesses, item_rows, queue_rows
from worktray.engine.core.context import Context
from worktray.engine.core.phrases import IN_QUEUE
from worktray.engine.dependencies import freeing
from worktray.engine.imports import file_batches
from worktray.engine.items import catch_up, choosing
from worktray.engine.reports import robots
from worktray.engine.workflows import instances
from worktray.protocol.operations.base import Operation
from worktray.protocol.operations.items import GetOutcome
from worktray.protocol.operations.machines import WaitForWork
from worktray.protocol.operations.queues import IsBatchDone
from worktray.protocol.operations.work import Taking
from worktray.protocol.operations.workflows import Receive

WATCH_SECONDS = 30.0
"""How long a queue stays marked as watched. A waiter renews the mark halfway."""
LOOK_SOON = 0.005
"""The sleep after setting a mark, to catch a concurrent change that did not see the mark."""
_WORK_POLL_SECONDS, _SLOWEST_WORK_POLL = 0.5, 3


def topic(op: Operation[Any]) -> str:
    if isinstance(op, WaitForWork):
        return ""
    if isinstance(op, Receive):
        return instances.topic(op.workflow)
    return op.queue if isinstance(op, Taking) else freeing.OUTCOMES


def pause_for_work(slowdown: float) -> float:
    """The pause between polls for `up`. A busy server polls less often, up to a limit that keeps orders prompt."""
    return min(_WORK_POLL_SECONDS * slowdown, _SLOWEST_WORK_POLL)


def mark_queue(ctx: Context, op: Taking) -> None:
    queue = queue_rows.get(ctx, op.queue)
    guesses.forget_queues(ctx)
    ctx.db.run(
        """
        UPDATE queues SET waiters_until = :now + :seconds
        WHERE number = :queue AND waiters_until < :now + :seconds * 0.75
        """,
        seconds=WATCH_SECONDS,
        queue=queue.number,
    )
    robots.note_waiting(ctx, queue)


def until_next_change(ctx: Context, op: Taking) -> float | None:
    """Seconds until the take could get an item just because time has passed."""
    queue = queue_rows.find(ctx, op.queue)
    if queue is None:
        return 0
    due = ctx.db.value(f"SELECT min(wake_at) FROM items WHERE {IN_QUEUE} AND wake_at IS NOT NULL", queue=queue.number)
    reasons = gate.reasons(ctx, queue)
    if not reasons and gate.follows_clock(queue) and choosing.any_ready(ctx, queue, op):
        return LOOK_SOON  # the gate has opened since the take
    moments = [due, queue.scheduled_at, *(reason.until and reason.until.timestamp() for reason in reasons)]
    return min((max(moment - queue.now, 0) for moment in moments if moment), default=None)


def mark_items(ctx: Context, op: GetOutcome | IsBatchDone) -> bool:
    """Marks the item that the caller waits for as awaited. Returns whether there is still an unfinished one."""
    if isinstance(op, IsBatchDone):
        queue = queue_rows.get(ctx, op.queue)
        return batches.await_batch(ctx, queue.number, file_batches.resolve(ctx.db, queue.id, op.label)) is not None
    last = item_rows.lock_last_attempts(ctx, [catch_up.item(ctx, op.id)[1].origin])
    batches.mark_awaited(ctx, last)
    return any(batches.is_unfinished(ctx, item) for item in last)
