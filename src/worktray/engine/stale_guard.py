"""Optimistic locking: a change acts only on what its sender saw. Rows are locked before they are compared."""

from typing import Any

from msgspec import structs

from worktray.engine.core import history, item_rows, queue_rows
from worktray.engine.core.context import Context
from worktray.engine.core.phrases import IN_QUEUE, NUMBER, USE_LISTING_INDEX
from worktray.engine.core.versions import VERSION
from worktray.engine.items import catch_up
from worktray.engine.schedules import schedule_rows, schedules
from worktray.model.errors import WrongStatus
from worktray.protocol.operations.queues import OnMatches
from worktray.protocol.seen import Seen, Stale

_NOTHING_DONE = "since this page was opened, so nothing was done."


def apply(ctx: Context, operation: Any, seen: Seen) -> Any:
    """Returns the operation to run. A bulk one is narrowed to the unchanged items. Any other is refused if stale."""
    if seen.settings or seen.pause or seen.newest_item is not None:
        _require_same_queue(ctx, operation.queue, seen)
    if seen.schedule:
        _require_same_schedule(ctx, operation.queue, operation.schedule, seen)
    if seen.items is None:
        return operation
    if isinstance(operation, OnMatches):
        return structs.replace(operation, id=_lock_unchanged(ctx, operation.queue, seen.items))
    _require_same_item(ctx, operation.id, seen.items)
    return operation


def _require_same_queue(ctx: Context, name: str, seen: Seen) -> None:
    # FOR UPDATE also waits for adds that are in progress.
    queue = queue_rows.get(ctx, name, "FOR NO KEY UPDATE" if seen.newest_item is None else "FOR UPDATE").public()
    if seen.settings not in (None, Seen.settings_of(queue).settings):
        raise Stale(f"Somebody has changed the settings {_NOTHING_DONE} Check them, and save again.")
    if seen.pause not in (None, Seen.pause_of(queue).pause):
        raise Stale(f"The queue has been stopped or resumed {_NOTHING_DONE} This is its current state.")
    newer = f"SELECT 1 FROM items WHERE {IN_QUEUE} AND {USE_LISTING_INDEX} AND {NUMBER} > :newest LIMIT 1"
    if seen.newest_item is not None and ctx.db.value(newer, queue=queue.number, newest=seen.newest_item):
        raise Stale(f"Items have been added {_NOTHING_DONE}")


def _require_same_schedule(ctx: Context, queue_name: str, name: str, seen: Seen) -> None:
    queue = queue_rows.get(ctx, queue_name, "FOR NO KEY UPDATE")
    found = [schedules.public(queue, row) for row in schedule_rows.read(ctx, queue, "name = :name", name=name)]
    if seen.schedule == Seen.schedule_of(None).schedule and found:
        raise WrongStatus("there is one of this name already.", field="schedule")
    if seen.schedule != Seen.schedule_of(found[0] if found else None).schedule:
        raise Stale(f"Somebody has changed the schedule {_NOTHING_DONE} Check it, and try again.")


def _require_same_item(ctx: Context, item_id: str, versions: dict[str, list[int]]) -> None:
    _, item = catch_up.item(ctx, item_id)
    version = ctx.db.value(f"SELECT {VERSION} FROM items WHERE number = :number", number=item.number)
    if item.number not in versions.get(version, ()):
        last = history.read(ctx, item.origin)[-1]
        change = last.action.replace("_", " ") + (f" by {last.who}" if last.who else "")
        raise Stale(f"{item} has changed {_NOTHING_DONE} The last change: {change}.")


def _lock_unchanged(ctx: Context, queue: str, versions: dict[str, list[int]]) -> list[str]:
    catch_up.queue(ctx, queue)
    seen_as = {number: version for version, numbers in versions.items() for number in numbers}
    unchanged: list[str] = []
    for step in item_rows.in_steps(sorted(seen_as)):
        # Two statements: one that waited for a lock would count events from its snapshot before the wait.
        ctx.db.run(f"SELECT 1 FROM items WHERE number = ANY(:step) ORDER BY {NUMBER} FOR UPDATE", step=step)
        now = ctx.db.pairs(f"SELECT number, {VERSION} FROM items WHERE number = ANY(:step)", step=step)
        unchanged += (str(number) for number, version in now.items() if version == seen_as[number])
    return unchanged
