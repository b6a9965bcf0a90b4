"""Catching up: there is no daemon, so the next call on a queue applies whatever has come due, such as a lapsed lease.

Very many items may come due at once, and no robot should wait for all of them. So a robot's call frees at most `_STEP`
of them plus those that it needs itself, and a read frees them all in many short commits.
"""

from collections.abc import Callable, Sequence

from msgspec import structs

from worktray.engine import gate
from worktray.engine.access import own_items
from worktray.engine.core import guesses, item_rows, queue_rows, status
from worktray.engine.core.context import Behind, Context
from worktray.engine.core.item_rows import ItemState
from worktray.engine.core.matching import Match
from worktray.engine.core.phrases import COMES_DUE_AT, DUE, IN_QUEUE, ORIGIN, unindexed
from worktray.engine.core.queue_rows import QueueRow
from worktray.engine.items import choosing, consequences, retention
from worktray.engine.notifications import alarms
from worktray.engine.questions import question_rows, question_timeouts
from worktray.engine.schedules import scheduled
from worktray.model.enums import RANKS, Status
from worktray.model.errors import ItemNotFound
from worktray.protocol.operations.work import Taking
from worktray.storage.base import Conflict, Mode

_STEP = 250
_IS_DUE = "wake_at <= :moment"
_UNKNOWN = "Its outcome is unknown: check the target system, then retry or settle it."
_LEASE_LAPSED = f"The robot stopped renewing its lease: it died, froze or was cut off. {_UNKNOWN}"
_TIME_IS_UP = f"It was in progress for longer than the queue's time limit. {_UNKNOWN}"


def queue(ctx: Context, name_or_id: str) -> QueueRow:
    return apply(ctx, queue_rows.get(ctx, name_or_id))


def apply(ctx: Context, queue: QueueRow) -> QueueRow:
    """Brings the whole queue up to date."""
    queue, has_more = step(ctx, queue)
    while has_more:
        queue, has_more = step(ctx, queue)
    return queue


def for_take(ctx: Context, before: QueueRow, op: Taking, wanted: int, may_start_over: bool) -> QueueRow:
    """Returns the queue, after catching up on every item that this take could get."""
    queue, has_more = step(ctx, before, skip_locked=True)
    if may_start_over and not has_more and queue.is_behind and _needs_skipped_items(ctx, queue, op, before.now):
        raise Conflict("another call has locked the items that are due")
    if has_more and not op.parked:
        match = Match(ctx.db, structs.replace(op, not_postponed=None))  # once freed, they are not postponed
        can_be_taken = (
            f"{COMES_DUE_AT} > 0 AND {COMES_DUE_AT} <= :now AND {unindexed(f'NOT blocked AND {match.condition}')}"
        )
        # For each priority, because `overdue_first` can put any of them first.
        for rank in RANKS.values():
            first = f"""
                SELECT number FROM items WHERE {IN_QUEUE} AND priority = {rank} AND {can_be_taken}
                ORDER BY {DUE}, {ORIGIN} LIMIT {op.offset + wanted} FOR UPDATE SKIP LOCKED
            """
            _apply_due(ctx, queue, ctx.db.column(first, queue=queue.number, **match.parameters))
    return queue


def _needs_skipped_items(ctx: Context, queue: QueueRow, op: Taking, due_at: float) -> bool:
    """Whether the take would get nothing now, though it might once another call has dealt with the due items."""
    is_due = f"SELECT 1 FROM items WHERE {IN_QUEUE} AND {_IS_DUE} ORDER BY wake_at LIMIT 1"
    if not ctx.db.value(is_due, queue=queue.number, moment=due_at):
        return False
    return not (gate.room(ctx, queue, 1) and choosing.any_ready(ctx, queue, op))


def item(ctx: Context, item_id: str, then_send: Callable[[], None] | None = None) -> tuple[QueueRow, ItemState]:
    """An item and its queue. In a call that writes, the item is locked.

    `then_send` sends a query about the item, which then shares this round trip. It is called again after a catch-up.
    """
    queues, (found,) = items(ctx, [(item_id, None)], then_send)
    return queues[found.queue_number], found


def last_attempt(ctx: Context, item_id: str) -> tuple[QueueRow, ItemState]:
    """Like `item`, for a write by somebody who knows the item that they added, and need not know of its retries."""
    queue, addressed = item(ctx, item_id)
    return queue, item_rows.lock_last_attempts(ctx, [addressed.origin])[0] if addressed.retried_as else addressed


def items(
    ctx: Context, proofs: Sequence[tuple[str, str | None]], then_send: Callable[[], None] | None = None
) -> tuple[dict[int, QueueRow], list[ItemState]]:
    """Like `item`, for several (id, claim) pairs. With claims it can use `guesses.held`. The queues are by number."""
    if not proofs:
        return {}, []
    ids = [item_id for item_id, _ in proofs]
    queues, found = guesses.held(ctx, proofs) or ({}, [])
    if not found:
        states = item_rows.named(ctx, ids)
        if then_send:
            then_send()
        if first := queue_rows.of_item(ctx, ids[0]):  # in the same round trip
            queues[first.number] = guesses.remember_queue(ctx, first)
        found = _in_order(ids, states())
        guesses.forget_held(ctx, found)
    for number, own in {each.queue_number: each for each in found}.items():
        home = queues.get(number) or guesses.queue_by_number(ctx, number)
        if home is None or not queue_rows.is_allowed(ctx, home.name):
            raise _not_found(ids[found.index(own)])
        queues[number] = home
    if behind := [home for home in queues.values() if home.is_behind]:
        # Wait for the retries, which the call may withdraw, before taking any other lock.
        item_rows.named(ctx, [each.retried_as for each in found if each.retried_as])
        for home in behind:
            queues[home.number], has_more = step(ctx, home, skip_locked=True)
            if has_more:
                _apply_due(ctx, home, [each.number for each in found if each.queue_number == home.number])
        if then_send:
            then_send()
        found = _in_order(ids, item_rows.named(ctx, ids)())
    for each in found if ctx.caller.principal else ():
        if own_items.hidden(ctx, [each.number]) or not question_rows.may_see(ctx, queues[each.queue_number].name, each):
            raise _not_found(ids[found.index(each)])
    return queues, found


def _in_order(ids: list[str], states: list[ItemState]) -> list[ItemState]:
    by_key: dict[int | str, ItemState] = {each.number: each for each in states} | {each.id: each for each in states}
    try:
        return [by_key[int(item_id) if item_id.isdigit() else item_id] for item_id in ids]
    except KeyError as error:
        raise _not_found(error.args[0]) from None


def _not_found(item_id: object) -> ItemNotFound:
    return ItemNotFound(f"There is no item {item_id}. It may have been deleted.")


def step(ctx: Context, queue: QueueRow, skip_locked: bool = False) -> tuple[QueueRow, bool]:
    """Applies what has come due, for at most `_STEP` postponed items. Returns the queue, and whether more are due."""
    if not queue.is_behind or queue.number in ctx.caught_up:
        return queue, False
    if ctx.db.mode is Mode.READ:
        raise Behind(queue.number)
    at = {"queue": queue.number, "moment": ctx.db.now()}
    lock = "FOR UPDATE SKIP LOCKED" if skip_locked else ""
    in_queue = f"SELECT number FROM items WHERE {IN_QUEUE}"
    due = ctx.db.column(f"{in_queue} AND {_IS_DUE} ORDER BY wake_at LIMIT {_STEP} {lock}", **at)
    if has_more := len(due) == _STEP:
        due += ctx.db.column(f"{in_queue} AND status = 'in_progress' AND {unindexed(_IS_DUE)} {lock}", **at)
    _apply_due(ctx, queue, due)
    scheduled.add_due(ctx, queue)
    retention.run_step(ctx, queue)
    if not has_more:  # the check reads the whole queue, which would free all due items in this commit
        alarms.check(ctx, queue)
    return queue_rows.by_number(ctx, queue.number) or queue, has_more


def restart_future_holds(ctx: Context, queue: QueueRow) -> None:
    """Restarts holds that began in the future. After the clock is set back, they would not lapse until then."""
    status.restart_holds(ctx, queue.number, started_after=queue.now + queue_rows.CLOCK_WENT_BACK_SECONDS)


def _apply_due(ctx: Context, queue: QueueRow, numbers: list[int]) -> None:
    """Handles the due items: frees postponed ones, times out questions, and abandons lapsed holds."""
    for items in item_rows.lock_if_still(ctx, sorted(numbers), _IS_DUE, moment=ctx.db.now()):
        if due := [each.number for each in items if each.status == Status.POSTPONED and not each.asking]:
            status.schedule(ctx, due)
            queue_rows.wake_robots(ctx, queue)
        question_timeouts.time_out(ctx, queue, items)
        held = [each for each in items if each.status == Status.IN_PROGRESS]
        limit = queue.settings.time_limit
        _abandon(ctx, queue, [each for each in held if each.lease_ends_within(limit)], _LEASE_LAPSED)
        _abandon(ctx, queue, [each for each in held if not each.lease_ends_within(limit)], _TIME_IS_UP)


def _abandon(ctx: Context, queue: QueueRow, items: list[ItemState], reason: str) -> None:
    if items:
        consequences.end(ctx, queue, items, consequences.Outcome(status=Status.ABANDONED, error=reason, lapsed=True))
