"""With a `rate` of n per window, an item may start only if the nth latest start is a whole window ago."""

from worktray.engine.context import Context
from worktray.engine.rules.gate.rule import Outlook, Rule
from worktray.engine.sql.phrases import IN_QUEUE
from worktray.engine.sql.queue_rows import QueueRow
from worktray.model.calendar.rates import read_rate
from worktray.model.parsing.times import to_datetime
from worktray.model.reports import Reason
from worktray.storage.base import Mode

_LATEST = f"coalesce((SELECT max(serial) FROM starts WHERE {IN_QUEUE}), 0)"
_TIDY_EVERY = 100


class Rate(Rule):
    def room(self, ctx: Context, queue: QueueRow, wanted: int) -> int | Reason:
        if queue.settings.rate is None:
            return wanted
        starts, window = read_rate(queue.settings.rate)
        wanted = min(wanted, starts)
        # Each wanted item needs one of the last n starts to have left the window. Find the first that has not.
        in_the_way = ctx.db.rows(
            f"""
            SELECT serial - {_LATEST} + :starts - 1, at, :now FROM starts
            WHERE {IN_QUEUE} AND serial > {_LATEST} - :starts AND serial <= {_LATEST} - :starts + :wanted
                AND at >= :now - :window
            ORDER BY serial LIMIT 1
            """,
            queue=queue.number,
            starts=starts,
            wanted=wanted,
            window=window,
        )
        for room, started_at, now in in_the_way:
            if started_at > now and ctx.db.mode is not Mode.READ:
                # The clock was set back. Left in the future, these starts would stop the queue for that long.
                ctx.db.run(f"UPDATE starts SET at = :now WHERE {IN_QUEUE} AND at > :now", queue=queue.number)
            until = to_datetime(min(started_at, now) + window)
            text = f"The rate of {queue.settings.rate} is used up until {until:%Y-%m-%d %H:%M:%S %Z}."
            return int(room) or Reason("rate_limited", text, until)
        return wanted

    def counts_takes(self, queue: QueueRow) -> bool:
        return queue.settings.rate is not None

    follows_clock = counts_takes

    def note_take(self, ctx: Context, queue: QueueRow, numbers: list[int]) -> None:
        if queue.settings.rate is None:
            return
        serials = ctx.db.column(
            f"""
            INSERT INTO starts SELECT queue_number, {_LATEST} + row_number() OVER (), started_at
            FROM items WHERE number = ANY(:numbers) RETURNING serial
            """,
            queue=queue.number,
            numbers=numbers,
        )
        if any(serial % _TIDY_EVERY == 0 for serial in serials):
            first_needed = f"SELECT serial FROM starts WHERE {IN_QUEUE} AND at >= :since ORDER BY serial LIMIT 1"
            since = queue.now - read_rate(queue.settings.rate).window
            ctx.db.run(
                f"DELETE FROM starts WHERE {IN_QUEUE} AND serial < ({first_needed})", queue=queue.number, since=since
            )

    def foresee(self, ctx: Context, queue: QueueRow, outlook: Outlook) -> None:
        if queue.settings.rate is not None:
            outlook.rate = read_rate(queue.settings.rate)
            room = self.room(ctx, queue, outlook.rate.starts)
            outlook.starts_left = 0 if isinstance(room, Reason) else room
