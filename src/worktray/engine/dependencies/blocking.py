"""Blocks new items on their prerequisites, and blocks freed items again when their batch gets more work."""

from collections.abc import Collection, Mapping
from functools import cache
from typing import NamedTuple

from worktray.engine.access import own_items
from worktray.engine.batches import batches
from worktray.engine.core import guesses, item_rows, phrases, queue_rows, status
from worktray.engine.core.context import Context
from worktray.engine.core.item_rows import ItemState
from worktray.engine.core.phrases import ORIGIN
from worktray.engine.core.queue_rows import QueueRow
from worktray.engine.dependencies import cycles, freeing
from worktray.model.enums import Status
from worktray.model.errors import ItemNotFound
from worktray.model.items import NewItem

_CAN_WAIT_AGAIN = "(status = 'new' OR (status = 'postponed' AND NOT asking AND (blocked OR wake_at IS NOT NULL)))"


class Need(NamedTuple):
    """A row of `needs`."""

    dependant: int
    prerequisite: int | None
    queue_number: int
    batch: str | None
    met: bool


def batch_is_awaited(queue_number: str, label: str) -> str:
    """SQL: an item waits for the batch, or would wait again if it grew. The arguments are SQL too."""
    return phrases.any_row(f"needs WHERE queue_number = {queue_number} AND batch = {label} AND is_final = FALSE")


def note_add(
    ctx: Context, queue: QueueRow, labels: Collection[str], waiting: Mapping[int, NewItem], in_sequences: set[str]
) -> None:
    """Call it after an add. `labels` are the batches joined, and `waiting` the items that have needs, by number.

    `in_sequences` are the batches that items of sequences have joined. Those items wait too, for their turn.
    """
    in_batches = {item.batch for item in waiting.values() if item.batch}
    if in_batches or in_sequences:
        cycles.lock(ctx, shared=not (in_batches or _awaited(ctx, queue, in_sequences)))
    block_again(ctx, queue, labels)
    if waiting:
        _store_needs(ctx, queue, waiting)
    cycles.refuse(ctx, queue, in_batches | _awaited(ctx, queue, in_sequences))
    if waiting:
        freeing.free(ctx, list(waiting))


def _awaited(ctx: Context, queue: QueueRow, labels: Collection[str]) -> set[str]:
    if not labels:
        return set()
    each_awaited = f"SELECT value FROM json_elements(:labels) WHERE {batch_is_awaited(':queue', 'value')}"
    rows = guesses.no_rows(ctx, each_awaited, queue=queue.number, labels=item_rows.list_column(list(labels)))
    return {label for (label,) in rows}


def block_again(ctx: Context, queue: QueueRow, labels: Collection[str]) -> None:
    """Blocks the items that were freed when one of these batches finished, unless a robot has taken them already."""
    if not (awaited := _awaited(ctx, queue, labels)):
        return
    batches.lock_awaited(ctx, queue.number)
    was_met = f"{batches.IN_BATCH} AND is_final = FALSE AND met = TRUE"
    for label in sorted(awaited):
        batch = {"queue_number": queue.number, "label": label}
        freed = item_rows.lock(ctx, phrases.numbered(f"SELECT dependant FROM needs WHERE {was_met}"), **batch)
        if not (freed and (unfinished := batches.await_batch(ctx, queue.number, label))):
            continue
        untaken = item_rows.numbers_where(
            ctx, f"number = ANY(:freed) AND {phrases.unindexed(_CAN_WAIT_AGAIN)}", freed=item_rows.numbers(freed)
        )
        status.block(ctx, untaken)
        ctx.db.run(
            f"""
            UPDATE needs SET met = FALSE, prerequisite = :next
            WHERE dependant = ANY(:untaken) AND {phrases.unindexed(was_met)}
            """,
            next=unfinished.origin,
            untaken=untaken,
            **batch,
        )
        ctx.db.run(f"UPDATE needs SET is_final = TRUE WHERE {was_met}", **batch)


def _store_needs(ctx: Context, queue: QueueRow, added: Mapping[int, NewItem]) -> None:
    """Locks the prerequisites, so that none can end unnoticed before the add commits."""
    prerequisites = _lock_prerequisites(ctx, added)

    @cache
    def await_batch(queue_name: str | None, label: str) -> tuple[int, str, int | None]:
        home = queue_rows.get(ctx, queue_name) if queue_name else queue
        label = batches.require_known(ctx, home, label)
        unfinished = batches.await_batch(ctx, home.number, label)
        return home.number, label, unfinished.origin if unfinished else None

    needs: dict[Need, None] = {}  # a set that keeps its order
    for number, item in added.items():
        for each in (prerequisites[item_id] for item_id in item.after or ()):
            needs[Need(number, each.origin, each.queue_number, None, each.status == Status.SUCCESS)] = None
        if address := item.after_batch:
            queue_number, label, unfinished = await_batch(address.queue, address.label)
            needs[Need(number, unfinished, queue_number, label, unfinished is None)] = None
    columns = dict(zip(Need._fields, zip(*needs, strict=True), strict=True))
    ctx.db.load("needs", {}, {**columns, "serial": range(len(needs))})


def _lock_prerequisites(ctx: Context, added: Mapping[int, NewItem]) -> dict[str, ItemState]:
    """The last attempt for each id or number in any `after`."""
    item_ids = {item_id for item in added.values() for item_id in item.after or ()}
    if not item_ids:
        return {}
    is_visible = f"{queue_rows.item_is_allowed(ctx.is_limited)} AND {own_items.visible(ctx.db)}"
    origins: dict[int | str, int] = {}
    for column, keys in phrases.by_column(item_ids).items():
        origins |= ctx.db.pairs(
            f"SELECT {column}, {ORIGIN} FROM items WHERE {column} = ANY(:keys) AND {is_visible}", keys=keys
        )
    last = {each.origin: each for each in item_rows.lock_last_attempts(ctx, set(origins.values()) - added.keys())}
    batches.mark_awaited(ctx, list(last.values()))
    found = {}
    for item_id in item_ids:
        origin = origins.get(int(item_id) if item_id.isdigit() else item_id)
        if origin not in last:
            raise ItemNotFound(f"after: there is no item {item_id} to wait for.")
        found[item_id] = last[origin]
    return found
