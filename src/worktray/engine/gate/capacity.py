"""`max_in_progress` limits how many of a queue's items are held at once."""

from worktray.engine.core.context import Context
from worktray.engine.core.queue_rows import QueueRow
from worktray.engine.gate.rule import Outlook, Rule
from worktray.model.reports import Reason
from worktray.support.plurals import counted

_HELD = "SELECT count(*) FROM items WHERE queue_number = :queue AND status = 'in_progress'"


class Capacity(Rule):
    def room(self, ctx: Context, queue: QueueRow, wanted: int) -> int | Reason:
        capacity = queue.settings.max_in_progress
        if capacity is None:
            return wanted
        held: int = ctx.db.value(_HELD, queue=queue.number)
        if held >= capacity:
            return Reason("at_capacity", f"The queue is at capacity, with {counted(capacity)} in progress.")
        return min(wanted, capacity - held)

    def counts_takes(self, queue: QueueRow) -> bool:
        return queue.settings.max_in_progress is not None

    def add_to_outlook(self, ctx: Context, queue: QueueRow, outlook: Outlook) -> None:
        outlook.capacity = queue.settings.max_in_progress
