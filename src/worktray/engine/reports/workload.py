"""Which queues have work for robots. `worktray up` asks every second, so an idle tray costs one statement."""

from worktray.engine import gate
from worktray.engine.core import queue_rows
from worktray.engine.core.context import Context, handles
from worktray.engine.core.matching import Match
from worktray.engine.core.phrases import IS_NEW, IS_PARKED
from worktray.engine.core.queue_rows import QueueRow
from worktray.engine.items import catch_up, reading
from worktray.model.enums import Status
from worktray.protocol.operations.applying import GetWorkload, Workload


@handles(GetWorkload)
def get_workload(ctx: Context, op: GetWorkload) -> list[Workload]:
    is_takeable = IS_PARKED if op.parked else IS_NEW
    has_any = f"EXISTS (SELECT 1 FROM items WHERE queue_number = queues.number AND {is_takeable})"
    queues = queue_rows.visible(ctx, f"({has_any} OR {queue_rows.IS_BEHIND})")
    queues = [catch_up.apply(ctx, queue) for queue in queues]  # all of them, so that any `up` makes schedules run
    asked = [queue for queue in queues if op.queues is None or queue.name in op.queues]
    return [found for queue in asked if (found := _workload(ctx, queue, op))]


def _workload(ctx: Context, queue: QueueRow, op: GetWorkload) -> Workload | None:
    match, status = Match(ctx.db, op), Status.POSTPONED if op.parked else Status.NEW
    if (op.status is not None and status not in op.status) or not (room := gate.room(ctx, queue, op.count_up_to)):
        return None
    takeable = match.in_queue(queue.number, status) + (f" AND {IS_PARKED}" if op.parked else "")
    if not (ready := reading.count_where(ctx, takeable, op.count_up_to, **match.parameters)):
        return None
    held = match.in_queue(queue.number, Status.IN_PROGRESS)
    return Workload(queue.name, min(ready, room), reading.count_where(ctx, held, op.count_up_to, **match.parameters))
