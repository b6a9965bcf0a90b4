"""Changing an item's fields, and retrying it by hand with corrections."""

from collections.abc import Sequence
from typing import Any

from msgspec import UNSET

from worktray.engine.audit import audit, differences
from worktray.engine.audit.differences import Difference
from worktray.engine.core import history, item_rows, queue_rows, redaction, status
from worktray.engine.core.context import Context, handles
from worktray.engine.core.item_rows import ItemState, numbers
from worktray.engine.core.queue_rows import QueueRow
from worktray.engine.dependencies import freeing
from worktray.engine.evidence import logs
from worktray.engine.items import catch_up, consequences, corrections, holding, names, retries, schemas
from worktray.engine.questions import four_eyes
from worktray.engine.sequences import turns
from worktray.engine.steps import open_steps
from worktray.model.enums import RANKS, RETRYABLE, WAITING, Status
from worktray.model.errors import WrongStatus
from worktray.model.items import Changes, ItemData
from worktray.model.parsing.times import When
from worktray.protocol import wire
from worktray.protocol.operations.items import Retry, Update


def apply_changes(
    ctx: Context, queue: QueueRow, items: Sequence[ItemState], changes: Changes, note: str | None = None
) -> None:
    """Changes the fields of locked items, and records that in their history."""
    corrections.note_changes(ctx, queue, items, changes)
    if fields := changes.changed():
        history.record_update(ctx, items, fields, note, _change_fields(ctx, queue, items, fields))
    elif note:
        history.record(ctx, items, "noted", note)


def apply_with_ending(ctx: Context, queue: QueueRow, item: ItemState, changes: Changes) -> Difference | None:
    """Like `apply_changes`, but a change of only `result` or `not_before` is returned for the ending's own event."""
    fields = changes.changed()
    if changes.redo or fields.keys() - {"result", "not_before"}:
        apply_changes(ctx, queue, [item], changes)
        return None
    return _change_fields(ctx, queue, [item], fields).get(item.number) if fields else None


def _change_fields(
    ctx: Context, queue: QueueRow, items: Sequence[ItemState], fields: dict[str, Any]
) -> dict[int, Difference]:
    """Writes the fields. Returns old and new values by item number if the call is audited. Checkpoints are not."""
    before = differences.snapshot(ctx, items, fields) if audit.is_on(ctx) else None
    _write_fields(ctx, queue, items, dict(fields))
    if before is None:
        return {}
    changed = differences.of_items(ctx, items, before, differences.snapshot(ctx, items, fields))
    audit.add_items(ctx, items, changed)
    return changed


def _write_fields(ctx: Context, queue: QueueRow, items: Sequence[ItemState], fields: dict[str, Any]) -> None:
    if "payload" in fields and (check := schemas.checker(queue, "payload")):
        check(fields["payload"])
    if "name" in fields:
        name = fields.pop("name")
        for item in items:
            names.rename(ctx, queue, item, name)
    if not fields:
        return
    values = {name: value.at(ctx.db.now()) if isinstance(value, When) else value for name, value in fields.items()}
    if "priority" in values:
        values["priority"] = RANKS[fields["priority"]]
    if "tags" in values:
        values["tags"] = item_rows.list_column(fields["tags"])
    if "remarks" in values:
        values["remarks"] = redaction.hidden(ctx, items, fields["remarks"])
    if "result" in values or "stage" in values:
        four_eyes.note_author(ctx, items)
    if "result" in values:
        values["result"], values["sealed_result"] = redaction.shown_and_sealed(ctx, items, fields["result"])
    assignments = ", ".join(f"{column} = :{column}" for column in values)
    ctx.db.run(f"UPDATE items SET {assignments} WHERE number = ANY(:numbers)", numbers=numbers(items), **values)
    if "not_before" in values:
        # A parked item has no time to clear, so clearing it does not release the item.
        waiting = [item for item in items if item.status in WAITING and not item.blocked]
        status.schedule(ctx, [item.number for item in waiting if fields["not_before"] or not item.is_parked])
    if any(item.status in WAITING for item in items):
        queue_rows.wake_robots(ctx, queue)


def describe(action: str, changes: Changes) -> str:
    """Describes a robot's refused report, for the history of the item that it lost."""
    fields = changes.changed()
    return f"{action} {wire.encode(fields).decode()}" if fields else action


def change_by_hand(
    ctx: Context, queue: QueueRow, items: Sequence[ItemState], changes: Changes, note: str | None, force: bool
) -> None:
    """A person's edit. A robot that holds the item, or may resume it, has the old fields, so it loses its claim."""
    claimed = [item for item in items if item.is_claimed]
    renamed = [item for item in claimed if changes.name not in (UNSET, item.name)]
    to_revoke = claimed if force or changes.redo or changes.payload is not UNSET else renamed
    if renamed:
        names.keep(ctx, renamed)
    apply_changes(ctx, queue, items, changes, note)
    revoke_claims(ctx, queue, to_revoke)


def revoke_claims(ctx: Context, queue: QueueRow, items: Sequence[ItemState]) -> None:
    """Abandons the held items. One that is abandoned already keeps its error, and its robot can no longer resume it."""
    if lapsed := [item for item in items if item.status == Status.ABANDONED]:
        history.record(ctx, lapsed, "claim revoked", "Its robot can no longer resume it or report on it.", forced=True)
        ctx.db.run("UPDATE items SET claim = NULL WHERE number = ANY(:numbers)", numbers=numbers(lapsed))
    if held := [item for item in items if item.status != Status.ABANDONED]:
        reason = "A person changed it after a robot had taken it, so its outcome is unknown."
        consequences.end(ctx, queue, held, consequences.Outcome(status=Status.ABANDONED, error=reason, forced=True))


@handles(Update)
def update(ctx: Context, op: Update) -> ItemData:
    queue, item = catch_up.item(ctx, op.id)
    if not op.force:
        holding.require_right_to_change(ctx, queue, item, op, describe("update", op))
    if op.redo or op.changed().keys() - {"remarks"}:
        require_last(item)  # an edit to an earlier attempt would never reach a robot
    if op.force or not (op.claim or op.by_token):
        change_by_hand(ctx, queue, [item], op, op.note, op.force)
    else:
        apply_changes(ctx, queue, [item], op, op.note)
        logs.store_one(ctx, queue, item, op.log)
    updated = item_rows.read(ctx, item.number)
    if item.has_secret:
        holding.unhide_for_holder(ctx, updated, item.claim if op.by_token else op.claim)
    return updated


@handles(Retry)
def retry(ctx: Context, op: Retry) -> ItemData:
    queue, item = catch_up.item(ctx, op.id)
    if item.status not in RETRYABLE:
        raise WrongStatus(f"{item} is {item.status}. Only a failed or abandoned item can be retried.")
    require_last(item)
    freeing.require_no_open_need(ctx, item, "Retry it once they are.")
    retry_by_hand(ctx, queue, [item], op.note)
    added = item_rows.lock_last_attempts(ctx, [item.origin])
    apply_changes(ctx, queue, added, op)
    if op.done:
        corrections.mark_done(ctx, added[0], op.done)
    open_steps.require_safe_to_retry(ctx, item)
    open_steps.wait_for_checks(ctx, [item])
    return item_rows.read(ctx, added[0].number)


def require_last(item: ItemState) -> None:
    if item.retried_as:
        raise WrongStatus(f"{item} has been retried already, as {item.retried_as}. Use that attempt instead.")


def retry_by_hand(ctx: Context, queue: QueueRow, items: Sequence[ItemState], note: str | None) -> None:
    history.record(ctx, items, "retried", note)
    retries.add(ctx, items, by=ctx.caller.who)
    turns.note_change(ctx, queue, items)
    consequences.reopen_batches(ctx, queue, items)
    queue_rows.wake_robots(ctx, queue)
