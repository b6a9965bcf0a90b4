"""Writing the audit trail. A call gets one entry, in its own commit, if its operation declares an action.

The entry's note, queue and items are found automatically: an item is listed once the call adds to its history. A
handler only reports what changed (`values`), or that nothing did (`skip`).
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from worktray.engine.audit import differences
from worktray.engine.audit.differences import Difference
from worktray.engine.core import item_rows, phrases, queue_rows, redaction
from worktray.engine.core.context import Context, Handler, ItemChange, PendingEntry
from worktray.engine.core.item_rows import ItemState
from worktray.engine.core.queue_rows import QueueRow
from worktray.protocol.operations.base import Operation
from worktray.support.ranges import merge_ranges


def run(ctx: Context, handler: Handler, op: Operation[Any]) -> Any:
    """Runs the handler, and records the call. A handler may run others this way, and each gets its own entry."""
    outer = ctx.entry
    ctx.entry = entry = PendingEntry(op.audit_action(), getattr(op, "note", None), getattr(op, "force", False))
    try:
        answer = handler(ctx, op)
        if entry.action:
            _find_subject(ctx, entry, op)
            write(ctx, entry)
    finally:
        ctx.entry = outer
    return answer


def is_on(ctx: Context) -> bool:
    return ctx.entry.action is not None


def record_as(ctx: Context, action: str) -> None:
    """Sets the action, for a call whose action only its handler can determine."""
    ctx.entry.action = action


def skip(ctx: Context) -> None:
    """Writes no entry for this call, because it turned out to be routine or to change nothing."""
    ctx.entry.action = None


def values(ctx: Context, before: Mapping[str, Any] | None, after: Mapping[str, Any] | None) -> None:
    """Records what the call created (no `before`), removed (no `after`) or changed. Equal values skip the entry.

    Pass no secret.
    """
    ctx.entry.before, ctx.entry.after = differences.between(before or {}, after or {})
    if not (ctx.entry.before or ctx.entry.after):
        skip(ctx)


def add_items(ctx: Context, items: Sequence[ItemState], changes: Mapping[int, Difference] | None = None) -> None:
    """Lists the items in the entry, with the values that changed in each, by its number."""
    entry = ctx.entry
    if not (entry.action and items):
        return
    entry.queue_number = entry.queue_number or items[0].queue_number
    entry.note = redaction.hidden(ctx, items, entry.note)
    for item in items:
        listed = entry.items.setdefault(item.origin, ItemChange(item.number, item.id, item.name, {}, {}))
        if changes and item.number in changes:
            before, after = redaction.hidden_in_values(ctx, item, *changes[item.number])
            listed.before, listed.after = before | listed.before, listed.after | after


def add_numbers(ctx: Context, origins: Iterable[int]) -> None:
    """Lists items without values. A range of numbers is stored as one row, so a million items cost almost nothing."""
    if is_on(ctx):
        ranges = [origins] if isinstance(origins, range) else (range(origin, origin + 1) for origin in origins)
        ctx.entry.ranges += merge_ranges(ranges)


def deletes_queue(ctx: Context, queue: QueueRow) -> None:
    ctx.entry.queue_number, ctx.entry.queue = queue.number, queue.name


def _find_subject(ctx: Context, entry: PendingEntry, op: Any) -> None:
    if entry.queue_number is None and "{id}" in op.path:
        is_the_item, item = phrases.naming(op.id)
        add_items(ctx, item_rows.states(ctx, is_the_item, item=item))
    elif entry.queue_number is None and (name := getattr(op, "queue", None)):
        entry.queue_number = queue_rows.get(ctx, name).number


def write(ctx: Context, entry: PendingEntry) -> None:
    """Stores an entry. Also used for actions that are not operations, such as a sign-in."""
    number = ctx.db.value(
        """
        INSERT INTO audit (at, who, action, forced, queue_number, queue, note, old_values, new_values)
        VALUES (
            :now, :who, :action, :forced, :queue_number,
            coalesce(:queue, (SELECT name FROM queues WHERE number = :queue_number)), :note, :before, :after
        )
        RETURNING number
        """,
        who=None if entry.by_time else ctx.caller.who,
        action=entry.action,
        forced=entry.forced,
        queue_number=entry.queue_number,
        queue=entry.queue,
        note=entry.note,
        before=differences.stored(entry.before),
        after=differences.stored(entry.after),
    )
    rows: list[tuple[Any, ...]] = [
        (origin, each.number, 1, each.id, each.name, differences.stored(each.before), differences.stored(each.after))
        for origin, each in entry.items.items()
    ]
    rows += [(each.start, each.start, len(each), None, None, None, None) for each in merge_ranges(entry.ranges)]
    if rows:
        columns = ("origin", "item", "span", "item_id", "name", "old_values", "new_values")
        ctx.db.load("audit_items", {"entry": number}, dict(zip(columns, zip(*rows, strict=True), strict=True)))
