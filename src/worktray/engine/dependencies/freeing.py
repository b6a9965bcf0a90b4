"""Releases blocked items once the items or the batch that they wait for are done."""

from collections.abc import Sequence
from functools import cache, partial

from worktray.engine.batches import batches
from worktray.engine.core import item_rows, phrases, queue_rows, status
from worktray.engine.core.context import Context
from worktray.engine.core.item_rows import ItemState
from worktray.model.enums import WAITING
from worktray.model.errors import WrongStatus

OUTCOMES = "\toutcomes"
"""The wake-up topic for callers who wait for an item or a batch. The tab keeps it apart from queue names."""


def stop_waiting(ctx: Context, items: Sequence[ItemState], waive: bool) -> None:
    """For items that a person ends or releases. Unless `waive`, their open needs still bar a retry."""
    if origins := [item.origin for item in items if item.blocked or (waive and item.status not in WAITING)]:
        update = "UPDATE needs SET is_final = TRUE, met = met OR :waive WHERE dependant = ANY(:origins)"
        ctx.db.run(update, origins=origins, waive=waive)


def without_open_needs(ctx: Context, items: Sequence[ItemState]) -> list[ItemState]:
    are_open = "SELECT dependant, queue_number, batch FROM needs WHERE dependant = ANY(:origins) AND met = FALSE"
    # Once nothing is blocked on a batch, it can also become done by a deletion, which meets no need.
    is_unfinished = cache(partial(batches.an_unfinished_item, ctx))
    needs = ctx.db.rows(are_open, origins=[item.origin for item in items])
    waiting = {origin for origin, queue_number, label in needs if not label or is_unfinished(queue_number, label)}
    return [item for item in items if item.origin not in waiting]


def require_no_open_need(ctx: Context, item: ItemState, advice: str) -> None:
    """For a change that would let the item go before what it waits for, which only a forced release may do."""
    if not without_open_needs(ctx, [item]):
        raise WrongStatus(
            f"{item} comes after other items, which are not done. {advice} "
            "To let it go without them, release it by force."
        )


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
        batches.lock_awaited(ctx, queue_number)
        unfinished = batches.await_batch(ctx, queue_number, label, below=max(origins))
        ctx.db.run(
            f"""
            UPDATE needs SET prerequisite = :next, met = :met
            WHERE {is_open} AND {phrases.unindexed(batches.IN_BATCH)}
            """,
            next=unfinished.origin if unfinished else None,
            met=unfinished is None,
            origins=origins,
            queue_number=queue_number,
            label=label,
        )
    free(ctx, [item.number for item in dependants if item.blocked])


def free(ctx: Context, blocked: list[int]) -> None:
    """Releases those of these locked items that have no open need."""
    freed = item_rows.states(ctx, f"number = ANY(:numbers) AND NOT {phrases.HAS_OPEN_NEED}", numbers=blocked)
    if freed:
        status.schedule(ctx, item_rows.numbers(freed))
    for number in {item.queue_number for item in freed}:
        if queue := queue_rows.by_number(ctx, number):
            queue_rows.wake_robots(ctx, queue)
