"""A paused queue accepts items, and hands none out."""

from worktray.engine.core.context import Context
from worktray.engine.core.queue_rows import QueueRow
from worktray.engine.gate.rule import Outlook, Rule
from worktray.model.parsing.times import to_datetime, utc_text
from worktray.model.reports import Reason

_IS_A_COPY = (
    "The queue is paused, because this tray is a backup or copy from {at}, and its items may have "
    "been done in another tray since. Check those that wait or are in progress, scheduled ones too, against the "
    "target system, and settle what is done. Make sure that no robot works in the other tray. Then resume the queue."
)


class Pause(Rule):
    def room(self, ctx: Context, queue: QueueRow, wanted: int) -> int | Reason:
        if not queue.paused:
            return wanted
        if queue.copied_at is not None:
            return Reason("paused", _IS_A_COPY.format(at=utc_text(queue.copied_at)))
        if queue.paused_until is None:
            return Reason("paused", "The queue is paused. Resume it to hand items out.")
        until = to_datetime(queue.paused_until)
        return Reason("paused", f"The queue is paused until {utc_text(queue.paused_until)}.", until)

    def follows_clock(self, queue: QueueRow) -> bool:
        return queue.paused_until is not None

    def add_to_outlook(self, ctx: Context, queue: QueueRow, outlook: Outlook) -> None:
        if queue.paused and queue.paused_until is None:
            outlook.stopped = "the queue is paused"
        outlook.resumes_at = queue.paused_until or 0
