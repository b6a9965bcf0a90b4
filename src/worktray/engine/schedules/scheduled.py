"""Adds the items of due schedules, and stores their next run times in the same commit."""

from typing import Any

from msgspec import Struct, structs

from worktray.engine.audit import audit
from worktray.engine.core import queue_rows
from worktray.engine.core.context import Context, PendingEntry
from worktray.engine.core.phrases import ATTEMPTS, NEVER, ORIGIN
from worktray.engine.core.queue_rows import QueueRow
from worktray.engine.items import names, new_rows
from worktray.engine.questions import four_eyes
from worktray.engine.schedules import schedule_rows
from worktray.engine.schedules.schedule_rows import ScheduleRow
from worktray.model.calendar.zones import local_time, zone_named
from worktray.model.errors import Error, Unavailable
from worktray.model.ids import new_ids
from worktray.model.items import NewItem
from worktray.model.parsing.json_text import decode
from worktray.model.parsing.times import When

_MOST_MISSED = 1000
_LATE_SECONDS = 60
_WHO = "schedule"


class Run(Struct):
    """One scheduled run, with the item to add."""

    schedule: ScheduleRow
    at: float
    item: NewItem


def add_due(ctx: Context, queue: QueueRow) -> None:
    if not queue.has_due_schedules:
        return
    # Whoever locks the queue's row first adds the items. The others then find nothing due.
    queue = queue_rows.get(ctx, queue.name, "FOR NO KEY UPDATE")
    now = ctx.db.now()
    due = schedule_rows.due(ctx, queue, now)
    skipped_before = [schedule.skipped_at for schedule in due]
    busy_until = _busy_until(ctx, due)
    runs = [_run(each, time) for each in due for time in _times_to_run(each, now, busy_until.get(each.last_item, 0))]
    # If the clock was set back, a run may already have its item.
    known = names.taken(ctx, queue, [run.item.name or "" for run in runs])
    with ctx.acting_as(_WHO) as own:
        _add(own, queue, [run for run in runs if run.item.name not in known])
    for schedule, before in zip(due, skipped_before, strict=True):
        if schedule.skipped_at and schedule.skipped_at != before:
            skip = {"schedule": schedule.name, "time": _local_text(schedule, schedule.skipped_at)}
            audit.write(
                ctx,
                PendingEntry(
                    "schedule skipped", schedule.skipped_because, by_time=True, queue_number=queue.number, after=skip
                ),
            )
        schedule.next_at = next(schedule.timetable.times_after(now), None)
    schedule_rows.save_times(ctx, queue, due, now)


def _busy_until(ctx: Context, schedules: list[ScheduleRow]) -> dict[int | None, float]:
    """Maps each schedule's last item to when it finished, or to NEVER.

    Abandoned ones are left out, and block nothing.
    """
    return ctx.db.pairs(
        f"""
        SELECT {ORIGIN}, coalesce(finished_at, {NEVER}) FROM items
        WHERE {ATTEMPTS} AND retried_as IS NULL AND status <> 'abandoned'
        """,
        origins=[each.last_item for each in schedules if each.last_item],
    )


def _times_to_run(schedule: ScheduleRow, now: float, busy_until: float) -> list[float]:
    """Returns the times to add items for, and records any skipped time on the schedule."""
    first, missed = schedule.next_at, schedule.missed
    if first is None or first > now:
        return []
    count = _MOST_MISSED if schedule.overlap and missed != "latest" else 1
    times = schedule.timetable.latest(count, max(first, now - _LATE_SECONDS) if missed == "skip" else first, now)
    if times and not schedule.overlap and busy_until > times[0]:
        schedule.skip(times[0], "The item of an earlier time was not finished.")
        return []
    if first not in times:
        (last_missed,) = schedule.timetable.latest(1, first, times[0] - 0.5 if times else now) or [first]
        schedule.skip(last_missed, f"Nobody had looked at the queue since {_local_text(schedule, first)}.")
    return times


def _run(schedule: ScheduleRow, time: float) -> Run:
    item = schedule.item
    deadline = item.deadline and When(item.deadline.at(time))
    return Run(
        schedule, time, structs.replace(item, name=f"{schedule.name}/{_local_text(schedule, time)}", deadline=deadline)
    )


def _local_text(schedule: ScheduleRow, time: float) -> str:
    return local_time(time, zone_named(schedule.time_zone)).isoformat()


def _add(ctx: Context, queue: QueueRow, runs: list[Run]) -> None:
    """Skips an item that is refused, say by a newer schema. That must not fail the call that triggered the catch-up."""
    if not runs:
        return
    items, ids = [run.item for run in runs], new_ids(len(runs))
    try:
        with ctx.db.savepoint():
            new_rows.check_payloads(queue, items)
            new_rows.insert(ctx, queue, items, ids)
    except Unavailable:
        raise
    except Error as error:
        for run in runs:
            if len(runs) > 1:
                _add(ctx, queue, [run])
            else:
                run.schedule.skip(run.at, f"Its item was refused: {error}")
        return
    numbers = ctx.db.pairs("SELECT id, number FROM items WHERE id = ANY(:ids)", ids=ids)
    sealed: list[dict[str, Any]] = []
    for run, item_id in zip(runs, ids, strict=True):
        run.schedule.last_at, run.schedule.last_item = run.at, numbers[item_id]
        if run.schedule.secret:  # copied still encrypted, because this process may not have the key
            sealed.append({"secret": run.schedule.secret, "number": numbers[item_id]})
        four_eyes.bar(ctx, [numbers[item_id]], decode(run.schedule.authors or "[]"))
    ctx.db.run_many("UPDATE items SET secret = :secret WHERE number = :number", sealed)
