"""Making, configuring and deleting queues."""

import msgspec

from worktray.engine.access import grants
from worktray.engine.assets import asset_rows
from worktray.engine.audit import audit
from worktray.engine.core import item_rows, queue_rows, status
from worktray.engine.core.context import Context, handles
from worktray.engine.core.phrases import USE_LISTING_INDEX
from worktray.engine.core.queue_rows import QueueRow
from worktray.engine.dependencies import needed_items
from worktray.engine.gate import breaker
from worktray.engine.items import catch_up, removal, schemas
from worktray.engine.notifications import subscription_rows
from worktray.engine.reports import totals
from worktray.model.calendar.rates import read_rate
from worktray.model.errors import InvalidInput, WrongStatus
from worktray.model.ids import as_guid, new_id
from worktray.model.parsing.json_text import decode
from worktray.model.parsing.times import to_datetime, utc_text
from worktray.model.settings import QueueData, SettingChanges, Settings
from worktray.protocol import wire
from worktray.protocol.operations.queues import (
    Configure,
    CreateQueue,
    DeleteQueue,
    Forget,
    GetQueue,
    ListQueues,
    Pause,
    Resume,
)

_TO_CHANGE = "FOR NO KEY UPDATE"
_TABLES_OF_A_QUEUE = (
    "kept_names",
    "kept_rows",
    "import_keys",
    "imports",
    "row_aliases",
    "sightings",
    "robot_runs",
    "starts",
    "open_batches",
    "schedules",
    "owned_settings",
    "alerts",
    "uploads",
)


@handles(GetQueue)
def get_queue(ctx: Context, op: GetQueue) -> QueueData:
    return queue_rows.get(ctx, op.queue).public()


@handles(ListQueues)
def list_queues(ctx: Context, op: ListQueues) -> list[QueueData]:
    return [queue.public() for queue in queue_rows.visible(ctx)]


@handles(CreateQueue)
def create_queue(ctx: Context, op: CreateQueue) -> QueueData:
    is_new = queue_rows.find(ctx, op.queue) is None
    if is_new:
        queue_rows.require_allowed(ctx, op.queue)
        if as_guid(op.queue) or not op.queue.strip("."):
            raise InvalidInput(f"{op.queue!r} cannot be a name, because it looks like an id or a path.", field="queue")
        ctx.db.run(
            "INSERT INTO queues (id, name, created_at, settings) VALUES (:id, :name, :now, '{}')",
            id=new_id(),
            name=op.queue,
        )
        subscription_rows.copy_to_queues(ctx, "name = :name", name=op.queue)
        asset_rows.mark_queues(ctx, [op.queue])
    elif not op.exist_ok:
        raise WrongStatus(f"There is a queue named {op.queue!r} already.")
    queue = configure(ctx, op)
    if is_new:
        audit.record_as(ctx, "queue created")
    return queue


@handles(Configure)
def configure(ctx: Context, op: Configure | CreateQueue) -> QueueData:
    queue = queue_rows.get(ctx, op.queue, _TO_CHANGE)
    changes = decode(wire.encode(op.given(SettingChanges.__struct_fields__)))
    for name in ("payload_schema", "result_schema"):
        if changes.get(name) is not None:
            schemas.compile_schema(changes[name], name)
    settings = msgspec.convert(decode(queue.stored_settings) | changes, Settings)
    if settings.has_calendar and settings.time_zone is None:
        raise InvalidInput("hours and holidays need one. Give an IANA name, such as Europe/Berlin.", field="time_zone")
    stored = wire.encode(settings).decode()
    audit.values(ctx, dict(queue.settings), dict(settings))
    if stored != queue.stored_settings:
        _store(ctx, queue, settings, stored)
    return queue_rows.get(ctx, op.queue).public()


def _store(ctx: Context, queue: QueueRow, settings: Settings, stored: str) -> None:
    rate = read_rate(settings.rate) if settings.rate else None
    ctx.db.run(
        """
        UPDATE queues SET settings = :stored, time_limit = :time_limit, rate_window = :rate_window,
            retention_at = :retention_at
        WHERE number = :number
        """,
        stored=stored,
        time_limit=settings.time_limit,
        rate_window=rate and rate.window,
        retention_at=None if settings.keep_for is None and queue.retention_at is None else 0.0,
        number=queue.number,
    )
    if settings.time_limit != queue.settings.time_limit:
        held = "queue_number = :queue AND status = 'in_progress'"
        ctx.db.run(f"{status.hold_until('lease_until')} WHERE {held}", queue=queue.number)
    if settings.breaker_failures is None:
        breaker.close(ctx, queue)
    queue_rows.wake_robots(ctx, queue)


@handles(Pause, Resume)
def pause_or_resume(ctx: Context, op: Pause | Resume) -> QueueData:
    # Catch up first, so that the unattended alarm does not count the time spent paused.
    queue, _ = catch_up.step(ctx, queue_rows.get(ctx, op.queue, _TO_CHANGE))
    until = op.until.at(queue.now) if isinstance(op, Pause) and op.until else None
    if until is not None and until <= queue.now:
        raise InvalidInput(f"{utc_text(until)} has passed already.", field="until")
    ctx.db.run(
        """
        UPDATE queues SET paused = :paused, paused_until = :until, copied_at = CASE WHEN :stays THEN copied_at END
        WHERE number = :number
        """,
        paused=isinstance(op, Pause),
        stays=isinstance(op, Pause) and until is None,
        until=until,
        number=queue.number,
    )
    if until is not None:
        audit.values(ctx, None, {"until": to_datetime(until)})
    if isinstance(op, Resume):
        breaker.close(ctx, queue)
    queue_rows.wake_robots(ctx, queue)  # after a pause too, so that waiting robots learn when it ends
    return queue_rows.get(ctx, op.queue).public()


@handles(DeleteQueue)
def delete_queue(ctx: Context, op: DeleteQueue) -> None:
    asset_rows.lock(ctx)
    queue = queue_rows.get(ctx, op.queue, "FOR UPDATE")
    for subscription in subscription_rows.read(ctx, "target_queue = :queue", queue=queue.number):
        raise WrongStatus(
            f"The subscription {subscription.name!r} adds its events to {queue.name!r}. Remove that first."
        )
    in_queue = f"queue_number = :queue AND {USE_LISTING_INDEX}"
    if not op.force and ctx.db.value(f"SELECT 1 FROM items WHERE {in_queue} LIMIT 1", queue=queue.number):
        raise WrongStatus(f"The queue {queue.name!r} has items. To delete them with it, use force.")
    # A robot that fails an item meanwhile may add a retry, so go on until none is left.
    while ctx.db.value(f"SELECT 1 FROM items WHERE {in_queue} LIMIT 1", queue=queue.number):
        for items in item_rows.lock_in_steps(ctx, in_queue, queue=queue.number):
            audit.add_numbers(ctx, (item.origin for item in items))
            removal.erase(ctx, items)
    if needed_items.any_wait_for_queue(ctx, queue):
        raise WrongStatus(
            f"Items in another queue wait for {queue.name!r}. Delete them first, or release them with force."
        )
    for table in _TABLES_OF_A_QUEUE:
        ctx.db.run(f"DELETE FROM {table} WHERE queue_number = :queue", queue=queue.number)
    ctx.db.run("DELETE FROM queues WHERE number = :queue", queue=queue.number)
    totals.keep_queue(ctx, queue)
    grants.drop_queue(ctx, queue.name)
    asset_rows.drop_queue(ctx, queue.name)
    audit.deletes_queue(ctx, queue)
    queue_rows.wake_robots(ctx, queue)


@handles(Forget)
def forget(ctx: Context, op: Forget) -> int:
    queue = queue_rows.get(ctx, op.queue)
    origins = ctx.db.column(
        "DELETE FROM kept_rows WHERE queue_number = :queue AND name = ANY(:names) RETURNING origin",
        queue=queue.number,
        names=op.names,
    )
    ctx.db.run("DELETE FROM row_aliases WHERE origin = ANY(:origins)", origins=origins)
    freed = ctx.db.column(
        "DELETE FROM kept_names WHERE queue_number = :queue AND name = ANY(:names) RETURNING name",
        queue=queue.number,
        names=op.names,
    )
    audit.values(ctx, {"names": sorted(freed)} if freed else None, None)
    return len(freed)
