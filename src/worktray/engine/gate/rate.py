"""A sliding-window rate limit: with n starts per window, the nth latest start must be a whole window old."""

from worktray.engine.core.context import Context
from worktray.engine.core.phrases import IN_QUEUE
from worktray.engine.core.queue_rows import QueueRow
from worktray.engine.gate.rule import Outlook, Rule
from worktray.model.calendar.rates import read_rate
from worktray.model.parsing.times import to_datetime, utc_text
from worktray.model.reports import Reason
from worktray.storage.base import Mode

_LATEST = f"coalesce((SELECT max(serial) FROM starts WHERE {IN_QUEUE}), 0)"
# Each of the wanted items needs one of the last n starts to have left the window.
_FIRST_BLOCKING_START = f"""
    SELECT serial - {_LATEST} + :starts - 1, at, :now FROM starts
    WHERE {IN_QUEUE} AND serial > {_LATEST} - :starts AND serial <= {_LATEST} - :starts + :wanted
        AND at >= :now - :window
    ORDER BY serial LIMIT 1
"""


class Rate(Rule):
    def room(self, ctx: Context, queue: QueueRow, wanted: int) -> int | Reason:
        if queue.settings.rate is None:
            return wanted
        starts, window = read_rate(queue.settings.rate)
        wanted = min(wanted, starts)
        blocking = ctx.db.rows(_FIRST_BLOCKING_START, queue=queue.number, starts=starts, wanted=wanted, window=window)
        for room, started_at, now in blocking:
            if started_at > now and ctx.db.mode is not Mode.READ:
                # The clock was set back. Left in the future, these starts would stop the queue for that long.
                ctx.db.run(f"UPDATE starts SET at = :now WHERE {IN_QUEUE} AND at > :now", queue=queue.number)
            until = min(started_at, now) + window
            text = f"The rate of {queue.settings.rate} is used up until {utc_text(until)}."
            return int(room) or Reason("rate_limited", text, to_datetime(until))
        return wanted

    def counts_takes(self, queue: QueueRow) -> bool:
        return queue.settings.rate is not None

    follows_clock = counts_takes

    def note_take(self, ctx: Context, queue: QueueRow, numbers: list[int]) -> None:
        if queue.settings.rate is not None:
            ctx.db.run(
                f"""
                INSERT INTO starts SELECT queue_number, {_LATEST} + row_number() OVER (), started_at
                FROM items WHERE number = ANY(:numbers)
                """,
                queue=queue.number,
                numbers=numbers,
            )

    def add_to_outlook(self, ctx: Context, queue: QueueRow, outlook: Outlook) -> None:
        if queue.settings.rate is not None:
            outlook.rate = read_rate(queue.settings.rate)
            room = self.room(ctx, queue, outlook.rate.starts)
            outlook.starts_left = 0 if isinstance(room, Reason) else room
