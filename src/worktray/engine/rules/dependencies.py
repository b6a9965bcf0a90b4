"""Freeing items that wait for other items or for a batch, and sparing what they wait for."""

from collections.abc import Sequence

from worktray.engine.context import Context
from worktray.engine.rules import batches
from worktray.engine.sql import item_rows, phrases, queue_rows, status
from worktray.engine.sql.item_rows import ItemState
from worktray.engine.sql.queue_rows import QueueRow

OUTCOMES = "\toutcomes"
"""The topic of those who wait for an item or a batch. No queue's name starts like it."""


def excuse(ctx: Context, items: Sequence[ItemState]) -> None:
    """A person has let these items go before their time."""
    if blocked := [item.origin for item in items if item.blocked]:
        ctx.db.run("UPDATE needs SET met = TRUE WHERE dependant = ANY(:blocked)", blocked=blocked)


def note_ending(ctx: Context, items: Sequence[ItemState], succeeded: bool) -> None:
    """Frees the items whose last need these endings met."""
    origins = [item.origin for item in items if item.awaited]
    if not origins:
        return
    ctx.db.wake(OUTCOMES)
    is_open = "prerequisite = ANY(:origins) AND NOT met"
    # Of two prerequisites that end at once, the second waits here and then sees the first.
    dependants = item_rows.lock(ctx, phrases.numbered(f"SELECT dependant FROM needs WHERE {is_open}"), origins=origins)
    if not dependants:
        return
    if succeeded:
        ctx.db.run(f"UPDATE needs SET met = TRUE WHERE {is_open} AND batch IS NULL", origins=origins)
    for queue_number, label in ctx.db.rows(
        f"SELECT DISTINCT queue_number, batch FROM needs WHERE {is_open} AND coalesce(batch, '') <> ''", origins=origins
    ):
        unfinished = batches.await_batch(ctx, queue_number, label, below=max(origins))
        ctx.db.run(
            f"""
            UPDATE needs SET prerequisite = :next, met = :met
            WHERE {is_open} AND queue_number = :queue_number AND batch = :label
            """,
            next=unfinished.origin if unfinished else None,
            met=unfinished is None,
            origins=origins,
            queue_number=queue_number,
            label=label,
        )
    free(ctx, [item.number for item in dependants if item.blocked])


def free(ctx: Context, blocked: list[int]) -> None:
    """Lets those of these locked items go that have no open need."""
    has_open_need = _any("needs WHERE dependant = items.number AND met = FALSE")
    freed = item_rows.states(ctx, f"number = ANY(:numbers) AND NOT {has_open_need}", numbers=blocked)
    if freed:
        status.schedule(ctx, item_rows.numbers(freed))
    for number in {item.queue_number for item in freed}:
        if queue := queue_rows.by_number(ctx, number):
            queue_rows.wake_robots(ctx, queue)


def any_wait_for_queue(ctx: Context, queue: QueueRow) -> bool:
    waits = "needs.queue_number = :queue AND blocked AND NOT asking"
    return bool(
        ctx.db.value(f"SELECT 1 FROM needs JOIN items ON number = dependant WHERE {waits} LIMIT 1", queue=queue.number)
    )


def is_needed(until_finished: bool = False) -> str:
    """A condition on `items`: another item waits for it, or with `until_finished` may still read it."""
    waits = _any("items AS other WHERE other.number = dependant AND other.blocked AND NOT other.asking")
    if until_finished:
        # As an expression, the condition cannot choose the index.
        is_unfinished = f"CASE WHEN {batches.IS_UNFINISHED} THEN TRUE END"
        waits = " OR ".join(
            _any(f"items AS other WHERE other.{column} = dependant AND {is_unfinished}")
            for column in ("number", "origin")
        )
    by_itself = _any(f"needs WHERE prerequisite = coalesce(items.origin, items.number) AND ({waits})")
    with_batch = _any(f"needs WHERE queue_number = items.queue_number AND batch = items.batch AND ({waits})")
    return f"({by_itself} OR {with_batch})"


def _any(rows: str) -> str:
    """EXISTS, in a form that PostgreSQL cannot answer by first reading the whole table."""
    return f"(SELECT 1 FROM {rows} LIMIT 1) IS NOT NULL"
