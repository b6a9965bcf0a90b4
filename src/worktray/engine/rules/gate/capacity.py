"""`max_in_progress` limits how many of a queue's items are held at once."""

from worktray.engine.context import Context
from worktray.engine.rules.gate.rule import Outlook, Rule
from worktray.engine.sql.phrases import IN_QUEUE
from worktray.engine.sql.queue_rows import QueueRow
from worktray.model.plurals import counted
from worktray.model.reports import Reason


class Capacity(Rule):
    def room(self, ctx: Context, queue: QueueRow, wanted: int) -> int | Reason:
        capacity = queue.settings.max_in_progress
        if capacity is None:
            return wanted
        held: int = ctx.db.value(
            f"SELECT count(*) FROM items WHERE {IN_QUEUE} AND status = 'in_progress'", queue=queue.number
        )
        if held >= capacity:
            return Reason("at_capacity", f"The queue is at capacity, with {counted(capacity)} in progress.")
        return min(wanted, capacity - held)

    def counts_takes(self, queue: QueueRow) -> bool:
        return queue.settings.max_in_progress is not None

    def foresee(self, ctx: Context, queue: QueueRow, outlook: Outlook) -> None:
        outlook.capacity = queue.settings.max_in_progress
