"""The report: each queue's outcomes and hours saved, by day, week or month."""

import math
from collections import defaultdict
from datetime import date, datetime
from typing import NamedTuple

from worktray.engine.core import phrases, queue_rows
from worktray.engine.core.context import Context, handles
from worktray.engine.items import catch_up
from worktray.engine.reports import totals
from worktray.engine.reports.totals import QUARTER_HOUR
from worktray.model.calendar.periods import period_around
from worktray.model.calendar.zones import local_time, zone_named
from worktray.model.enums import ENDED, Status
from worktray.model.records import ReportRow
from worktray.protocol.operations.records import GetReport

# One query for each outcome, so that each reads one index range in order of `finished_at`.
_CONDITIONS = {status: phrases.last_attempts([status])[0] for status in ENDED}
_FIGURES = " UNION ALL ".join(
    [
        *(
            f"""
            SELECT queue_number, '{status}', {totals.OF_ITEMS} FROM items
            WHERE queue_number = ANY(:queues) AND {ended} AND finished_at >= :start AND finished_at < :end
            GROUP BY queue_number
            """
            for status, ended in _CONDITIONS.items()
        ),
        f"""
        SELECT queue_number, status, {", ".join(f"sum({name})" for name in totals.COLUMNS)} FROM removed_totals
        WHERE queue_number = ANY(:queues) AND quarter >= :start AND quarter < :end GROUP BY queue_number, status
        """,
    ]
)
_IN_QUEUE = "queue_number = reported.number"
_FIRST_TIMES = [
    *(
        f"(SELECT min(finished_at) FROM items WHERE {_IN_QUEUE} AND {ended} AND finished_at >= :start)"
        for ended in _CONDITIONS.values()
    ),
    f"(SELECT min(quarter) FROM removed_totals WHERE {_IN_QUEUE} AND quarter >= :start)",
]
_NEXT_ENDING = f"""
    SELECT min(least({", ".join(f"coalesce({time}, {phrases.NEVER})" for time in _FIRST_TIMES)}))
    FROM (SELECT number FROM queues UNION ALL SELECT number FROM deleted_queues) AS reported
    WHERE number = ANY(:queues)
"""


class _Queue(NamedTuple):
    name: str
    minutes_saved: float | None


@handles(GetReport)
def get_report(ctx: Context, op: GetReport) -> list[ReportRow]:
    queues, zone, now = _queues(ctx, op.queues), zone_named(op.time_zone or "UTC"), ctx.db.now()
    # Round outwards to whole quarters of an hour, so that an item counts the same before and after it is deleted.
    start = since = math.floor(op.since.at(now) / QUARTER_HOUR) * float(QUARTER_HOUR) if op.since else 0.0
    until = math.ceil(op.until.at(now) / QUARTER_HOUR) * float(QUARTER_HOUR) if op.until else float(phrases.NEVER)
    rows = []
    while queues and (ending := ctx.db.value(_NEXT_ENDING, queues=list(queues), start=start)) < until:
        first, following = period_around(ending, op.by, zone)
        begin, end = max(since, first), min(following, until)
        days = local_time(begin, zone).date(), local_time(min(end - 1, max(now, ending)), zone).date()
        for name, figures in _figures(ctx, queues, begin, end).items():
            rows.append(_row(name, local_time(first, zone), days, str(zone), figures))
        start = following
    return sorted(rows, key=lambda row: row.queue)


def _queues(ctx: Context, names: list[str] | None) -> dict[int, _Queue]:
    """The queues to report on, by number. Deleted ones are included for callers who may see all queues."""
    stored = [] if ctx.is_limited else ctx.db.rows("SELECT number, name, minutes_saved FROM deleted_queues")
    found = {number: _Queue(name, minutes) for number, name, minutes in stored if names is None or name in names}
    if names is None:
        living = queue_rows.visible(ctx)
    else:
        deleted = {queue.name for queue in found.values()}
        living = [queue_rows.get(ctx, name) for name in names if name not in deleted or queue_rows.find(ctx, name)]
    for queue in living:
        catch_up.apply(ctx, queue)
        found[queue.number] = _Queue(queue.name, queue.settings.minutes_saved)
    return found


def _figures(ctx: Context, queues: dict[int, _Queue], start: float, end: float) -> dict[str, dict[str, float]]:
    """The period's figures by queue name. A deleted queue and a later one of the same name are summed."""
    figures: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for number, status, count, *others in ctx.db.rows(_FIGURES, queues=list(queues), start=start, end=end):
        name, minutes_saved = queues[number]
        figures[name][status] += float(count)
        for column, value in zip(totals.COLUMNS[1:], others, strict=True):
            figures[name][column] += float(value)
        if status == Status.SUCCESS:
            figures[name]["minutes_saved"] += float(count) * (minutes_saved or 0)
    return figures


def _row(queue: str, start: datetime, days: tuple[date, date], zone: str, figures: dict[str, float]) -> ReportRow:
    total = int(sum(figures[status] for status in ENDED))
    return ReportRow(
        queue,
        start,
        **{str(name): int(figures[name]) for name in (*ENDED, "late")},
        mean_handling_time=round(figures["handling_time"] / figures["timed"], 6) if figures["timed"] else None,
        hours_saved=round(figures["minutes_saved"] / 60, 9),
        total=total,
        success_rate=round(figures[Status.SUCCESS] / (total or 1), 6),
        first_day=days[0],
        last_day=days[1],
        time_zone=zone,
    )
