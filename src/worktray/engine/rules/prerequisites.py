"""Recording what new items wait for. `dependencies` frees them."""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from worktray.engine.context import Context
from worktray.engine.rules import batches, dependencies
from worktray.engine.sql import item_rows, phrases, queue_rows
from worktray.engine.sql.item_rows import ItemState
from worktray.engine.sql.phrases import ORIGIN
from worktray.engine.sql.queue_rows import QueueRow
from worktray.model.enums import Status
from worktray.model.errors import InvalidInput, ItemNotFound
from worktray.model.items import NewItem


class Need(NamedTuple):
    """A row of `needs`."""

    dependant: int
    prerequisite: int | None
    queue_number: int
    batch: str | None
    met: bool


def record(ctx: Context, queue: QueueRow, added: Mapping[int, NewItem]) -> None:
    """For items just stored as blocked, by number. Those whose needs are met already are freed at once.

    What they wait for is locked, so that it cannot end unnoticed before the add commits.
    """
    prerequisites = _lock_prerequisites(ctx, added)

    @cache
    def await_batch(queue_name: str | None, label: str) -> tuple[int, int | None]:
        home = queue_rows.get(ctx, queue_name) if queue_name else queue
        batches.require_known(ctx, home, label)
        unfinished = batches.await_batch(ctx, home.number, label)
        return home.number, unfinished.origin if unfinished else None

    needs: dict[Need, None] = {}  # a set that keeps its order
    for number, item in added.items():
        for each in (prerequisites[item_id] for item_id in item.after or ()):
            needs[Need(number, each.origin, each.queue_number, None, each.status == Status.SUCCESS)] = None
        if address := item.after_batch:
            queue_number, unfinished = await_batch(address.queue, address.label)
            needs[Need(number, unfinished, queue_number, address.label, unfinished is None)] = None
    columns = dict(zip(Need._fields, zip(*needs, strict=True), strict=True))
    ctx.db.load("needs", {}, {**columns, "serial": range(len(needs))})
    for label in {item.batch for item in added.values() if item.batch}:
        _refuse_circle(ctx, queue, label)
    dependencies.free(ctx, list(added))


def _lock_prerequisites(ctx: Context, added: Mapping[int, NewItem]) -> dict[str, ItemState]:
    """The last attempt for each id or number in any `after`."""
    item_ids = {item_id for item in added.values() for item_id in item.after or ()}
    if not item_ids:
        return {}
    is_visible = queue_rows.item_is_allowed(ctx.is_limited)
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


def _refuse_circle(ctx: Context, queue: QueueRow, label: str) -> None:
    """Nothing can name an item before it is added, so every circle runs through the batch of a new one."""
    start = (queue.number, label)
    seen_batches, new_batches = {start}, {start}
    seen_items: set[int] = set()
    new_items: set[int] = set()
    while new_batches or new_items:
        waiting = _waiting(ctx, "prerequisite = ANY(:items) AND batch IS NULL", items=list(new_items))
        for number, name in new_batches:
            waiting |= _waiting(ctx, batches.IN_BATCH, queue_number=number, label=name)
        if start in waiting.values():
            raise InvalidInput(
                f"An item of the batch {label!r} cannot wait for that batch, or for an item that does: "
                "it would wait forever. Leave it out of the batch."
            )
        new_items = waiting.keys() - seen_items
        new_batches = {batch for batch in waiting.values() if batch[1]} - seen_batches
        seen_items |= new_items
        seen_batches |= new_batches


def _waiting(ctx: Context, need: str, /, **parameters: object) -> dict[int, tuple[int, str]]:
    """The items that have such a need open, each with its own queue and batch."""
    rows = ctx.db.rows(
        f"""
        SELECT number, queue_number, coalesce(batch, '') FROM items
        WHERE {phrases.numbered(f"SELECT dependant FROM needs WHERE {need} AND NOT met")}
        """,
        **parameters,
    )
    return {number: (queue_number, batch) for number, queue_number, batch in rows}
