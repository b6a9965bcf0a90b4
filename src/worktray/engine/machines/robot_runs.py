"""When each robot ran, and with which code. An attempt's code version is looked up here, so a take writes nothing more.

A robot that starts again with the same name and code goes on in its old row. So rows grow with deployments.
"""

from worktray.engine.core import phrases, queue_rows
from worktray.engine.core.context import Context, handles
from worktray.engine.core.phrases import IN_QUEUE, NUMBER, USE_LISTING_INDEX
from worktray.protocol.operations.machines import EndRobot, StartRobot

_KEPT_SECONDS = 7 * 86_400
_ITS_RUNS = f"{IN_QUEUE} AND worker = :worker"
_ITS_LATEST = f"{_ITS_RUNS} AND started_at = (SELECT max(started_at) FROM robot_runs WHERE {_ITS_RUNS})"


@handles(StartRobot)
def start_robot(ctx: Context, op: StartRobot) -> None:
    queue = queue_rows.get(ctx, op.queue, "FOR KEY SHARE")
    run = {"queue": queue.number, "worker": ctx.caller.worker, "version": op.code_version}
    if ctx.db.run(f"UPDATE robot_runs SET ended_at = NULL WHERE {_ITS_LATEST} AND code_version = :version", **run):
        return
    since = None
    if op.item:
        is_the_item, item = phrases.naming(op.item)
        since = ctx.db.value(f"SELECT started_at FROM items WHERE {is_the_item} AND {_ITS_RUNS}", item=item, **run)
    _end(ctx, queue.number, ctx.caller.worker)
    ctx.db.run(
        """
        INSERT INTO robot_runs (queue_number, worker, started_at, code_version)
        VALUES (:queue, :worker, :since, :version)
        ON CONFLICT (queue_number, worker, started_at) DO UPDATE SET code_version = :version, ended_at = NULL
        """,
        since=since or queue.now,
        **run,
    )
    _forget_old_runs(ctx, queue.number, queue.now)


@handles(EndRobot)
def end_robot(ctx: Context, op: EndRobot) -> None:
    _end(ctx, queue_rows.get(ctx, op.queue).number, op.worker)


def _end(ctx: Context, queue: int, worker: str) -> None:
    ctx.db.run(
        f"UPDATE robot_runs SET ended_at = :now WHERE {_ITS_RUNS} AND ended_at IS NULL", queue=queue, worker=worker
    )


def _forget_old_runs(ctx: Context, queue: int, now: float) -> None:
    """Deletes the runs that ended before the queue's oldest item was added."""
    first = f"SELECT created_at FROM items WHERE {IN_QUEUE} AND {USE_LISTING_INDEX} ORDER BY {NUMBER} LIMIT 1"
    before = min(ctx.db.value(first, queue=queue) or now, now - _KEPT_SECONDS)
    ctx.db.run(f"DELETE FROM robot_runs WHERE {IN_QUEUE} AND ended_at < :before", queue=queue, before=before)


def latest(ctx: Context, queue: int, workers: list[str]) -> dict[str, tuple[str, float | None]]:
    """The code version of each of these robots that has one, and when it ended."""
    if not workers:
        return {}
    rows = ctx.db.rows(
        f"""
        SELECT worker, code_version, ended_at FROM robot_runs WHERE {IN_QUEUE} AND worker = ANY(:workers)
        ORDER BY started_at
        """,
        queue=queue,
        workers=workers,
    )
    return {worker: (version, ended_at) for worker, version, ended_at in rows}
