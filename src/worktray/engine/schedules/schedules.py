"""Making, listing and removing schedules. `scheduled.py` adds their items."""

from worktray.engine.audit import audit
from worktray.engine.core import cipher, item_rows, queue_rows, redaction
from worktray.engine.core.context import Context, handles
from worktray.engine.core.queue_rows import QueueRow
from worktray.engine.items import catch_up, new_rows
from worktray.engine.schedules import schedule_rows
from worktray.engine.schedules.schedule_rows import ScheduleRow
from worktray.model.calendar.zones import local_time, zone_named
from worktray.model.errors import InvalidInput
from worktray.model.ids import new_id
from worktray.model.items import NewItem
from worktray.model.parsing.json_text import decode
from worktray.model.schedules import Schedule, no_such_schedule
from worktray.protocol import wire
from worktray.protocol.operations.schedules import ListSchedules, SetSchedule, Unschedule


def lock_for_change(ctx: Context, name: str) -> QueueRow:
    """Locks the queue and runs its due schedules first, so that replacing a schedule loses no run."""
    return catch_up.apply(ctx, queue_rows.get(ctx, name, "FOR NO KEY UPDATE"))


@handles(SetSchedule)
def set_schedule(ctx: Context, op: SetSchedule) -> Schedule:
    queue, now = lock_for_change(ctx, op.queue), ctx.db.now()
    item = NewItem(**op.given(set(NewItem.__struct_fields__) - {"secret"}))
    _try_adding(ctx, queue, item)
    (item.remarks,) = redaction.hidden_remarks(ctx, queue, [op])
    holidays, fields = item_rows.list_column(op.holidays), wire.encode(item).decode()
    sealed = op.secret and cipher.seal(op.secret)
    schedule = ScheduleRow(
        op.schedule, op.cron, op.time_zone, holidays, op.missed, op.overlap, op.owner, fields, sealed
    )
    schedule.next_at = next(schedule.timetable.times_after(now), None)
    if schedule.next_at is None:
        raise InvalidInput(f"{op.cron!r} would never run. It names no day to come, or only holidays.", field="cron")
    before = None
    for old in schedule_rows.read(ctx, queue, "name = :name", name=op.schedule):
        schedule.last_at, schedule.last_item, schedule.authors = old.last_at, old.last_item, old.authors
        schedule.skipped_at, schedule.skipped_because = old.skipped_at, old.skipped_because
        if old.timetable == schedule.timetable:
            schedule.next_at = old.next_at
        if old.secret and op.secret and cipher.is_current(old.secret, op.secret):
            schedule.secret = old.secret
        if schedule == old:
            audit.skip(ctx)
            return public(queue, old)
        before = _audit_values(old)
    if author := ctx.caller.author_id:
        schedule.authors = item_rows.list_column(sorted({*decode(schedule.authors or "[]"), author}))
    audit.values(ctx, before, _audit_values(schedule))
    schedule_rows.store(ctx, queue, schedule)
    schedule_rows.save_times(ctx, queue, [], now)
    queue_rows.wake_robots(ctx, queue)  # so that they learn the new time
    return public(queue, schedule)


def _try_adding(ctx: Context, queue: QueueRow, item: NewItem) -> None:
    """Adds the item and rolls that back, so that a bad one is reported now and not at the first run."""
    new_rows.check_payloads(queue, [item])
    if item.after or item.after_batch or item.files:
        ctx.db.run("SAVEPOINT trial")
        new_rows.insert(ctx, queue, [item], [new_id()])
        ctx.db.run("ROLLBACK TO trial")


@handles(Unschedule)
def unschedule(ctx: Context, op: Unschedule) -> None:
    queue = lock_for_change(ctx, op.queue)
    found = schedule_rows.read(ctx, queue, "name = :name", name=op.schedule)
    if not found:
        raise no_such_schedule(queue.name, op.schedule, (each.name for each in schedule_rows.read(ctx, queue)))
    audit.values(ctx, _audit_values(found[0]), None)
    schedule_rows.remove(ctx, queue, op.schedule)
    schedule_rows.save_times(ctx, queue, [], queue.now)


@handles(ListSchedules)
def list_schedules(ctx: Context, op: ListSchedules) -> list[Schedule]:
    queue = catch_up.queue(ctx, op.queue)
    return [public(queue, schedule) for schedule in schedule_rows.read(ctx, queue)]


def _audit_values(row: ScheduleRow) -> dict[str, object]:
    """The schedule for the audit trail, without its secret or the content of its files."""
    fields = decode(row.fields)
    fields["files"] = [file["name"] for file in fields.get("files", ())] or None
    timing = {"missed": row.missed, "overlap": bool(row.overlap), "owner": row.owner}
    return {f"schedule {row.name}": row.timetable._asdict() | timing | fields}


def public(queue: QueueRow, row: ScheduleRow) -> Schedule:
    fields, timetable, zone = decode(row.fields), row.timetable, zone_named(row.time_zone)
    has_files = bool(fields.pop("files", None))
    times = {
        name: (time := getattr(row, name)) and local_time(time, zone) for name in ("next_at", "last_at", "skipped_at")
    }
    return Schedule(
        queue=queue.name,
        name=row.name,
        cron=row.cron,
        time_zone=row.time_zone,
        holidays=list(timetable.holidays) if timetable.holidays else None,
        missed=row.missed,
        overlap=bool(row.overlap),
        payload=fields.pop("payload", None),
        fields=fields,
        has_hidden_fields=has_files or bool(row.secret),
        description=timetable.in_words(),
        owner=row.owner,
        skipped_because=row.skipped_because,
        **times,
    )
