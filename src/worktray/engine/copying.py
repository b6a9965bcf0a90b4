"""Backups, copies and moves. Two trays must never hand out the same work."""

from worktray.engine.audit import audit
from worktray.engine.core import queue_rows
from worktray.engine.core.context import Context, PendingEntry, handles
from worktray.engine.workflows import instances
from worktray.model.access import Caller
from worktray.model.errors import TrayMoved, WrongStatus
from worktray.protocol.operations.moving import BeginMove, FinishMove, UndoMove
from worktray.storage import freezing, transfer
from worktray.storage.base import Mode, Storage, Transaction
from worktray.storage.freezing import Move


def copy(source: Storage, target: Storage, caller: Caller, move_id: str | None) -> None:
    """Copies a tray into an empty database.

    A backup or copy has its queues paused. A move's target is frozen instead.
    """

    def finish(reading: Transaction, writing: Transaction) -> None:
        if move_id:
            freezing.freeze(writing, _require_current(reading, move_id)._replace(state="arriving"))
        else:
            move = freezing.current_move(reading)
            _pause_as_copy(Context(writing, caller), made_at=move.at if move else began)

    began = source.run(Mode.READ, lambda db: db.now())
    transfer.copy_all(source, target, finish)
    if not move_id:
        source.run(Mode.WRITE, lambda db: audit.write(Context(db, caller), PendingEntry("backed up")))


def _pause_as_copy(ctx: Context, made_at: float) -> None:
    """Pauses all queues, and cancels pending deliveries, which the original may have sent since.

    A queue that is already marked as a copy keeps its `copied_at`.
    """
    ctx.db.run("UPDATE deliveries SET due_at = NULL")
    instances.give_up_unread(ctx)
    pause = "UPDATE queues SET paused = TRUE, paused_until = NULL, copied_at = :made_at WHERE copied_at IS NULL"
    if ctx.db.run(pause, made_at=made_at):
        audit.write(ctx, PendingEntry("paused", note="All queues, because their work may be done in another tray."))


@handles(BeginMove)
def begin_move(ctx: Context, op: BeginMove) -> None:
    """Replaces any interrupted move, whose copy can then never be activated."""
    ctx.db.lock(transfer.LOCK)
    earlier = freezing.current_move(ctx.db)
    if earlier and earlier.state != "leaving":
        raise TrayMoved(str(earlier))
    freezing.freeze(ctx.db, Move(op.move, "leaving", op.destination, ctx.db.now()))
    audit.values(ctx, None, {"destination": op.destination})
    for queue in queue_rows.visible(ctx):
        queue_rows.wake_robots(ctx, queue)


@handles(FinishMove)
def finish_move(ctx: Context, op: FinishMove) -> None:
    ctx.db.lock(transfer.LOCK)
    move = _require_current(ctx.db, op.move)
    is_new = ctx.db.run("UPDATE moves SET state = 'left' WHERE state = 'leaving'")
    if move.state == "arriving":
        raise TrayMoved(str(move))
    audit.values(ctx, None, {"destination": move.destination} if is_new else None)


def open_new_tray(ctx: Context, move_id: str) -> None:
    """The last step of a move, and the only one on the new tray."""
    ctx.db.lock(transfer.LOCK)
    if (move := freezing.current_move(ctx.db)) and move.id == move_id:
        freezing.unfreeze(ctx.db)
        audit.write(ctx, PendingEntry("moved", after={"destination": move.destination}))


@handles(UndoMove)
def undo_move(ctx: Context, op: UndoMove) -> bool:
    ctx.db.lock(transfer.LOCK)
    move = freezing.current_move(ctx.db)
    if op.move and not (move and (move.id, move.state) == (op.move, "leaving")):
        audit.skip(ctx)
        return False
    if move is None:
        raise WrongStatus("This tray was not moved, so there is nothing to undo. Connect to the old tray.")
    freezing.unfreeze(ctx.db)
    audit.values(ctx, {"destination": move.destination}, None)
    if move.state != "leaving":
        _pause_as_copy(ctx, made_at=move.at)
    return move.state != "leaving"


def _require_current(db: Transaction, move_id: str) -> Move:
    move = freezing.current_move(db)
    if move is None or move.id != move_id:
        raise WrongStatus(
            "The new database holds a move that was undone or replaced since, or that came from another tray. "
            "Move into an empty database."
        )
    return move
