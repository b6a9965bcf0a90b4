"""Checking new items and writing their rows, for an add of one or of many."""

from collections.abc import Mapping, Sequence
from operator import attrgetter
from typing import Any

from worktray.engine.batches import batch_events
from worktray.engine.core import cipher, item_rows, queue_rows, redaction
from worktray.engine.core.context import Context
from worktray.engine.core.queue_rows import QueueRow
from worktray.engine.dependencies import blocking
from worktray.engine.items import file_rows, schemas
from worktray.engine.sequences import turns
from worktray.model.enums import RANKS, Priority, Status
from worktray.model.errors import InvalidInput, NotAllowed
from worktray.model.items import NewItem
from worktray.storage.base import NOW


def check_payloads(queue: QueueRow, items: Sequence[NewItem], start: int | None = None) -> None:
    check = schemas.checker(queue, "payload")
    if check is None:
        return
    for index, item in enumerate(items, start or 0):
        try:
            check(item.payload)
        except InvalidInput as error:
            place = "" if start is None else f"items: at index {index}: "
            raise InvalidInput(f"{place}{error}") from None


def insert(
    ctx: Context,
    queue: QueueRow,
    items: Sequence[NewItem],
    ids: list[str],
    parent: str | None = None,
    draft: bool = False,
    more: Mapping[str, Sequence[object]] | None = None,
) -> None:
    """Works column by column, so that a field which no item uses costs almost nothing. `more` has extra columns."""
    fields = {name: list(map(attrgetter(name), items)) for name in NewItem.__struct_fields__}
    used = {
        name: values for name, values in fields.items() if values[0] is not None or values.count(None) < len(values)
    }
    has_needs = "after" in used or "after_batch" in used
    sequences = list(filter(None, used.get("sequence", ())))
    if draft and sequences and ctx.caller.is_dispatcher:
        raise NotAllowed("A dispatcher adds no draft to a sequence, because the items of others would wait for it.")
    needs_time = has_needs or draft or queue.settings.sla or "deadline" in used or "not_before" in used
    now: Any = ctx.db.now() if needs_time else NOW
    same: dict[str, object] = {"queue_number": queue.number, "created_at": now, "created_by": ctx.caller.who}
    if ctx.caller.principal:
        same["added_by"] = ctx.caller.principal_id
    if parent:
        same["parent"] = parent
    if queue.settings.unique_names:
        same["owns_name"] = True
    columns = {name: used[name] for name in item_rows.PLAIN_FIELDS if name in used} | _converted(
        used, queue, now, len(items)
    )
    if "remarks" in used and (queue.assets_version or "secret" in used):
        columns["remarks"] = redaction.hidden_remarks(ctx, queue, items)
    if draft:
        same["draft"] = True
    if sequences:
        turns.lock(ctx, queue, sequences)  # before the items get their numbers, which are their order
        columns["has_turn"] = [False if item.sequence else None for item in items]
    if has_needs or draft or sequences or "not_before" in columns:
        blocked = [draft or bool(item.after or item.after_batch or item.sequence) for item in items]
        columns |= _waiting(columns.get("not_before") or [None] * len(items), blocked, now)
    columns |= more or {}
    ctx.db.load("items", same, {"id": ids, **columns})
    stored = _by_number(ctx, items, ids) if has_needs or "files" in used else {}
    for number, item in stored.items():
        if item.files:
            file_rows.store_all(ctx, number, item.files)
    waiting = {number: item for number, item in stored.items() if item.after or item.after_batch}
    labels = set(columns.get("batch", ())) - {None}
    pairs = zip(columns.get("batch", ()), used.get("sequence", ()), strict=False)
    blocking.note_add(ctx, queue, labels, waiting, {label for label, sequence in pairs if label and sequence})
    if sequences:
        turns.pass_on(ctx, queue, sequences)
    batch_events.watch(ctx, queue, labels)
    queue_rows.wake_robots(ctx, queue)


def _converted(used: dict[str, Any], queue: QueueRow, now: float, count: int) -> dict[str, Sequence[Any]]:
    sla = queue.settings.sla
    columns: dict[str, Sequence[Any]] = {}
    if "priority" in used:
        columns["priority"] = [RANKS[priority or Priority.NORMAL] for priority in used["priority"]]
    if "tags" in used:
        columns["tags"] = [item_rows.list_column(tags) for tags in used["tags"]]
    if "deadline" in used or sla:
        columns["deadline"] = [
            when.at(now) if when else sla and now + sla for when in used.get("deadline", [None] * count)
        ]
    if "not_before" in used:
        columns["not_before"] = [when and when.at(now) for when in used["not_before"]]
    if "secret" in used:
        columns["secret"] = [secret and cipher.seal(secret) for secret in used["secret"]]
    return columns


def _waiting(not_before: Sequence[float | None], blocked: list[bool], now: float) -> dict[str, Sequence[Any]]:
    pairs = zip(not_before, blocked, strict=True)
    wake_at = [None if waits or moment is None or moment <= now else moment for moment, waits in pairs]
    statuses = [Status.POSTPONED if wake or waits else Status.NEW for wake, waits in zip(wake_at, blocked, strict=True)]
    return {"wake_at": wake_at, "status": statuses, "blocked": blocked}


def _by_number(ctx: Context, items: Sequence[NewItem], ids: list[str]) -> dict[int, NewItem]:
    numbers = ctx.db.pairs("SELECT id, number FROM items WHERE id = ANY(:ids)", ids=ids)
    return {numbers[item_id]: item for item, item_id in zip(items, ids, strict=True)}
