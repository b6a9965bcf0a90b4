"""Statistics for all small queues in one statement. With thousands of queues, a call for each would take seconds."""

from msgspec import Struct

from worktray.engine.core import queue_rows
from worktray.engine.core.context import Context
from worktray.engine.core.phrases import USE_LISTING_INDEX
from worktray.engine.core.queue_rows import QueueRow
from worktray.model.enums import FINISHED, Status
from worktray.model.reports import Stats

MOST_ATTEMPTS = 200
"""Above this, counting by index is faster than reading the queue's rows."""

_NO_ITEMS = dict.fromkeys(Status, 0)
_STATUSES = {status.value: status for status in Status}
_CAN_BE_OVERDUE = {Status.NEW, Status.IN_PROGRESS, Status.POSTPONED}
_IS_SMALL = f"""(
    SELECT 1 FROM items WHERE queue_number = queues.number AND {USE_LISTING_INDEX} LIMIT 1 OFFSET {MOST_ATTEMPTS}
) IS NULL"""
_GROUPS = f"""
    SELECT queue_number, status, retried_as IS NOT NULL, count(*),
        count(*) FILTER (WHERE finished_at >= :moment - 60), count(*) FILTER (WHERE deadline < :moment),
        min(coalesce((SELECT created_at FROM items AS first WHERE first.number = items.origin), created_at))
            FILTER (WHERE status = 'new'),
        sum(finished_at - started_at) FILTER (WHERE NOT settled),
        count(finished_at - started_at) FILTER (WHERE NOT settled)
    FROM items WHERE queue_number = ANY(:queues) AND {USE_LISTING_INDEX} GROUP BY 1, 2, 3
"""


class Figures(Struct, gc=False):
    stats: Stats
    ended_last_minute: dict[Status, int]


def read(ctx: Context) -> list[tuple[QueueRow, Figures | None]]:
    """Every queue that the caller may see. The figures are None for one that is large or has to catch up first."""
    queues, now = queue_rows.visible(ctx), ctx.db.now()
    small = set(ctx.db.column(f"SELECT number FROM queues WHERE {_IS_SMALL}"))
    found = {
        queue.number: Figures(Stats(queue.name, _NO_ITEMS.copy(), 0, None, 0, None), _NO_ITEMS.copy())
        for queue in queues
        if queue.number in small and not queue.is_behind
    }
    handled: dict[int, tuple[float, int]] = {}
    for number, name, is_retried, count, recent, overdue, oldest, seconds, timed in ctx.db.rows(
        _GROUPS, queues=list(found), moment=now
    ):
        status, stats = _STATUSES[name], found[number].stats
        found[number].ended_last_minute[status] += recent
        if is_retried:
            stats.retries += count
            continue
        stats.counts[status] = count
        stats.overdue += overdue if status in _CAN_BE_OVERDUE else 0
        if status is Status.NEW:
            stats.oldest_waiting_age = now - oldest
        elif status in FINISHED and timed:
            seconds_so_far, timed_so_far = handled.get(number, (0, 0))
            handled[number] = (seconds_so_far + seconds, timed_so_far + timed)
    for number, (seconds, timed) in handled.items():
        found[number].stats.mean_handling_time = seconds / timed
    return [(queue, found.get(queue.number)) for queue in queues]
