"""Reading and writing the rows of schedules."""

from typing import Any

from msgspec import Struct, structs

from worktray.engine.core.context import Context
from worktray.engine.core.phrases import IN_QUEUE
from worktray.engine.core.queue_rows import CLOCK_WENT_BACK_SECONDS, QueueRow
from worktray.model.calendar.cron import Timetable
from worktray.model.items import NewItem
from worktray.model.parsing.digits import decode_stored
from worktray.model.parsing.json_text import decode
from worktray.model.schedules import Missed


class ScheduleRow(Struct):
    name: str
    cron: str
    time_zone: str
    holidays: str | None
    missed: Missed
    overlap: bool
    owner: str | None
    fields: str
    secret: str | None
    authors: str | None = None
    next_at: float | None = None
    last_at: float | None = None
    last_item: int | None = None
    skipped_at: float | None = None
    skipped_because: str | None = None

    @property
    def timetable(self) -> Timetable:
        return Timetable(self.cron, self.time_zone, decode(self.holidays) if self.holidays else None)

    @property
    def item(self) -> NewItem:
        return NewItem.parse(decode_stored(self.fields))

    def skip(self, time: float, because: str) -> None:
        self.skipped_at, self.skipped_because = time, because


_COLUMNS = ScheduleRow.__struct_fields__
_TIMES = _COLUMNS[_COLUMNS.index("next_at") :]


def read(ctx: Context, queue: QueueRow, condition: str = "TRUE", /, **parameters: object) -> list[ScheduleRow]:
    select = f"SELECT {', '.join(_COLUMNS)} FROM schedules WHERE {IN_QUEUE} AND {condition}"
    found = [ScheduleRow(*row) for row in ctx.db.rows(select, queue=queue.number, **parameters)]
    return sorted(found, key=lambda schedule: schedule.name)


def due(ctx: Context, queue: QueueRow, now: float) -> list[ScheduleRow]:
    """The schedules that are due, or all of them if the clock has gone back since their times were computed."""
    if (queue.schedules_checked_at or 0) > now + CLOCK_WENT_BACK_SECONDS:
        return read(ctx, queue)
    return read(ctx, queue, "next_at <= :moment", moment=now)


def store(ctx: Context, queue: QueueRow, schedule: ScheduleRow) -> None:
    remove(ctx, queue, schedule.name)
    ctx.db.run(
        f"INSERT INTO schedules (queue_number, {', '.join(_COLUMNS)}) VALUES (:queue, :{', :'.join(_COLUMNS)})",
        **_values(queue, schedule),
    )


def remove(ctx: Context, queue: QueueRow, name: str) -> None:
    ctx.db.run(f"DELETE FROM schedules WHERE {IN_QUEUE} AND name = :name", queue=queue.number, name=name)


def save_times(ctx: Context, queue: QueueRow, schedules: list[ScheduleRow], now: float) -> None:
    """Also copies the earliest next time into the queue's row, so that a take never reads the schedules."""
    assignments = ", ".join(f"{column} = :{column}" for column in _TIMES)
    update = f"UPDATE schedules SET {assignments} WHERE {IN_QUEUE} AND name = :name"
    ctx.db.run_many(update, [_values(queue, schedule) for schedule in schedules])
    ctx.db.run(
        f"""
        UPDATE queues SET scheduled_at = (SELECT min(next_at) FROM schedules WHERE {IN_QUEUE}),
            schedules_checked_at = :moment
        WHERE number = :queue
        """,
        queue=queue.number,
        moment=now,
    )


def _values(queue: QueueRow, schedule: ScheduleRow) -> dict[str, Any]:
    return {"queue": queue.number, **structs.asdict(schedule)}
