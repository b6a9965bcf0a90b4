"""Deleting items with all their attempts, history and files."""

from collections.abc import Sequence

from worktray.engine.core import item_rows
from worktray.engine.core.context import Context
from worktray.engine.core.item_rows import ItemState
from worktray.engine.core.phrases import ATTEMPTS, NEVER, any_row
from worktray.engine.dependencies import freeing
from worktray.engine.evidence import expiry
from worktray.engine.items import names
from worktray.engine.questions.progress_rows import has_question
from worktray.engine.reports import totals

_RESEND_WINDOW_SECONDS = 900


def remove(ctx: Context, items: Sequence[ItemState], keep_names: bool = False) -> None:
    """The name of an item whose work may have been done stays taken. With `keep_names`, every name does."""
    origins = [item.origin for item in items]
    attempts = item_rows.attempts(ctx, origins) if any(item.attempt > 1 or item.retried_as for item in items) else items
    if kept := set(origins) if keep_names else names.may_be_done(ctx, attempts):
        names.keep(ctx, [attempt for attempt in attempts if attempt.origin in kept])
    if freed := [attempt for attempt in attempts if attempt.origin not in kept]:
        names.record_rows(ctx, freed, keeps_name=False)
        is_kept = any_row("kept_rows WHERE kept_rows.origin = row_aliases.origin AND keeps_name")
        ctx.db.run(f"DELETE FROM row_aliases WHERE origin = ANY(:origins) AND NOT {is_kept}", origins=origins)
    erase(ctx, attempts)


def keep_ids_that_asked(ctx: Context, items: Sequence[ItemState]) -> None:
    """Keeps these items' ids taken for good, so that a decision on an old request cannot reach a new item."""
    if origins := item_rows.origins_with_progress(items):
        ctx.db.run(
            f"""
            INSERT INTO spent_ids SELECT id, {NEVER} FROM items WHERE {ATTEMPTS} AND {has_question()}
            ON CONFLICT DO NOTHING
            """,
            origins=origins,
        )


def erase(ctx: Context, attempts: Sequence[ItemState]) -> None:
    """Deletes the rows and all that belongs to them, and keeps no name."""
    origins = [attempt.origin for attempt in attempts]
    numbers, recently = item_rows.numbers(attempts), ctx.db.now() - _RESEND_WINDOW_SECONDS
    ctx.db.run("DELETE FROM spent_ids WHERE added_at < :recently", recently=recently)
    ctx.db.run(
        """
        INSERT INTO spent_ids SELECT id, created_at FROM items WHERE number = ANY(:numbers) AND created_at >= :recently
        ON CONFLICT DO NOTHING
        """,
        numbers=numbers,
        recently=recently,
    )
    totals.keep(ctx, numbers)
    ctx.db.run("DELETE FROM items WHERE number = ANY(:numbers)", numbers=numbers)
    expiry.erase(ctx, numbers)
    for table, column in (("events", "origin"), ("files", "origin"), ("authors", "origin"), ("needs", "dependant")):
        ctx.db.run(f"DELETE FROM {table} WHERE {column} = ANY(:origins)", origins=origins)
    if any(attempt.has_progress for attempt in attempts):
        for table in ("questions", "steps"):
            ctx.db.run(f"DELETE FROM {table} WHERE origin = ANY(:origins)", origins=origins)
    if any(attempt.awaited for attempt in attempts):
        ctx.db.wake(freeing.OUTCOMES)
