"""A paused queue accepts items, and hands none out."""

from worktray.engine.context import Context
from worktray.engine.rules.gate.rule import Rule
from worktray.engine.sql.queue_rows import QueueRow
from worktray.model.reports import Reason


class Pause(Rule):
    is_open = "NOT paused"

    def room(self, ctx: Context, queue: QueueRow, wanted: int) -> int | Reason:
        return Reason("paused", "The queue is paused. Resume it to hand items out.") if queue.paused else wanted
