"""The exchange: end some items and take the next ones, in one commit. It is all that a robot's loop sends."""

from collections.abc import Callable
from datetime import datetime

from worktray.engine.core import guesses, item_rows
from worktray.engine.core.context import Context, RefusedOnRecord, handles
from worktray.engine.items import ending, taking
from worktray.engine.items.ending import Ended
from worktray.model.enums import Status
from worktray.model.errors import NotHolder
from worktray.model.items import ItemData
from worktray.model.parsing.times import to_datetime, to_datetime_or_none
from worktray.protocol.operations.work import Exchange, Exchanged, Report, SucceedMany


@handles(Exchange)
def exchange(ctx: Context, op: Exchange) -> Exchanged:
    try:
        ended = ending.end(ctx, [report.operation() for report in op.items])
    except RefusedOnRecord as refusal:
        lost = str(refusal.error).partition(":")[0]
        raise NotHolder(f"{lost}, so no item was ended. End them one by one.") from None
    own = [queue for queue in ended.queues.values() if op.queue in (queue.name, queue.id)]
    queue = own[0] if own else guesses.queue_or_read(ctx, op.queue)
    read = _read_all_but_successes(ctx, ended)
    if op.n:
        (taken,) = taking.take(ctx, queue, [op], after_endings=bool(ended.groups))
    else:
        taken = []
        ctx.commit_early()
    return Exchanged(to_datetime_or_none(_time_of_successes(ended)), read(), taken)


@handles(SucceedMany)
def succeed_many(ctx: Context, op: SucceedMany) -> datetime:
    reports = [Report(id=done.id, claim=done.claim, result=done.result, log=done.log) for done in op.items]
    return exchange(ctx, Exchange(queue=op.queue, items=reports)).succeeded_at or to_datetime(ctx.db.now())


def _read_all_but_successes(ctx: Context, ended: Ended) -> Callable[[], list[ItemData]]:
    succeeded = {
        item.number for outcome, items, _ in ended.groups if outcome.status == Status.SUCCESS for item in items
    }
    others = [item for item in ended.items if item.number not in succeeded and item.status != Status.SUCCESS]
    if not others:
        return list
    in_order, progress = "number = ANY(:numbers) ORDER BY number", item_rows.origins_with_progress(others)
    return item_rows.read_later(ctx, in_order, progress, numbers=item_rows.numbers(others))


def _time_of_successes(ended: Ended) -> float | None:
    now = (reply.rows[0][0] for outcome, _, reply in ended.groups if reply and outcome.status == Status.SUCCESS)
    earlier = (item.finished_at for item in reversed(ended.items) if item.status == Status.SUCCESS)
    return next(now, None) or next(earlier, None)
