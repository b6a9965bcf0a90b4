"""A sliding-window rate limit: with n starts per window, the nth latest start must be a whole window old."""

from worktray.engine.core.context import Context
from worktray.engine.core.phrases import IN_QUEUE
from worktray.engine.core.queue_rows import QueueRow
from worktray.engine.gate.rule import Outlook, Rule
from worktray.model.calendar.rates import read_rate
from worktray.model.parsing.times import to_datetime, utc_text
from worktray.model.reports import Reason
from worktray.storage.base import Mode


def _latest(queue_number: str) -> str:
    return f"coalesce((SELECT max(serial) FROM starts WHERE queue_number = {queue_number}), 0)"


def _blocking_starts(queue_number: str, starts: str, window: str, wanted: str) -> str:
    """SQL for the starts that block the wanted items. Each item needs one of the last n to have left the window."""
    before_those = f"{_latest(queue_number)} - {starts}"
    return f"""
        starts WHERE queue_number = {queue_number} AND serial > {before_those} AND serial <= {before_those} + {wanted}
            AND at >= :now - {window}
    """


def noting_a_start(is_the_queue: str) -> str:
    """The statement that records the start, after the take of a succeed-and-take."""
    next_serial = f"{_latest('queues.number')} + 1"
    return f"INSERT INTO starts SELECT number, {next_serial}, :now FROM queues WHERE {is_the_queue} AND rate_starts > 0"


class Rate(Rule):
    def room(self, ctx: Context, queue: QueueRow, wanted: int) -> int | Reason:
        if queue.settings.rate is None:
            return wanted
        starts, window = read_rate(queue.settings.rate)
        wanted = min(wanted, starts)
        blocking = ctx.db.rows(
            f"""
            SELECT serial - {_latest(":queue")} + :starts - 1, at, :now
            FROM {_blocking_starts(":queue", ":starts", ":window", ":wanted")} ORDER BY serial LIMIT 1
            """,
            queue=queue.number,
            starts=starts,
            wanted=wanted,
            window=window,
        )
        for room, started_at, now in blocking:
            if started_at > now and ctx.db.mode is not Mode.READ:
                # The clock was set back. Left in the future, these starts would stop the queue for that long.
                ctx.db.run(f"UPDATE starts SET at = :now WHERE {IN_QUEUE} AND at > :now", queue=queue.number)
            until = min(started_at, now) + window
            text = f"The rate of {queue.settings.rate} is used up until {utc_text(until)}."
            return int(room) or Reason("rate_limited", text, to_datetime(until))
        return wanted

    def allows_handover(self, ending_item: str) -> str:
        """Safe against a concurrent take: both would insert the same serial into `starts`, and this one would fail."""
        got_lock = "EXISTS (SELECT 1 FROM queues AS own WHERE own.number = queues.number FOR NO KEY UPDATE SKIP LOCKED)"
        is_used_up = f"EXISTS (SELECT 1 FROM {_blocking_starts('queues.number', 'rate_starts', 'rate_window', '1')})"
        return f"CASE WHEN rate_starts IS NULL THEN TRUE WHEN {is_used_up} THEN FALSE ELSE {got_lock} END"

    def counts_takes(self, queue: QueueRow) -> bool:
        return queue.settings.rate is not None

    follows_clock = counts_takes

    def note_take(self, ctx: Context, queue: QueueRow, numbers: list[int]) -> None:
        if queue.settings.rate is not None:
            ctx.db.run(
                f"""
                INSERT INTO starts SELECT queue_number, {_latest(":queue")} + row_number() OVER (), started_at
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
