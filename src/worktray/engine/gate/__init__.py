"""The gate decides how many items a queue may hand out now, and if none, why and until when.

Takes, `explain`, waits and the forecast all use it. To add a rule, add a file here and list it in `_RULES`.
"""

from worktray.engine.core import queue_rows
from worktray.engine.core.context import Context
from worktray.engine.core.queue_rows import QueueRow
from worktray.engine.gate.breaker import Breaker
from worktray.engine.gate.capacity import Capacity
from worktray.engine.gate.hours import Hours
from worktray.engine.gate.pause import Pause
from worktray.engine.gate.rate import Rate
from worktray.engine.gate.rule import Outlook
from worktray.model.reports import Reason

_RULES = (Pause(), Hours(), Breaker(), Capacity(), Rate())


def admit(ctx: Context, queue: QueueRow, wanted: int) -> tuple[QueueRow, int]:
    """Locks the queue if a rule needs that. Returns its current row, and how many items the take may get."""
    if counts_takes(queue):
        queue = queue_rows.get(ctx, queue.name, "FOR NO KEY UPDATE")
    return queue, room(ctx, queue, wanted)


def counts_takes(queue: QueueRow) -> bool:
    return any(rule.counts_takes(queue) for rule in _RULES)


def room(ctx: Context, queue: QueueRow, wanted: int) -> int:
    for rule in _RULES:
        allowed = rule.room(ctx, queue, wanted)
        if isinstance(allowed, Reason):
            return 0
        wanted = allowed
    return wanted


def note_take(ctx: Context, queue: QueueRow, numbers: list[int]) -> None:
    for rule in _RULES:
        rule.note_take(ctx, queue, numbers)


def reasons(ctx: Context, queue: QueueRow) -> list[Reason]:
    """Why no item may go out. The list is empty if one may."""
    return [found for rule in _RULES if isinstance(found := rule.room(ctx, queue, 1), Reason)]


def follows_clock(queue: QueueRow) -> bool:
    return any(rule.follows_clock(queue) for rule in _RULES)


def outlook(ctx: Context, queue: QueueRow) -> Outlook:
    found = Outlook()
    for rule in _RULES:
        rule.add_to_outlook(ctx, queue, found)
    return found
