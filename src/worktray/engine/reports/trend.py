"""A queue's outcomes and handling times by period, for charts."""

import math
from statistics import median

from worktray.engine.core.context import Context, handles
from worktray.engine.core.phrases import IN_QUEUE, last_attempts
from worktray.engine.core.queue_rows import QueueRow
from worktray.engine.items import catch_up, reading
from worktray.model.enums import ENDED, Status
from worktray.model.errors import InvalidInput
from worktray.model.limits import DURATION_SECONDS
from worktray.model.parsing.times import to_datetime
from worktray.protocol.operations.insights import GetTrend, Period

# Each has an index by time, which can be counted without reading a row.
_ENDINGS = [*last_attempts(ENDED), "retried_as IS NOT NULL"]
_TIMED = 100


@handles(GetTrend)
def get_trend(ctx: Context, op: GetTrend) -> list[Period]:
    if op.step < 1 or op.step * op.periods > DURATION_SECONDS:
        raise InvalidInput("step: it must be a second or more, and all periods together at most 100 years.")
    queue, now = catch_up.queue(ctx, op.queue), ctx.db.now()
    start = now - (now + op.utc_offset) % op.step - (op.periods - 1) * op.step
    if op.count_up_to and any(
        reading.count_where(
            ctx, f"{IN_QUEUE} AND {ending} AND finished_at >= :start", op.count_up_to, queue=queue.number, start=start
        )
        == op.count_up_to
        for ending in _ENDINGS
    ):
        return []
    within = "finished_at >= :start + n * :step AND finished_at < :start + (n + 1) * :step"
    counts = ", ".join(f"(SELECT count(*) FROM items WHERE {IN_QUEUE} AND {each} AND {within})" for each in _ENDINGS)
    rows = ctx.db.rows(
        f"""
        WITH RECURSIVE periods (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM periods WHERE n + 1 < {op.periods})
        SELECT n, {counts} FROM periods ORDER BY n
        """,
        queue=queue.number,
        start=start,
        step=float(op.step),
    )
    periods = []
    for n, *by_outcome, retried in rows:
        begins = start + n * op.step
        periods.append(
            period := Period(to_datetime(begins), dict(zip(sorted(ENDED), by_outcome, strict=True)), retried)
        )
        if op.handling_times and period.counts[Status.SUCCESS] and (times := _times(ctx, queue, begins, op.step)):
            period.median_handling_time = median(times)
            period.slow_handling_time = times[math.ceil(0.9 * len(times)) - 1]
    return periods


def _times(ctx: Context, queue: QueueRow, start: float, step: float) -> list[float]:
    """The sorted handling times of the period's latest successes. Settled items are left out: a person ended those."""
    times = ctx.db.column(
        f"""
        SELECT CASE WHEN NOT settled THEN finished_at - started_at END FROM items
        WHERE {IN_QUEUE} AND status = 'success' AND retried_as IS NULL AND finished_at >= :start AND finished_at < :end
        ORDER BY finished_at DESC LIMIT {_TIMED}
        """,
        queue=queue.number,
        start=start,
        end=start + step,
    )
    return sorted(time for time in times if time is not None)
