"""Changes to every item that matches. Held items are skipped."""

from collections.abc import Callable

from worktray.engine.audit import audit
from worktray.engine.core import item_rows, queue_rows, redaction
from worktray.engine.core.context import Context, handles
from worktray.engine.core.item_rows import ItemState
from worktray.engine.core.matching import Match
from worktray.engine.core.queue_rows import QueueRow
from worktray.engine.dependencies import freeing
from worktray.engine.dependencies.needed_items import NeededItems
from worktray.engine.items import catch_up, consequences, deleting, editing
from worktray.engine.steps import open_steps
from worktray.model.enums import Status
from worktray.model.filters import Filters
from worktray.protocol.operations.bulk import DeleteAll, ReleaseAll, RetryAll, SettleAll, UpdateAll
from worktray.protocol.operations.queues import OnMatches


def _for_matches(ctx: Context, op: OnMatches, change: Callable[[QueueRow, list[ItemState]], object]) -> int:
    """`change` returns how many it changed, or None for all."""
    queue = catch_up.queue(ctx, op.queue)
    # Only last attempts match: deleting a failure whose retry succeeded must not delete the success.
    is_free = "status <> 'in_progress' AND retried_as IS NULL"
    match = Match(ctx.db, op)
    found = item_rows.numbers_where(ctx, f"{match.in_queue(queue.number)} AND {is_free}", **match.parameters)
    # Recheck without `id`: ids cannot change, and a long list of them would be searched again in each step.
    rest = Match(ctx.db, Filters(**op.given(set(Filters.__struct_fields__) - {"id", "batch"}), batch=match.batch))
    redaction.hide_for_all(ctx, found)
    count = 0
    for items in item_rows.lock_if_still(ctx, found, f"{rest.in_queue(queue.number)} AND {is_free}", **rest.parameters):
        changed = change(queue, items)
        count += changed if isinstance(changed, int) else len(items)
    if not count:
        audit.skip(ctx)
    return count


@handles(RetryAll)
def retry_all(ctx: Context, op: RetryAll) -> int:
    def retry(queue: QueueRow, items: list[ItemState]) -> int:
        safe = freeing.without_open_needs(ctx, open_steps.safe_to_retry(ctx, items))
        editing.retry_by_hand(ctx, queue, safe, op.note)
        open_steps.wait_for_checks(ctx, safe)
        return len(safe)

    return _for_matches(ctx, op, retry)


@handles(SettleAll)
def settle_all(ctx: Context, op: SettleAll) -> int:
    outcome = consequences.Outcome(status=op.outcome, note=op.note, forced=True)
    return _for_matches(ctx, op, lambda queue, items: consequences.end(ctx, queue, items, outcome))


@handles(ReleaseAll)
def release_all(ctx: Context, op: ReleaseAll) -> int:
    outcome = consequences.Outcome(status=Status.NEW, note=op.note)
    return _for_matches(ctx, op, lambda queue, items: consequences.end(ctx, queue, items, outcome))


@handles(UpdateAll)
def update_all(ctx: Context, op: UpdateAll) -> int:
    def update(queue: QueueRow, items: list[ItemState]) -> None:
        editing.change_by_hand(ctx, queue, items, op.changes, op.note, force=False)

    return _for_matches(ctx, op, update)


@handles(DeleteAll)
def delete_all(ctx: Context, op: DeleteAll) -> int:
    needed_items = NeededItems(ctx, queue_rows.get(ctx, op.queue).number)

    def delete(queue: QueueRow, items: list[ItemState]) -> int:
        free = needed_items.not_needed(items)
        deleting.delete_by_hand(ctx, queue, free)
        return len(free)

    return _for_matches(ctx, op, delete)
