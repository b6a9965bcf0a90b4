"""Finding a queue or an item as it is now. There is no daemon: whoever looks first writes what time has done."""

from worktray.engine.context import Behind, Context
from worktray.engine.items import consequences, question_timeouts, scheduled
from worktray.engine.rules import removal
from worktray.engine.rules.progress import question_rows
from worktray.engine.sql import item_rows, phrases, queue_rows, status
from worktray.engine.sql.item_rows import ItemState
from worktray.engine.sql.queue_rows import QueueRow
from worktray.model.enums import Status
from worktray.model.errors import ItemNotFound
from worktray.storage.base import Mode

_UNKNOWN = "Its outcome is unknown: check the target system, then retry or settle it."
_LEASE_LAPSED = f"The robot stopped renewing its lease: it died, froze or was cut off. {_UNKNOWN}"
_TIME_IS_UP = f"It was in progress for longer than the queue's time limit. {_UNKNOWN}"


def queue(ctx: Context, name_or_id: str) -> QueueRow:
    return apply(ctx, queue_rows.get(ctx, name_or_id))


def item(ctx: Context, item_id: str) -> tuple[QueueRow, ItemState]:
    """An item and its queue. In a call that writes, the item is locked."""
    condition, value = phrases.naming(item_id)
    queue_number = ctx.db.value(f"SELECT queue_number FROM items WHERE {condition}", item=value)
    home = queue_number and queue_rows.by_number(ctx, queue_number)
    if home and queue_rows.is_allowed(ctx, home.name):
        home = apply(ctx, home)
        look = item_rows.states if ctx.db.mode is Mode.READ else item_rows.lock
        if (found := look(ctx, condition, item=value)) and question_rows.may_see(ctx, found[0]):
            return home, found[0]
    raise ItemNotFound(f"There is no item {item_id}. It may have been deleted.")


def apply(ctx: Context, queue: QueueRow) -> QueueRow:
    if not queue.is_behind or queue.number in ctx.caught_up:
        return queue
    if ctx.db.mode is Mode.READ:
        raise Behind(queue.number)
    is_due = "queue_number = :queue AND wake_at <= :moment"
    for items in item_rows.lock_in_steps(ctx, is_due, queue=queue.number, moment=ctx.db.now()):
        if due := [each.number for each in items if each.status == Status.POSTPONED and not each.asking]:
            status.schedule(ctx, due)
            queue_rows.wake_robots(ctx, queue)
        question_timeouts.time_out(ctx, queue, items)
        held = [each for each in items if each.status == Status.IN_PROGRESS]
        limit = queue.settings.time_limit
        _abandon(ctx, queue, [each for each in held if each.lease_ends_within(limit)], _LEASE_LAPSED)
        _abandon(ctx, queue, [each for each in held if not each.lease_ends_within(limit)], _TIME_IS_UP)
    scheduled.add_due(ctx, queue)
    removal.tidy(ctx, queue)
    return queue_rows.by_number(ctx, queue.number) or queue


def _abandon(ctx: Context, queue: QueueRow, items: list[ItemState], reason: str) -> None:
    if items:
        consequences.end(ctx, queue, items, consequences.Outcome(status=Status.ABANDONED, error=reason, lapsed=True))
