"""Days, weeks from Monday, and months, in a time zone."""

from datetime import datetime, time, timedelta, tzinfo

from worktray.model.calendar.zones import first_moment
from worktray.model.records import PeriodLength


def period_around(moment: float, length: PeriodLength, zone: tzinfo) -> tuple[float, float]:
    """When the period that holds this moment begins, and when the next one does."""
    day = datetime.fromtimestamp(moment, zone).date()
    if length == "month":
        first = day.replace(day=1)
        following = (first + timedelta(days=31)).replace(day=1)
    else:
        days = 7 if length == "week" else 1
        first = day - timedelta(days=day.weekday() % days)
        following = first + timedelta(days=days)
    start, end = (first_moment(datetime.combine(each, time()), zone) for each in (first, following))
    # Where clocks go back across midnight, the old day's last hour comes again after the new day has begun.
    return (start, end) if moment < end else period_around(end, length, zone)
