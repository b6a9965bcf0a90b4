"""A queue's counts and times."""

from worktray.engine.core.context import Context, handles
from worktray.engine.core.phrases import DUE, IN_QUEUE, NEVER, ORIGIN, QUEUE_ORDER, last_attempts
from worktray.engine.core.queue_rows import QueueRow
from worktray.engine.items import catch_up, reading
from worktray.model.enums import FINISHED, RANKS
from worktray.model.reports import Stats
from worktray.protocol.operations.queues import GetStats

_LATEST = 1000


@handles(GetStats)
def get_stats(ctx: Context, op: GetStats) -> Stats:
    queue, up_to = catch_up.queue(ctx, op.queue), op.count_up_to
    return Stats(
        queue=queue.name,
        counts=reading.count_by_status(ctx, queue, up_to),
        retries=reading.count_where(ctx, f"{IN_QUEUE} AND retried_as IS NOT NULL", up_to, queue=queue.number),
        oldest_waiting_age=_oldest_waiting_age(ctx, queue, up_to),
        overdue=_overdue(ctx, queue, up_to),
        mean_handling_time=_mean_handling_time(ctx, queue),
    )


def _oldest_waiting_age(ctx: Context, queue: QueueRow, up_to: int | None) -> float | None:
    # Items with no deadline are indexed in order of age, so only the first of each priority has to be read.
    ranges = [(f"{DUE} >= {NEVER}", "LIMIT 1"), (f"{DUE} < {NEVER}", f"LIMIT {up_to}" if up_to else "")]
    places = " UNION ALL ".join(
        f"""
        SELECT min(place) AS place FROM (
            SELECT {ORIGIN} AS place FROM items WHERE {IN_QUEUE} AND status = 'new' AND priority = {rank} AND {due}
            {limit and f"ORDER BY {QUEUE_ORDER} {limit}"}
        ) AS part
        """
        for rank in RANKS.values()
        for due, limit in ranges
    )
    age: float | None = ctx.db.value(
        f"SELECT :now - created_at FROM items WHERE number = (SELECT min(place) FROM ({places}) AS places)",
        queue=queue.number,
    )
    return age


def _overdue(ctx: Context, queue: QueueRow, up_to: int | None) -> int:
    groups = [f"status = 'new' AND priority = {rank}" for rank in RANKS.values()]
    groups += ["status = 'in_progress'", "status = 'postponed' AND retried_as IS NULL"]
    limit = f"LIMIT {up_to}" if up_to else ""
    counts = " + ".join(
        f"""
        (SELECT count(*) FROM (SELECT {DUE} AS due FROM items WHERE {IN_QUEUE} AND {group}
            {f"AND {DUE} < :moment" if "'new'" in group else ""} {limit}) AS part WHERE due < :moment)
        """
        for group in groups
    )
    total: int = ctx.db.value(f"SELECT {counts}", queue=queue.number, moment=ctx.db.now())
    return min(total, up_to or total)


def _mean_handling_time(ctx: Context, queue: QueueRow) -> float | None:
    latest = " UNION ALL ".join(
        f"""
        SELECT * FROM (
            SELECT finished_at - started_at AS took, settled FROM items WHERE {IN_QUEUE} AND {group}
            ORDER BY finished_at DESC LIMIT {_LATEST}
        ) AS latest WHERE NOT settled
        """
        for group in last_attempts(FINISHED)
    )
    mean: float | None = ctx.db.value(f"SELECT avg(took) FROM ({latest}) AS attempts", queue=queue.number)
    return mean
