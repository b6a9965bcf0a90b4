"""The report: outcomes and hours saved, by day, week or month."""

from collections import defaultdict
from datetime import date, datetime, timedelta
from typing import NamedTuple

from starlette.responses import Response

from worktray.files.exporting.records import write_report
from worktray.model.calendar.periods import period_around
from worktray.model.calendar.zones import local_time
from worktray.model.enums import ENDED, Status
from worktray.model.errors import InvalidInput, QueueNotFound
from worktray.model.parsing.times import When
from worktray.model.records import ReportRow
from worktray.protocol.operations.insights import Period
from worktray.protocol.operations.queues import ListQueues
from worktray.protocol.operations.records import GetReport
from worktray.server.console import charts, formats
from worktray.server.console.page_request import PageRequest
from worktray.server.console.pages.exporting import as_download

_LABELS = {"since": "From", "until": "To", "queue": "Queue", "by": "By"}
_USUAL_DAYS = {"day": 29, "week": 77, "month": 335}
"""How many days back the report goes by default. It is extended to the start of that day's period."""
_MOST_BARS = 400
_FIRST_YEAR = 1972  # a year's report up to then still begins after 1970, as the clocks of Windows require


class Sum(NamedTuple):
    counts: dict[Status, int]
    late: int
    hours_saved: float

    @property
    def total(self) -> int:
        return sum(self.counts.values())

    @classmethod
    def of(cls, rows: list[ReportRow]) -> "Sum":
        counts = {status: sum(getattr(row, status) for row in rows) for status in ENDED}
        return cls(counts, sum(row.late for row in rows), sum(row.hours_saved for row in rows))


def show(request: PageRequest) -> Response:
    request.labels = _LABELS
    try:
        operation = _chosen(request)
        rows = request.call(operation)
    except (InvalidInput, QueueNotFound) as error:
        request.error, operation, rows = error, GetReport(), []
    periods = _periods(request, operation, rows)
    queues, successful = request.call(ListQueues()), {row.queue for row in rows if row.success}
    return request.page(
        "report.html",
        rows=sorted(rows, key=lambda row: row.start, reverse=True),
        total=Sum.of(rows),
        outcomes=charts.outcomes(periods),
        series={status.value: charts.SERIES[status] for status in ENDED},
        by=operation.by,
        days=_days(request, operation),
        bar_labels={each.start: _label(request, operation, each.start) for each in periods},
        filters={name: request.query.get(name, "") for name in _LABELS},
        queues=[queue.name for queue in queues],
        unset=[queue for queue in queues if queue.name in successful and queue.settings.minutes_saved is None],
    )


def download(request: PageRequest) -> Response:
    rows = request.call(operation := _chosen(request))
    first, last = _days(request, operation)
    return as_download(request, f"report {first} to {last} {request.clock.zone}", lambda path: write_report(path, rows))


def _chosen(request: PageRequest) -> GetReport:
    given = {"queues" if name == "queue" else name: text for name in _LABELS if (text := request.query.get(name))}
    operation = GetReport.parse({**given, "time_zone": str(request.clock.zone)})
    request.clock.require_order(operation.since, operation.until, "until")
    if _end(request, operation).year < _FIRST_YEAR:
        raise InvalidInput("nothing is on record from so long ago.", field="until")
    if operation.since is None:
        first_day = _end(request, operation) - timedelta(days=_USUAL_DAYS[operation.by])
        operation.since = When(period_around(first_day.timestamp(), operation.by, request.clock.zone)[0])
    return operation


def _end(request: PageRequest, operation: GetReport) -> datetime:
    return min(request.clock.moment(operation.until), request.clock.now) if operation.until else request.clock.now


def _days(request: PageRequest, operation: GetReport) -> tuple[date, date]:
    """The first and the last day that the report covers."""
    end = _end(request, operation)
    since = request.clock.moment(operation.since) if operation.since else end
    return request.clock.local(since).date(), request.clock.local(max(since, end)).date()


def _label(request: PageRequest, operation: GetReport, start: datetime) -> str:
    """Names the part of a period that the report covers."""
    first, last = _days(request, operation)
    _, following = period_around(start.timestamp(), operation.by, request.clock.zone)
    return formats.days(max(first, start.date()), min(last, local_time(following - 1, request.clock.zone).date()))


def _periods(request: PageRequest, operation: GetReport, rows: list[ReportRow]) -> list[Period]:
    """The latest periods, including empty ones, so that a gap shows in the chart."""
    if not (rows and operation.since):
        return []
    by_start = defaultdict(list)
    for row in rows:
        by_start[row.start.timestamp()].append(row)
    periods: list[Period] = []
    moment, since = max(_end(request, operation).timestamp(), *by_start), request.clock.moment(operation.since)
    while moment >= since.timestamp() and len(periods) < _MOST_BARS:
        start, _ = period_around(moment, operation.by, request.clock.zone)
        periods.append(Period(local_time(start, request.clock.zone), Sum.of(by_start[start]).counts, retried=0))
        moment = start - 1
    return periods[::-1]
