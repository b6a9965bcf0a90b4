"""Withdrawing an item that still waits, if it is certain that none of its work was done."""

from worktray.engine.access import own_items
from worktray.engine.core import history, item_rows
from worktray.engine.core.context import Context, handles
from worktray.engine.core.item_rows import ItemState
from worktray.engine.items import catch_up, consequences
from worktray.engine.questions.progress_rows import MAY_BE_DONE
from worktray.engine.steps import step_rows
from worktray.model.enums import WAITING, Role, Status
from worktray.model.errors import NotAllowed, WrongStatus
from worktray.model.items import ItemData
from worktray.protocol.operations.items import Cancel

_INSTEAD = "An operator must look in the target system, and then settle it."


@handles(Cancel)
def cancel(ctx: Context, op: Cancel) -> ItemData:
    queue, item = catch_up.last_attempt(ctx, op.id)
    if not (ctx.caller.in_queue(queue.name).has_role(Role.OPERATOR) or own_items.was_added_by_caller(ctx, item.origin)):
        raise NotAllowed("Cancelling an item needs the operator role, or the token that added it.")
    _require_undone(ctx, item)
    history.record(ctx, [item], "cancelled", op.note)
    outcome = consequences.Outcome(status=Status.FAILED_BUSINESS, error=f"Cancelled: {op.note}", forced=True)
    consequences.end(ctx, queue, [item], outcome)
    return item_rows.read(ctx, item.number)


def _require_undone(ctx: Context, item: ItemState) -> None:
    if item.status not in WAITING:
        raise WrongStatus(f"{item} is {item.status}. Only an item that waits can be cancelled.")
    if steps := step_rows.having(ctx, [item], MAY_BE_DONE).get(item.origin):
        raise WrongStatus(f"{item} cannot be cancelled, because its step {steps[0]!r} may have been done. {_INSTEAD}")
    if history.was_ever_in_doubt(ctx, item):
        raise WrongStatus(
            f"{item} cannot be cancelled, because it was abandoned or taken from its robot, "
            f"and may have been done. {_INSTEAD}"
        )
