"""Passes each sequence's turn to its earliest unfinished item.

Whoever changes a sequence locks it, and only then looks at it. So of an add and an ending at the same moment, the
second sees the first. No statement's outcome is read, so on PostgreSQL they all travel with the commit.
"""

from collections.abc import Collection, Sequence

from worktray.engine.batches import batches
from worktray.engine.core import item_rows, queue_rows, status
from worktray.engine.core.context import Context
from worktray.engine.core.item_rows import ItemState
from worktray.engine.core.phrases import ATTEMPTS, ORIGIN, any_row, numbered, unindexed
from worktray.engine.core.queue_rows import QueueRow
from worktray.engine.questions.progress_rows import STEP_IS_OPEN, has_step

_MOST_LOCKS = 64
"""PostgreSQL's lock table is small. A change to more items than this locks all the sequences of their queue."""


def with_turn(sequence: str, has_turn: bool) -> str:
    """SQL for the items of a sequence in `:queue` that have the turn, or wait for it. `sequence` is SQL too."""
    return f"queue_number = :queue AND sequence = {sequence} AND has_turn = {str(has_turn).upper()}"


def _first_waiting(column: str, sequence: str) -> str:
    return f"SELECT {column} FROM items WHERE {with_turn(sequence, False)} ORDER BY {ORIGIN} LIMIT 1"


_HEADS = f"SELECT (SELECT number FROM items WHERE {with_turn('value', True)}) FROM json_elements(:names)"
_NEXT = f"""
    SELECT ({_first_waiting("number", "value")} FOR UPDATE) FROM json_elements(:names)
    WHERE NOT {any_row(f"items WHERE {with_turn('value', True)}")}
"""
_ROBOT_MAY_RETURN = any_row(
    "items AS earlier WHERE earlier.id = items.retry_of AND earlier.status = 'abandoned' AND earlier.claim IS NOT NULL"
)
_MUST_GIVE_WAY = f"""
    {status.IS_WAITING} AND NOT {has_step(STEP_IS_OPEN)} AND NOT {_ROBOT_MAY_RETURN}
    AND {ORIGIN} > (SELECT ({_first_waiting(ORIGIN, "own")}) FROM (SELECT sequence AS own) AS head)
"""
"""SQL: the item must give up its turn, because an earlier one waits again and no work on this one is under way."""


def lock(ctx: Context, queue: QueueRow, sequences: Collection[str]) -> None:
    """`sequences` has an entry for each item that is about to change."""
    is_few = len(sequences) <= _MOST_LOCKS
    ctx.db.lock(f"sequences {queue.number}", shared=is_few)
    for name in sorted(set(sequences)) if is_few else ():
        ctx.db.lock(f"sequence {queue.number} {name}")


def pass_on(ctx: Context, queue: QueueRow, sequences: Collection[str]) -> None:
    """Gives the turn to the next item of each of these locked sequences in which no item has it."""
    for names in item_rows.in_steps(sorted(set(sequences))):
        where = {"queue": queue.number, "names": item_rows.list_column(list(names))}
        # Lock first. A statement that has waited for a row still sees that item's needs as they were before.
        ctx.db.run(_NEXT, **where)
        status.give_turn(ctx, numbered(_NEXT), **where)
    queue_rows.wake_robots(ctx, queue)


def note_leaving(ctx: Context, queue: QueueRow, items: Sequence[ItemState]) -> None:
    """Call it after these items have succeeded or were deleted."""
    if sequences := [item.sequence for item in items if item.sequence and item.has_turn]:
        lock(ctx, queue, sequences)
        pass_on(ctx, queue, sequences)


def note_change(ctx: Context, queue: QueueRow, items: Sequence[ItemState]) -> None:
    """Call it after anything else that may finish these items or make them unfinished: a failure, say, or a retry."""
    if not (sequences := [item.sequence for item in items if item.sequence]):
        return
    lock(ctx, queue, sequences)
    origins = [item.origin for item in items if item.sequence]
    turn = f"CASE WHEN {batches.IS_UNFINISHED} THEN coalesce(has_turn, FALSE) END"
    ctx.db.run(
        f"UPDATE items SET has_turn = {turn} WHERE {ATTEMPTS} AND has_turn IS DISTINCT FROM {turn}", origins=origins
    )
    status.wait_for_turn(ctx, f"{ATTEMPTS} AND {unindexed(f'NOT has_turn AND {status.IS_WAITING}')}", origins=origins)
    names = item_rows.list_column(list(set(sequences)))
    status.wait_for_turn(ctx, f"{numbered(_HEADS)} AND {unindexed(_MUST_GIVE_WAY)}", queue=queue.number, names=names)
    pass_on(ctx, queue, sequences)


def may_resume(ctx: Context, item: ItemState) -> bool:
    """Whether a robot may go on with an item whose hold had lapsed, without working beside another."""
    if item.sequence is None:
        return True
    (last,) = item_rows.lock_last_attempts(ctx, [item.origin])
    return bool(last.has_turn)
