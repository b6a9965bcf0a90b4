"""A retry is a new attempt in its own row. It keeps the first attempt's place in the queue."""

from collections.abc import Sequence
from itertools import groupby

from worktray.engine.core import history, item_rows
from worktray.engine.core.context import Context
from worktray.engine.core.item_rows import ItemState, numbers
from worktray.engine.core.phrases import ORIGIN
from worktray.engine.core.queue_rows import QueueRow
from worktray.engine.imports import known_rows
from worktray.engine.items import names
from worktray.engine.steps import step_rows
from worktray.model.enums import WAITING, Status
from worktray.model.ids import new_id

_ALSO_CARRIED = "queue_number, added_by, priority, tags, deadline, parent, secret, awaited, has_progress, has_turn"
_CARRIED = ", ".join([*item_rows.PLAIN_FIELDS, _ALSO_CARRIED])


def add(ctx: Context, items: Sequence[ItemState], delay: float = 0, by: str | None = None) -> None:
    # Each new id ends in the previous attempt's number, so one statement can generate them all.
    ctx.db.run(
        """
        UPDATE items SET retried_as = :stem || substr(CAST(1000000000000 + number AS TEXT), 2)
        WHERE number = ANY(:numbers)
        """,
        stem=new_id()[:-12],
        numbers=numbers(items),
    )
    due = ":now + CAST(:delay AS DOUBLE PRECISION)"
    if by is None:  # an automatic retry also respects a not_before that the robot set
        due = f"CASE WHEN not_before > coalesce({due}, :now) THEN not_before ELSE {due} END"
    ctx.db.run(
        f"""
        INSERT INTO items (
            id, retry_of, origin, attempt, status, not_before, wake_at, created_at, created_by, {_CARRIED}
        )
        SELECT retried_as, id, {ORIGIN}, attempt + 1, CASE WHEN {due} IS NULL THEN 'new' ELSE 'postponed' END,
            {due}, {due}, :now, :by, {_CARRIED}
        FROM items WHERE number = ANY(:numbers) ORDER BY number
        """,
        delay=delay or None,
        by=by,
        numbers=numbers(items),
    )


def add_automatic(ctx: Context, queue: QueueRow, items: Sequence[ItemState], status: Status, lapsed: bool) -> None:
    settings = queue.settings
    if status not in settings.retry_on:
        return

    def delay(item: ItemState) -> float:
        # After a lapse the robot may only have lost its connection, so give it one more lease period to report.
        return max(settings.delay_after(item.attempt), (item.lease or 0) if lapsed else 0)

    due = sorted((item for item in items if item.attempt <= settings.max_retries), key=delay)
    for seconds, alike in groupby(due, delay):
        add(ctx, list(alike), seconds)


def has_corrected_retry(ctx: Context, item: ItemState) -> bool:
    """Whether its retry has another name or payload, or is to run steps again."""
    if item.retried_as is None:
        return False
    has_redo = "SELECT 1 FROM events WHERE origin = :origin AND attempt = :attempt AND action = :action LIMIT 1"
    if ctx.db.value(has_redo, origin=item.origin, attempt=item.attempt + 1, action=history.REDO):
        return True
    content = "SELECT name, payload FROM items WHERE id = ANY(:ids)"
    return len(set(ctx.db.rows(content, ids=[item.id, item.retried_as]))) > 1


def withdraw(ctx: Context, item: ItemState, also_by_hand: bool = True, is_settled_as_done: bool = False) -> bool:
    """Deletes the item's retry, if any. Returns False if the retry has already been taken or dealt with.

    A new name that the retry had stays taken if the work may be done.
    """
    if item.retried_as is None:
        return True
    (retry,) = item_rows.lock(ctx, "id = :id", id=item.retried_as)
    if retry.status not in WAITING or history.was_ever_taken(ctx, retry):
        return False
    if not also_by_hand and (retry.created_by or history.has_events(ctx, retry)):
        return False
    if was_corrected := has_corrected_retry(ctx, item):
        known_rows.undo_correction(ctx, item, retry)
    if retry.has_progress:
        item_rows.mark_progress(ctx, item)
        step_rows.reopen(ctx, [item])
    if retry.name != item.name and (is_settled_as_done or names.may_be_done(ctx, [item])):
        names.keep(ctx, [retry])
        ctx.withdrawn_names += ((item.origin, retry.name),)
    ctx.db.run("DELETE FROM items WHERE number = :number", number=retry.number)
    _drop_history(ctx, retry)
    # Whoever began to wait for the retry now waits for this attempt.
    item.retried_as, item.awaited = None, bool(item.awaited or retry.awaited)
    item.has_turn = None if retry.has_turn is None else bool(retry.has_turn)
    ctx.db.run(
        "UPDATE items SET retried_as = NULL, awaited = :awaited, has_turn = :has_turn WHERE number = :number",
        awaited=item.awaited,
        has_turn=item.has_turn,
        number=item.number,
    )
    history.record(ctx, [item], "retry withdrawn", "Its correction was dropped." if was_corrected else None)
    return True


def _drop_history(ctx: Context, retry: ItemState) -> None:
    """Changes to files, steps and answers outlast a withdrawn retry, so the record of who made them does too."""
    its_events, attempt = "origin = :origin AND attempt = :attempt", {"origin": retry.origin, "attempt": retry.attempt}
    about_its_row = ["updated", "released", "retried", *(status.value for status in Status)]
    ctx.db.run(f"DELETE FROM events WHERE {its_events} AND action = ANY(:actions)", actions=about_its_row, **attempt)
    ctx.db.run(f"UPDATE events SET attempt = attempt - 1 WHERE {its_events}", **attempt)
