"""Field types for calendar settings."""

from collections.abc import Iterable
from datetime import date
from typing import Annotated

from worktray.model.calendar.cron import parse_cron
from worktray.model.calendar.holidays import parse_holidays
from worktray.model.calendar.hours import parse_hours
from worktray.model.calendar.rates import parse_rate
from worktray.model.calendar.zones import parse_time_zone

HolidaysLike = str | date | Iterable[str | date]

CronText = Annotated[str, parse_cron]
Holidays = Annotated[list[str], parse_holidays]
HoursText = Annotated[str, parse_hours]
RateText = Annotated[str, parse_rate]
TimeZone = Annotated[str, parse_time_zone]
