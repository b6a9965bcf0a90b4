"""The robots, as their items show them. Keeping a row for each would cost every item a write."""

from worktray.engine.context import Context, handles
from worktray.engine.items import catch_up
from worktray.engine.sql import queue_rows
from worktray.engine.sql.phrases import last_attempts
from worktray.engine.sql.queue_rows import QueueRow
from worktray.model.enums import FINISHED
from worktray.model.operations.queues import ListRobots
from worktray.model.parsing.times import to_datetime
from worktray.model.reports import Holding, Robot

_A_DAY = 86_400
# Each of these conditions is one stretch of an index, in the order of `finished_at`.
REPORTED = [*last_attempts(FINISHED), "retried_as IS NOT NULL AND status <> 'abandoned'"]
_ABANDONED = [f"status = 'abandoned' AND retried_as {test}" for test in ("IS NULL", "IS NOT NULL")]


def note_waiting(ctx: Context, queue: QueueRow) -> None:
    ctx.db.run(
        """
        INSERT INTO sightings VALUES (:queue, :worker, :now)
        ON CONFLICT (queue_number, worker) DO UPDATE SET seen_at = excluded.seen_at
        """,
        queue=queue.number,
        worker=ctx.caller.worker,
    )
    ctx.db.run(
        "DELETE FROM sightings WHERE queue_number = :queue AND seen_at < :now - :kept",
        queue=queue.number,
        kept=7 * _A_DAY,
    )


@handles(ListRobots)
def list_robots(ctx: Context, op: ListRobots) -> list[Robot]:
    now = ctx.db.now()
    since = op.since.at(now) if op.since else now - _A_DAY
    robots: dict[str, Robot] = {}

    def seen(worker: str, queue: QueueRow, at: float) -> Robot:
        robot = robots.setdefault(worker, Robot(worker, to_datetime(at), [], 0, []))
        robot.last_seen = max(robot.last_seen, to_datetime(at))
        if queue.name not in robot.queues:
            robot.queues.append(queue.name)
        return robot

    for queue in queue_rows.visible(ctx):
        catch_up.apply(ctx, queue)
        for worker, at, done in _activity(ctx, queue, since):
            seen(worker, queue, at).items_done += done
        for worker, item_id, name, started_at, renewed_at in ctx.db.rows(
            """
            SELECT worker, id, name, started_at, least(coalesce(lease_until - lease, started_at), :now) FROM items
            WHERE queue_number = :queue AND status = 'in_progress' ORDER BY started_at
            """,
            queue=queue.number,
        ):
            seen(worker, queue, renewed_at).holding.append(Holding(item_id, queue.name, name, to_datetime(started_at)))
    return [robots[worker] for worker in sorted(robots)]


def _activity(ctx: Context, queue: QueueRow, since: float) -> list[tuple[str, float, int]]:
    """Each worker, when it was seen, and how many items it ended then."""
    recent = "FROM items WHERE queue_number = :queue AND finished_at >= :since AND worker IS NOT NULL"
    parts = [
        f"SELECT worker, max(finished_at), count(*) {recent} AND {ended} AND NOT settled GROUP BY worker"
        for ended in REPORTED
    ]
    parts += [
        f"SELECT worker, max(coalesce(lease_until - lease, started_at)), 0 {recent} AND {lost} GROUP BY worker"
        for lost in _ABANDONED
    ]
    parts.append("SELECT worker, seen_at, 0 FROM sightings WHERE queue_number = :queue AND seen_at >= :since")
    return ctx.db.rows(" UNION ALL ".join(parts), queue=queue.number, since=since)
