"""Counts a batch's items, and picks the one unfinished item to wait for."""

from worktray.engine.access import own_items
from worktray.engine.core import item_rows
from worktray.engine.core.context import Context
from worktray.engine.core.item_rows import ItemState, numbers
from worktray.engine.core.phrases import NUMBER
from worktray.engine.core.queue_rows import QueueRow
from worktray.engine.imports import file_batches
from worktray.engine.questions.progress_rows import COUNTS_AS, IS_IN_DOUBT
from worktray.model.enums import Status
from worktray.model.errors import InvalidInput
from worktray.model.limits import LARGEST_NUMBER

IN_BATCH = "queue_number = :queue_number AND batch = :label"
IS_UNFINISHED = f"""
    retried_as IS NULL AND (status NOT IN ('success', 'failed_application', 'failed_business') OR {IS_IN_DOUBT})
"""
_EVERY_NUMBER = ("0", str(LARGEST_NUMBER))


def require_known(ctx: Context, queue: QueueRow, label: str) -> str:
    """Returns the batch's full label, or raises if it has no items. A bare file name means its latest import."""
    label = file_batches.resolve(ctx.db, queue.id, label)
    batch = {"queue_number": queue.number, "label": label}
    is_known = ctx.db.value(f"SELECT 1 FROM items WHERE {IN_BATCH} LIMIT 1", **batch)
    of_others = f"SELECT 1 FROM items WHERE {IN_BATCH} AND NOT {own_items.visible(ctx.db)} LIMIT 1"
    if ctx.caller.is_dispatcher and (not is_known or ctx.db.value(of_others, **batch)):
        raise InvalidInput(f"The queue {queue.name!r} has no batch {label!r} whose items this token has all added.")
    if not is_known:
        raise InvalidInput(f"The queue {queue.name!r} has no batch {label!r}. Add its items first.")
    return label


def an_unfinished_item(ctx: Context, queue_number: int, label: str, below: int | None = None) -> ItemState | None:
    """Picks an unfinished item that should finish late: the newest, or an older one once item `below` has ended."""
    ranges = [_EVERY_NUMBER]
    if below is not None:
        # Try halfway down first. Otherwise a batch that is worked newest first needs a new pick after every item.
        first = f"SELECT number FROM items WHERE {IN_BATCH} ORDER BY {NUMBER} LIMIT 1"
        halfway = f"(CAST(:below AS BIGINT) + ({first})) / 2"
        ranges = [(f"{halfway} - 100", halfway), ("0", ":below - 1"), (":below", _EVERY_NUMBER[1])]
    choices = ", ".join(
        f"""(
            SELECT number FROM items WHERE {IN_BATCH} AND {NUMBER} BETWEEN {low} AND {high} AND {IS_UNFINISHED}
            ORDER BY {NUMBER} DESC LIMIT 1
        )"""
        for low, high in ranges
    )
    # One statement, because adding or withdrawing a retry moves an item from one range to another.
    found = item_rows.states(
        ctx, f"number = (SELECT coalesce({choices}, NULL))", queue_number=queue_number, label=label, below=below
    )
    return found[0] if found else None


def is_unfinished(ctx: Context, item: ItemState) -> bool:
    return bool(ctx.db.value(f"SELECT 1 FROM items WHERE number = :number AND {IS_UNFINISHED}", number=item.number))


def await_batch(ctx: Context, queue_number: int, label: str, below: int | None = None) -> ItemState | None:
    """Marks one unfinished item as awaited, or returns None if the batch is done.

    The batch cannot be done before that item is, so its other items can end without checking the batch.
    """
    while candidate := an_unfinished_item(ctx, queue_number, label, below):
        if locked := item_rows.lock(ctx, f"number = :number AND {IS_UNFINISHED}", number=candidate.number):
            mark_awaited(ctx, locked)
            return locked[0]
    return None


def lock_awaited(ctx: Context, queue_number: int) -> None:
    """Serializes adding to an awaited batch with ending its last item, so that the second sees the first."""
    ctx.db.lock(f"batches {queue_number}")


def mark_awaited(ctx: Context, items: list[ItemState]) -> None:
    ctx.db.run("UPDATE items SET awaited = TRUE WHERE number = ANY(:numbers) AND NOT awaited", numbers=numbers(items))


def count(ctx: Context, queue_number: int, label: str) -> dict[Status, int]:
    """Counts the batch's items by the status of their last attempt. Statuses with no item are left out."""
    by_status = f"SELECT {COUNTS_AS}, count(*) FROM items WHERE {IN_BATCH} AND retried_as IS NULL GROUP BY 1"
    found = ctx.db.pairs(by_status, queue_number=queue_number, label=label)
    return {status: found[status] for status in Status if status in found}


def unfinished_labels(ctx: Context, queue_number: int) -> list[str]:
    of_items = f"items WHERE queue_number = :queue AND batch IS NOT NULL AND {IS_UNFINISHED}"
    return ctx.db.column(f"SELECT DISTINCT batch FROM {of_items}", queue=queue_number)
