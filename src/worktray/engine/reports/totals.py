"""The totals in reports. They are counted from the items, and stored in `removed_totals` when items are deleted."""

from collections.abc import Sequence

from worktray.engine.core import phrases
from worktray.engine.core.context import Context
from worktray.engine.core.queue_rows import QueueRow
from worktray.model.enums import ENDED

QUARTER_HOUR = 900
"""The span of a stored total. Midnight in every time zone falls on a quarter of an hour."""

_HANDLING_TIME = "CASE WHEN NOT settled AND status <> 'abandoned' THEN finished_at - started_at END"
OF_ITEMS = f"""
    count(*), count(CASE WHEN finished_at > deadline THEN 1 END), count({_HANDLING_TIME}),
    coalesce(sum({_HANDLING_TIME}), 0)
"""
COLUMNS = ("items", "late", "timed", "handling_time")
"""The columns of `removed_totals` that hold the same figures."""


def keep(ctx: Context, numbers: Sequence[int]) -> None:
    """Adds these attempts to the stored totals. Call it before they are deleted."""
    ctx.db.run(
        f"""
        INSERT INTO removed_totals
        SELECT queue_number, floor(finished_at / {QUARTER_HOUR}) * {QUARTER_HOUR}, status, {OF_ITEMS} FROM items
        WHERE number = ANY(:numbers) AND {phrases.unindexed(" OR ".join(phrases.last_attempts(ENDED)))}
        GROUP BY 1, 2, 3 ORDER BY 1, 2, 3
        ON CONFLICT (queue_number, quarter, status)
        DO UPDATE SET {", ".join(f"{name} = removed_totals.{name} + excluded.{name}" for name in COLUMNS)}
        """,
        numbers=numbers,
    )


def keep_queue(ctx: Context, queue: QueueRow) -> None:
    """Keeps a deleted queue's name for reports. Call it after its items are deleted."""
    if ctx.db.value("SELECT 1 FROM removed_totals WHERE queue_number = :queue LIMIT 1", queue=queue.number):
        ctx.db.run(
            "INSERT INTO deleted_queues VALUES (:queue, :name, :minutes_saved)",
            queue=queue.number,
            name=queue.name,
            minutes_saved=queue.settings.minutes_saved,
        )
