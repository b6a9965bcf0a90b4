"""Removing evidence: with its item, or after the queue's `keep_evidence_for`."""

from worktray.engine.core import item_rows, paging
from worktray.engine.core.context import Context
from worktray.engine.core.item_rows import IS_SETTLED
from worktray.engine.core.phrases import ATTEMPTS, ORIGIN, unindexed
from worktray.engine.core.queue_rows import QueueRow

FILE_BYTES = "(SELECT coalesce(sum(size), 0) FROM evidence_files WHERE item = {})"
"""SQL for the size of an attempt's files. Format it with the attempt's number."""

_ATTEMPTS_IN_A_STEP = 500
_CHECK_AGAIN_SECONDS = 86_400
_MAY_NEED_A_PERSON = f"""
    retried_as IS NULL AND status <> 'success' AND status <> 'new' AND NOT {IS_SETTLED}
    AND (status <> 'postponed' OR asking OR wake_at IS NULL)
"""


def erase(ctx: Context, numbers: list[int]) -> None:
    for table in ("evidence", "evidence_files"):
        ctx.db.run(f"DELETE FROM {table} WHERE item = ANY(:numbers)", numbers=numbers)


def remove_expired(ctx: Context, queue: QueueRow) -> float:
    """Removes one step's worth. Returns when more is due."""
    keep, now = queue.settings.keep_evidence_for, ctx.db.now()
    oldest = ctx.db.rows(
        f"""
        SELECT item, {FILE_BYTES.format("evidence.item")} FROM evidence
        WHERE queue_number = :queue AND kept_from <= :cutoff
        ORDER BY kept_from LIMIT {_ATTEMPTS_IN_A_STEP} FOR UPDATE SKIP LOCKED
        """,
        queue=queue.number,
        cutoff=now - keep,
    )
    if oldest:
        due = paging.within_budget(oldest)
        needed = _still_needed(ctx, due)
        erase(ctx, list(set(due) - set(needed)))
        # Those that stay move behind the others, so that each step finds new ones.
        later = now - keep + min(keep, _CHECK_AGAIN_SECONDS)
        ctx.db.run("UPDATE evidence SET kept_from = :later WHERE item = ANY(:needed)", later=later, needed=needed)
    first: float | None = ctx.db.value(
        "SELECT kept_from FROM evidence WHERE queue_number = :queue ORDER BY kept_from LIMIT 1", queue=queue.number
    )
    return (now if first is None else first) + keep


def _still_needed(ctx: Context, numbers: list[int]) -> list[int]:
    attempts = item_rows.states(ctx, "number = ANY(:numbers)", numbers=numbers)
    of_open_items = f"SELECT {ORIGIN} FROM items WHERE {ATTEMPTS} AND {unindexed(_MAY_NEED_A_PERSON)}"
    origins = set(ctx.db.column(of_open_items, origins=[attempt.origin for attempt in attempts]))
    return [attempt.number for attempt in attempts if attempt.origin in origins]
