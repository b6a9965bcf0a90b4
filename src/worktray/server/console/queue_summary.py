"""A queue's state, as the overview and the queue's own page both need it."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from worktray.model.alerts import Alert
from worktray.model.enums import Status
from worktray.model.progress import Awaited
from worktray.model.reports import Forecast, SequenceData, Stats, deadlines_at_risk
from worktray.model.settings import QueueData
from worktray.protocol.operations.alerts import ListAlerts
from worktray.protocol.operations.insights import Failures, GetFailures, GetTrend, Period
from worktray.protocol.operations.items import Find
from worktray.protocol.operations.questions import ListAwaited
from worktray.protocol.operations.queues import GetForecast, GetStats
from worktray.server.console import charts, sequences
from worktray.server.console.page_request import PageRequest

_FIRST_LOAD_FAILURES = 100  # low, because each failure is read and compared, not just counted


class QueueSummary(NamedTuple):
    queue: QueueData
    stats: Stats
    failures: Failures
    forecast: Forecast
    trend: list[Period]
    parked: int
    awaited: list[Awaited]
    alerts: list[Alert]
    stuck: Sequence[SequenceData] = ()

    def total(self, statuses: Iterable[Status]) -> int:
        return sum(self.stats.counts[status] for status in statuses)

    @property
    def failures_up_to(self) -> int | None:
        """For `formats.number`: while older failures are left out, any count of them is a lower bound."""
        return None if self.failures.complete else 1

    @property
    def outcomes(self) -> charts.Chart:
        return charts.outcomes(self.trend)

    @property
    def abandoned(self) -> int:
        return self.failures.counts[Status.ABANDONED]

    @property
    def failed(self) -> int:
        return self.failures.counts[Status.FAILED_APPLICATION] + self.failures.counts[Status.FAILED_BUSINESS]

    @property
    def at_risk(self) -> int:
        return deadlines_at_risk(self.stats, self.forecast)


def read(request: PageRequest, queue: QueueData, causes: int, **trend: object) -> QueueSummary:
    request.bound_counts()
    bounded = {"queue": queue.id, "count_up_to": request.count_up_to}
    failures_up_to = request.count_up_to and _FIRST_LOAD_FAILURES
    found = QueueSummary(
        queue,
        request.call(GetStats.parse(bounded)),
        request.call(GetFailures.parse(bounded | {"limit": causes, "count_up_to": failures_up_to})),
        request.call(GetForecast.parse(bounded)),
        request.call(GetTrend.parse(bounded | trend | {"utc_offset": request.clock.utc_offset})),
        request.call(Find.parse(bounded | {"status": "postponed", "postponed": "parked", "limit": 0})).total,
        request.call(ListAwaited.parse(bounded)),
        request.call(ListAlerts(queue=queue.id)),
    )
    asking = any(each.of for each in found.awaited)
    stuck = sequences.stuck(request, queue.id, abandoned=found.abandoned > 0, parked=found.parked > 0, asking=asking)
    return found._replace(stuck=stuck)
