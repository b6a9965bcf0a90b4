"""Raises the `at_risk` and `unattended` events: once when the condition begins, and once when it ends.

No call marks those moments, so the next call on a subscribed queue checks for them, at most once a minute.
"""

from msgspec import structs

from worktray.engine import gate
from worktray.engine.core.context import Context
from worktray.engine.core.phrases import IN_QUEUE, IS_NEW, QUEUE_ORDER, last_attempts
from worktray.engine.core.queue_rows import ALARM_CHECK_IS_DUE, QueueRow
from worktray.engine.handlers import handler_for
from worktray.engine.notifications import events
from worktray.model.enums import FINISHED
from worktray.model.notifications import EventType
from worktray.model.reports import deadlines_at_risk
from worktray.protocol.operations.queues import GetForecast, GetStats

_CHECK_SECONDS = 60
_UNATTENDED_SECONDS = 15 * 60
_ENDED = [*last_attempts(FINISHED), "retried_as IS NOT NULL"]
_COUNT_UP_TO = 5000  # keeps the check short, because it runs inside a robot's call


def check(ctx: Context, queue: QueueRow) -> None:
    if not (queue.has_subscriber(EventType.AT_RISK) or queue.has_subscriber(EventType.UNATTENDED)):
        return
    is_mine = f"SELECT number FROM queues WHERE number = :queue AND {ALARM_CHECK_IS_DUE} FOR NO KEY UPDATE SKIP LOCKED"
    begin = f"UPDATE queues SET check_at = :now + {_CHECK_SECONDS} WHERE number = ({is_mine})"
    for was_at_risk, was_unattended, idle_at in ctx.db.rows(
        f"{begin} RETURNING at_risk, unattended, idle_at", queue=queue.number
    ):
        at_risk = _deadlines_at_risk(ctx, queue) if queue.has_subscriber(EventType.AT_RISK) else 0
        ready_since = _ready_since(ctx, queue)
        idle_at = queue.now if ready_since is None else min(idle_at, queue.now)
        is_unattended = _had_no_robot(ctx, queue, max(ready_since or 0, idle_at))
        if bool(at_risk) != was_at_risk:
            events.tell(ctx, queue, EventType.AT_RISK, [{"over": not at_risk, "deadlines": at_risk}])
        if is_unattended != was_unattended:
            events.tell(ctx, queue, EventType.UNATTENDED, [{"over": not is_unattended}])
        ctx.db.run(
            "UPDATE queues SET at_risk = :at_risk, unattended = :unattended, idle_at = :idle_at WHERE number = :queue",
            at_risk=bool(at_risk),
            unattended=is_unattended,
            idle_at=idle_at,
            queue=queue.number,
        )


def _deadlines_at_risk(ctx: Context, queue: QueueRow) -> int:
    reports = [kind(queue=queue.name, count_up_to=_COUNT_UP_TO) for kind in (GetStats, GetForecast)]
    return deadlines_at_risk(*(handler_for(report)(ctx, report) for report in reports))


def _ready_since(ctx: Context, queue: QueueRow) -> float | None:
    """When the items at the front of the queue became ready to take. None if no item can be taken."""
    earlier = structs.replace(queue, now=queue.now - _UNATTENDED_SECONDS)
    if gate.reasons(ctx, queue) or any(reason.cause == "closed" for reason in gate.reasons(ctx, earlier)):
        return None
    first = f"SELECT created_at, not_before FROM items WHERE {IN_QUEUE} AND {IS_NEW} ORDER BY {QUEUE_ORDER} LIMIT 100"
    return min((max(added, due or 0) for added, due in ctx.db.rows(first, queue=queue.number)), default=None)


def _had_no_robot(ctx: Context, queue: QueueRow, ready_since: float) -> bool:
    since = queue.now - _UNATTENDED_SECONDS
    signs = [
        f"items WHERE {IN_QUEUE} AND status = 'in_progress'",
        f"sightings WHERE {IN_QUEUE} AND seen_at > :since",
        *(f"items WHERE {IN_QUEUE} AND {ended} AND finished_at > :since AND NOT settled" for ended in _ENDED),
    ]
    return ready_since <= since and not any(
        ctx.db.value(f"SELECT 1 FROM {sign} LIMIT 1", queue=queue.number, since=since) for sign in signs
    )
