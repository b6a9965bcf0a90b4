"""The list of robots, derived from their items. A row for each robot would cost a write for every item."""

from typing import Any

from worktray.engine.core import queue_rows
from worktray.engine.core.context import Context, handles
from worktray.engine.core.phrases import IN_QUEUE, last_attempts
from worktray.engine.core.queue_rows import QueueRow
from worktray.engine.core.versions import LAST_CHANGE
from worktray.engine.items import catch_up
from worktray.engine.machines import machine_rows, robot_runs
from worktray.model.enums import FINISHED
from worktray.model.parsing.times import to_datetime
from worktray.model.reports import Holding, Robot
from worktray.protocol.operations.queues import ListRobots

_A_DAY = 86_400
_SILENT_AFTER = 300
_LAPSED = "status = 'abandoned' AND claim IS NOT NULL"  # only a lapse leaves the claim in place
# Each condition reads one index range, in order of `finished_at`.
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

    lapses: list[tuple[str, float, Holding]] = []
    without_lease: set[str] = set()
    for queue in queue_rows.visible(ctx):
        catch_up.apply(ctx, queue)
        for worker, at, done, succeeded in _activity(ctx, queue, since):
            robot = seen(worker, queue, at)
            robot.items_done += done
            robot.succeeded += succeeded
        # With no lease to renew, a checkpoint is the only sign of life.
        last_sign = f"least(coalesce(lease_until - lease, {LAST_CHANGE}), :now)"
        for held, worker, at, lease in _holdings(ctx, queue, "status = 'in_progress'", f"{last_sign}, lease"):
            seen(worker, queue, at).holding.append(held)
            if lease is None:
                without_lease.add(worker)
        lapsed_at = "least(coalesce(lease_until, finished_at), finished_at)"
        lapses += ((worker, at, held) for held, worker, at in _holdings(ctx, queue, _LAPSED, lapsed_at))
        its_robots = [worker for worker, robot in robots.items() if queue.name in robot.queues]
        for worker, (version, ended_at) in robot_runs.latest(ctx, queue.number, its_robots).items():
            robots[worker].code_version, robots[worker].ended = version, ended_at is not None
    for worker, at, held in lapses:
        if worker in robots and robots[worker].last_seen < to_datetime(at):
            robots[worker].left.append(held)
    machines = _machines_of_robots(ctx) if robots else {}
    for worker, robot in robots.items():
        is_quiet = worker in without_lease and robot.last_seen < to_datetime(now - _SILENT_AFTER)
        if machine := machines.get(worker):
            # After a crash, a new robot has the old one's name, but does not work on its item.
            is_left_over = any(held.started_at < to_datetime(machine.started_at) for held in robot.holding)
            is_quiet = bool(robot.holding) and (not machine.is_up or (is_left_over and worker in without_lease))
        robot.silent = is_quiet or bool(robot.left)
    return [robots[worker] for worker in sorted(robots)]


def _machines_of_robots(ctx: Context) -> dict[str, machine_rows.MachineRow]:
    """The machine of each robot that was last reported as running."""
    machines = machine_rows.read(ctx, "silent_at IS NOT NULL")
    return {robot.name: each for each in machines for queue in each.queues for robot in queue.robots}


def _holdings(ctx: Context, queue: QueueRow, condition: str, columns: str) -> list[tuple[Any, ...]]:
    """Each item that meets the condition, its worker, and the SQL `columns`."""
    rows = ctx.db.rows(
        f"""
        SELECT id, name, started_at, worker, {columns} FROM items
        WHERE {IN_QUEUE} AND {condition} ORDER BY started_at
        """,
        queue=queue.number,
    )
    return [(Holding(item_id, queue.name, name, to_datetime(started)), *rest) for item_id, name, started, *rest in rows]


def _activity(ctx: Context, queue: QueueRow, since: float) -> list[tuple[str, float, int, int]]:
    """Rows of (worker, last seen, attempts ended, successes). A worker may have several."""
    recent = "FROM items WHERE queue_number = :queue AND finished_at >= :since AND worker IS NOT NULL"
    successes = "count(CASE WHEN status = 'success' THEN 1 END)"
    parts = [
        f"SELECT worker, max(finished_at), count(*), {successes} {recent} AND {ended} AND NOT settled GROUP BY worker"
        for ended in REPORTED
    ]
    parts += [
        f"SELECT worker, max(coalesce(lease_until - lease, started_at)), 0, 0 {recent} AND {lost} GROUP BY worker"
        for lost in _ABANDONED
    ]
    parts.append("SELECT worker, seen_at, 0, 0 FROM sightings WHERE queue_number = :queue AND seen_at >= :since")
    return ctx.db.rows(" UNION ALL ".join(parts), queue=queue.number, since=since)
