"""Applies a `worktray.toml`, and records which settings, schedules and subscriptions it owns."""

from collections.abc import Iterator

from worktray.engine import queues
from worktray.engine.audit import audit
from worktray.engine.core import queue_rows
from worktray.engine.core.context import Context, handles
from worktray.engine.core.phrases import IN_QUEUE
from worktray.engine.core.queue_rows import QueueRow
from worktray.engine.notifications import subscription_rows, subscriptions
from worktray.engine.schedules import schedule_rows, schedules
from worktray.model.enums import Role
from worktray.model.errors import InvalidInput, NotAllowed, QueueNotFound
from worktray.model.settings import SettingChanges, Settings
from worktray.protocol.operations.applying import Apply, Change, GetOwners
from worktray.protocol.operations.queues import Configure, CreateQueue
from worktray.protocol.operations.schedules import SetSchedule, Unschedule
from worktray.protocol.operations.subscriptions import Subscribe, Unsubscribe
from worktray.support.hosts import is_web_address


@handles(Apply)
def apply(ctx: Context, op: Apply) -> list[Change]:
    ctx.db.lock("worktray apply")
    ctx.db.run("SAVEPOINT before_apply")
    changes = [change for declared in op.queues for change in _apply_settings(ctx, op.name, declared)]
    changes += (change for declared in op.schedules for change in _apply_schedule(ctx, op.name, declared))
    changes += _drop_undeclared(ctx, op)
    changes += _apply_subscriptions(ctx, op)
    if op.dry_run:
        ctx.db.run("ROLLBACK TO before_apply")
    return changes


@handles(GetOwners)
def get_owners(ctx: Context, op: GetOwners) -> dict[str, str]:
    return _owners(ctx, queue_rows.get(ctx, op.queue))


def _owners(ctx: Context, queue: QueueRow) -> dict[str, str]:
    return ctx.db.pairs(f"SELECT setting, owner FROM owned_settings WHERE {IN_QUEUE}", queue=queue.number)


def _apply_settings(ctx: Context, owner: str, declared: Configure) -> Iterator[Change]:
    """A setting that the file owned, but no longer declares, goes back to its default."""
    if queue_rows.find(ctx, declared.queue) is None:
        audit.run(ctx, queues.create_queue, CreateQueue(queue=declared.queue))
        yield Change("queue", declared.queue, declared.queue, "add")
    queue = queue_rows.get(ctx, declared.queue)
    given, owners = declared.given(SettingChanges.__struct_fields__), _owners(ctx, queue)
    dropped = {name: Settings()[name] for name in owners if owners[name] == owner and name not in given}
    settings = audit.run(ctx, queues.configure, Configure(queue=queue.name, **dropped, **given)).settings
    _release(ctx, queue, [*given, *dropped])
    ctx.db.run_many(
        "INSERT INTO owned_settings VALUES (:queue, :setting, :owner)",
        [{"queue": queue.number, "setting": name, "owner": owner} for name in given],
    )
    for name in [*given, *dropped]:
        if queue.settings[name] != settings[name]:
            yield Change("setting", queue.name, name, "change", queue.settings[name], settings[name])
        elif name in dropped or owners.get(name) != owner:
            yield Change("setting", queue.name, name, "release" if name in dropped else "own")


def _release(ctx: Context, queue: QueueRow, names: list[str]) -> None:
    ctx.db.run(
        f"DELETE FROM owned_settings WHERE {IN_QUEUE} AND setting = ANY(:names)", queue=queue.number, names=names
    )


def _apply_schedule(ctx: Context, owner: str, declared: SetSchedule) -> Iterator[Change]:
    # Run any due time first, so that its effect on the schedule is not reported as a change.
    queue = schedules.lock_for_change(ctx, declared.queue)
    before = schedule_rows.read(ctx, queue, "name = :name", name=declared.schedule)
    declared.owner = owner
    try:
        words = audit.run(ctx, schedules.set_schedule, declared).description
    except InvalidInput as error:
        raise InvalidInput(f"queues.{queue.name}.schedules.{declared.schedule}: {error}") from None
    if not before:
        yield Change("schedule", queue.name, declared.schedule, "add", None, words)
    elif before != schedule_rows.read(ctx, queue, "name = :name", name=declared.schedule):
        yield Change("schedule", queue.name, declared.schedule, "change", before[0].timetable.in_words(), words)


def _drop_undeclared(ctx: Context, op: Apply) -> Iterator[Change]:
    """A queue that is no longer in the file keeps its settings, because another file may be about to own it."""
    declared_queues = {declared.queue for declared in op.queues}
    declared_schedules = {(declared.queue, declared.schedule) for declared in op.schedules}
    for queue in queue_rows.visible(ctx):
        for schedule in schedule_rows.read(ctx, queue, "owner = :owner", owner=op.name):
            if declared_schedules.isdisjoint({(queue.name, schedule.name), (queue.id, schedule.name)}):
                audit.run(ctx, schedules.unschedule, Unschedule(queue=queue.name, schedule=schedule.name))
                yield Change("schedule", queue.name, schedule.name, "remove", schedule.timetable.in_words())
        if declared_queues.isdisjoint({queue.name, queue.id}):
            owned = [name for name, owner in _owners(ctx, queue).items() if owner == op.name]
            _release(ctx, queue, owned)
            yield from (Change("setting", queue.name, name, "release") for name in owned)


def _apply_subscriptions(ctx: Context, op: Apply) -> Iterator[Change]:
    if ctx.is_limited or not ctx.caller.has_role(Role.ADMIN):
        if op.subscriptions:
            raise NotAllowed("Subscriptions need an admin token that is not limited to some queues.")
        return
    before = {each.name: each for each in subscription_rows.read(ctx)}
    declared_names = {declared.name for declared in op.subscriptions}
    for name in [name for name, each in before.items() if each.owner == op.name and name not in declared_names]:
        audit.run(ctx, subscriptions.unsubscribe, Unsubscribe(name=name))
        yield Change("subscription", "", name, "remove", before[name].target)
    mistakes: list[str] = []
    for declared in op.subscriptions:
        declared.owner, old = op.name, before.get(declared.name)
        mistakes += (f"subscriptions.{declared.name}.{each}" for each in _subscribe(ctx, declared, is_new=not old))
        for made in subscription_rows.read(ctx, "name = :name", name=declared.name):
            if made != old:
                yield Change("subscription", "", made.name, "change" if old else "add", old and old.target, made.target)
    if mistakes:
        raise InvalidInput("\n".join(mistakes))


def _subscribe(ctx: Context, declared: Subscribe, is_new: bool) -> Iterator[str]:
    """Yields the subscription's mistakes. A file cannot use a generated secret, because nobody would ever see it."""
    try:
        with ctx.db.savepoint():
            lacks_secret = audit.run(ctx, subscriptions.subscribe, declared).secret == declared.spare_secret
    except (InvalidInput, QueueNotFound) as error:
        yield str(error)
        lacks_secret = is_new and is_web_address(declared.to) and not declared.secret
    if lacks_secret:
        yield f"secret: give one that the receiver knows too, such as {declared.spare_secret}"
