"""The forecast: reads a queue's backlog and recent history, projects them, and writes the summary."""

import math
from collections import Counter

from worktray.engine import gate
from worktray.engine.core.context import Context, handles
from worktray.engine.core.phrases import (
    DUE,
    IN_QUEUE,
    NEVER,
    NUMBER,
    QUEUE_ORDER,
    USE_LISTING_INDEX,
    any_row,
    numbered,
    unindexed,
)
from worktray.engine.core.queue_rows import QueueRow
from worktray.engine.gate.rule import Outlook
from worktray.engine.items import catch_up, reading
from worktray.engine.reports import throughput
from worktray.engine.reports.forecast_words import summary
from worktray.engine.reports.projection import Backlog, NotInLine, Projection, StartLimit, Stretch
from worktray.engine.reports.robots import REPORTED
from worktray.engine.reports.working_time import WorkingTime
from worktray.engine.sequences import turns
from worktray.model.enums import RANKS
from worktray.model.parsing.times import to_datetime
from worktray.model.reports import Forecast
from worktray.protocol.operations.queues import GetForecast

_LATEST_ATTEMPTS = 200
_LATEST_ARRIVALS = 3000
_ARRIVALS_OVER_AT_MOST = 3600
_ARRIVALS_OVER_AT_LEAST = 300
_MOST_DEADLINES = 50_000
_MOST_AT_RISK = 100
_TOO_FAR_AHEAD = 100 * 365 * 86_400


@handles(GetForecast)
def get_forecast(ctx: Context, op: GetForecast) -> Forecast:
    return with_late_items(ctx, catch_up.queue(ctx, op.queue), op.count_up_to)[0]


def with_late_items(ctx: Context, queue: QueueRow, count_up_to: int | None = None) -> tuple[Forecast, list[int]]:
    """The forecast, and the numbers of all the items that it expects to miss their deadlines."""
    now, late = ctx.db.now(), []
    outlook = gate.outlook(ctx, queue)
    working_time = WorkingTime(outlook, now)
    attempts = _latest_attempts(ctx, queue)
    # With a capacity or a rate, gaps between items may be throttling, so they do not count as handling time.
    handling_time = throughput.handling_time(attempts, with_breaks=not (outlook.capacity or outlook.rate))
    presences = _presences(ctx, queue, attempts, now)
    # Robots may stop while the queue is closed. Assume that the last ones seen will come back.
    last_seen = max((each.until for each in presences), default=now) if working_time.opens_at > now else now
    robots = throughput.robots_at_work(presences, last_seen)
    arrivals = _arrivals(ctx, queue, now)
    backlog, complete = _backlog(ctx, queue, now, count_up_to)
    forecast = Forecast(
        summary="",
        backlog=backlog.size,
        complete=complete,
        enough_history=handling_time is not None,
        robots=robots,
        handling_time=handling_time,
        arrivals_per_hour=None if arrivals is None else 3600 * sum(arrivals.values()),
    )
    if handling_time is not None and working_time.opens_at < math.inf:
        projection = _in_working_time(Projection(backlog, handling_time, arrivals or {}), working_time, outlook, now)
        forecast.robots_needed = projection.robots_needed()
        if robots and not outlook.stopped:
            at_once = min(robots, outlook.capacity or robots, backlog.most_at_once or robots)
            late = _project(ctx, forecast, projection, at_once)
            done_in = projection.done_in(at_once)
            # Held items finish even while the queue is closed.
            done_at = working_time.after(done_in) if backlog.line else now + done_in
            forecast.done_at = to_datetime(done_at) if done_at - now < _TOO_FAR_AHEAD else None
    forecast.summary = summary(forecast, outlook, working_time.opens_at, now)
    return forecast, late


def _in_working_time(projection: Projection, time: WorkingTime, outlook: Outlook, now: float) -> Projection:
    if outlook.rate:
        limit = StartLimit(outlook.rate.starts, time.most_within(outlook.rate.window), outlook.starts_left)
        projection = projection._replace(limit=limit)
    if outlook.open_spans is None and time.opens_at == now:
        return projection

    def until(due: float) -> float:
        return time.until(now + due) if due < math.inf else due

    line, held, postponed, sequences = projection.backlog
    line = [each._replace(deadlines=[(number, until(due)) for number, due in each.deadlines]) for each in line]
    postponed = [
        NotInLine(number, time.until(now + starts), due and time.until(now + due)) for number, starts, due in postponed
    ]
    arrivals = {rank: rate / time.open_share() for rank, rate in projection.arrivals.items()}
    return projection._replace(backlog=Backlog(line, held, postponed, sequences), arrivals=arrivals)


def _project(ctx: Context, forecast: Forecast, projection: Projection, robots: int) -> list[int]:
    late = projection.late(robots)
    ids = ctx.db.pairs("SELECT number, id FROM items WHERE number = ANY(:late)", late=late[:_MOST_AT_RISK])
    forecast.keeps_up = projection.keeps_up(robots)
    forecast.missed_deadlines = len(late)
    forecast.at_risk = [ids[number] for number in late[:_MOST_AT_RISK]]
    return late


def _latest_attempts(ctx: Context, queue: QueueRow) -> list[throughput.Attempt]:
    latest = f"ORDER BY finished_at DESC LIMIT {_LATEST_ATTEMPTS}"
    of_each_outcome = " UNION ALL ".join(
        f"SELECT * FROM (SELECT number, finished_at FROM items WHERE {IN_QUEUE} AND {ended} {latest}) AS outcome"
        for ended in REPORTED
    )
    rows = ctx.db.rows(
        f"""
        SELECT worker, coalesce(not_before, created_at), started_at, finished_at, retried_as IS NULL FROM items
        WHERE {numbered(f"SELECT number FROM ({of_each_outcome}) AS outcomes {latest}")}
            AND started_at IS NOT NULL AND NOT settled
        """,
        queue=queue.number,
    )
    return [throughput.Attempt(*row) for row in rows]


def _presences(
    ctx: Context, queue: QueueRow, attempts: list[throughput.Attempt], now: float
) -> list[throughput.Presence]:
    there_now = ctx.db.rows(
        f"""
        SELECT worker, min(started_at) FROM items WHERE {IN_QUEUE} AND status = 'in_progress' GROUP BY worker
        UNION ALL SELECT worker, seen_at FROM sightings WHERE {IN_QUEUE} AND seen_at >= :lately
        """,
        queue=queue.number,
        lately=now - throughput.LONGEST_BREAK,
    )
    earlier = [throughput.Presence(each.worker, each.started_at, each.finished_at) for each in attempts]
    return earlier + [throughput.Presence(worker, since, now) for worker, since in there_now]


def _rank(priority: int, has_deadline: bool) -> int:
    return 2 * priority + (not has_deadline)


def _arrivals(ctx: Context, queue: QueueRow, now: float) -> dict[int, float] | None:
    """Items per second by rank. None if the latest items all came within a few minutes, which may be one import."""
    latest = f"""(
        SELECT created_at, priority, deadline, attempt FROM items WHERE queue_number = :queue
        AND {USE_LISTING_INDEX} ORDER BY {NUMBER} DESC LIMIT {_LATEST_ARRIVALS}
    ) AS latest"""
    oldest = ctx.db.value(f"SELECT min(created_at) FROM {latest}", queue=queue.number)
    if oldest is None or now - oldest < _ARRIVALS_OVER_AT_LEAST:
        return None
    seconds_each = min(now - oldest, _ARRIVALS_OVER_AT_MOST) / throughput.ARRIVAL_SLICES
    counts = [Counter[int]() for _ in range(throughput.ARRIVAL_SLICES)]
    for slices_ago, priority, has_deadline, added in ctx.db.rows(
        f"""
        SELECT floor((:moment - created_at) / :seconds_each), priority, deadline IS NOT NULL, count(*) FROM {latest}
        WHERE attempt = 1 AND created_at > :since AND created_at <= :moment GROUP BY 1, 2, 3
        """,
        queue=queue.number,
        moment=now,
        seconds_each=seconds_each,
        since=max(oldest, now - _ARRIVALS_OVER_AT_MOST),
    ):
        counts[min(int(slices_ago), len(counts) - 1)][_rank(priority, has_deadline)] += added
    return throughput.arrival_rates(counts, seconds_each)


def _backlog(ctx: Context, queue: QueueRow, now: float, count_up_to: int | None) -> tuple[Backlog, bool]:
    """The backlog, and whether it is complete: every item counted and every deadline read."""
    may_read = min(count_up_to or _MOST_DEADLINES, _MOST_DEADLINES)
    held = _not_in_line(ctx, queue, now, "started_at", "status = 'in_progress'")
    is_postponed = f"status = 'postponed' AND retried_as IS NULL LIMIT {may_read}"
    # An item that waits for a person or for other items may return at any time. A question's `wake_at` is its timeout.
    postponed = _not_in_line(ctx, queue, now, "coalesce(CASE WHEN NOT asking THEN wake_at END, :moment)", is_postponed)
    complete = len(postponed) < may_read
    line: list[Stretch] = []
    for priority, has_deadline, due in _order_of_taking(queue):
        condition = f"{IN_QUEUE} AND status = 'new' AND priority = {priority} AND {due}"
        size = reading.count_where(ctx, condition, count_up_to, queue=queue.number, moment=now)
        deadlines = []
        if has_deadline and size and may_read:
            deadlines = ctx.db.rows(
                f"SELECT number, {DUE} - :moment FROM items WHERE {condition} ORDER BY {QUEUE_ORDER} LIMIT :most",
                queue=queue.number,
                moment=now,
                most=may_read,
            )
            may_read -= len(deadlines)
        if size:
            line.append(Stretch(_rank(priority, has_deadline), size, deadlines))
            complete &= size != count_up_to and (size == len(deadlines) or not has_deadline)
    behind = _behind_in_sequences(ctx, queue, now, len(postponed))
    if behind:
        # They are spread over the ranks. Taking them last errs on the safe side.
        deadlines = [(number, math.inf if due is None else due) for number, _, due in sorted(behind)]
        has_deadlines = any(due is not None for _, _, due in behind)
        line.append(Stretch(line[-1].rank if line else 0, len(behind), deadlines if has_deadlines else ()))
        in_line = {number for number, _, _ in behind}
        postponed = [item for item in postponed if item.number not in in_line]
    return Backlog(line, held, postponed, list(Counter(sequence for _, sequence, _ in behind).values())), complete


def _behind_in_sequences(ctx: Context, queue: QueueRow, now: float, most: int) -> list[tuple[int, str, float | None]]:
    """The number, sequence and deadline of the items that wait for an item which is ready or held."""
    is_moving = unindexed("status IN ('new', 'in_progress')")
    waiting = f"""
        SELECT number, sequence AS own, deadline FROM items
        WHERE {IN_QUEUE} AND sequence IS NOT NULL AND has_turn = FALSE LIMIT {most}
    """
    rows = f"""
        SELECT number, own, deadline - :moment FROM ({waiting}) AS waiting
        WHERE {any_row(f"items WHERE {turns.with_turn('own', True)} AND {is_moving}")}
    """
    return ctx.db.rows(rows, queue=queue.number, moment=now) if most else []


def _order_of_taking(queue: QueueRow) -> list[tuple[int, bool, str]]:
    """The ranges of the index of new items, in queue order: (priority, has a deadline, SQL on the deadline)."""
    overdue, dated = [], f"{DUE} < {NEVER}"
    if queue.settings.overdue_first:
        overdue = [(priority, True, f"{DUE} < :moment") for priority in RANKS.values()]
        dated += f" AND {DUE} >= :moment"
    kinds = ((True, dated), (False, f"{DUE} = {NEVER}"))
    return overdue + [(priority, has_deadline, due) for priority in RANKS.values() for has_deadline, due in kinds]


def _not_in_line(ctx: Context, queue: QueueRow, now: float, starts: str, condition: str) -> list[NotInLine]:
    rows = ctx.db.rows(
        f"SELECT number, {starts} - :moment, deadline - :moment FROM items WHERE {IN_QUEUE} AND {condition}",
        queue=queue.number,
        moment=now,
    )
    return [NotInLine(*row) for row in rows]
