"""The breaker stops a queue after a run of application failures, until a probe succeeds."""

from collections.abc import Sequence

from worktray.engine.core import guesses, queue_rows
from worktray.engine.core.context import Context
from worktray.engine.core.item_rows import ItemState, numbers
from worktray.engine.core.queue_rows import QueueRow
from worktray.engine.gate.rule import Outlook, Rule
from worktray.engine.notifications import events
from worktray.model.enums import FINISHED, Status
from worktray.model.notifications import EventType
from worktray.model.parsing.times import to_datetime, utc_text
from worktray.model.reports import Reason


class Breaker(Rule):
    def room(self, ctx: Context, queue: QueueRow, wanted: int) -> int | Reason:
        if queue.breaker_until is None:
            return wanted
        why = f"The breaker is open after {queue.failures_in_row} failures in a row."
        if queue.probe:
            return Reason("breaker_open", f"{why} Item {queue.probe} is probing it.")
        # A time more than one cooldown ahead means that the clock was set back or the cooldown shortened.
        if queue.now < queue.breaker_until <= queue.now + queue.settings.breaker_cooldown + 1:
            until = to_datetime(queue.breaker_until)
            return Reason("breaker_open", f"{why} One item probes it at {utc_text(queue.breaker_until)}.", until)
        return 1

    def counts_takes(self, queue: QueueRow) -> bool:
        return queue.breaker_until is not None

    follows_clock = counts_takes

    def add_to_outlook(self, ctx: Context, queue: QueueRow, outlook: Outlook) -> None:
        if queue.breaker_until is not None:
            outlook.stopped = outlook.stopped or "the breaker is open"

    def note_take(self, ctx: Context, queue: QueueRow, numbers: list[int]) -> None:
        if queue.breaker_until is not None:
            ctx.db.run("UPDATE queues SET probe = :item WHERE number = :queue", item=numbers[0], queue=queue.number)


def count_ending(ctx: Context, queue: QueueRow, items: Sequence[ItemState], reported: Status | None) -> None:
    """Updates the failure count, and opens or closes the breaker.

    `reported` is the robot's outcome. It is None for a lapse, a forced ending or a deletion, which say nothing about
    the target system.
    """
    limit = queue.settings.breaker_failures
    is_clean = queue.failures_in_row == 0 and queue.breaker_until is None
    # Skip the lock while all goes well, so that robots do not contend for the queue's row.
    if limit is None or (is_clean and reported in (Status.SUCCESS, Status.FAILED_BUSINESS)):
        return
    latest = queue_rows.by_number(ctx, queue.number, "FOR NO KEY UPDATE")
    if latest is None:
        return
    was_probe = latest.probe in numbers(items)
    failures, open_until = latest.failures_in_row, latest.breaker_until
    if open_until is None or was_probe:
        if reported == Status.FAILED_APPLICATION:
            failures += len(items)
            if was_probe or failures >= limit:
                open_until = latest.now + queue.settings.breaker_cooldown
        elif reported == Status.SUCCESS or (reported in FINISHED and not was_probe):
            failures, open_until = 0, None
    if was_probe or (failures, open_until) != (latest.failures_in_row, latest.breaker_until):
        _store(ctx, latest, failures, open_until)
    queue.failures_in_row, queue.breaker_until = failures, open_until  # for the rest of this call


def close(ctx: Context, queue: QueueRow) -> None:
    _store(ctx, queue, 0, None)


def _store(ctx: Context, queue: QueueRow, failures: int, open_until: float | None) -> None:
    guesses.forget_queues(ctx)
    ctx.db.run(
        "UPDATE queues SET failures_in_row = :failures, breaker_until = :until, probe = NULL WHERE number = :queue",
        failures=failures,
        until=open_until,
        queue=queue.number,
    )
    if (queue.breaker_until is None) != (open_until is None):
        events.tell(ctx, queue, EventType.BREAKER_OPEN, [{"over": open_until is None, "failures": failures}])
