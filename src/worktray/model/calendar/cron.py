"""Computes a cron line's run times in a time zone, skipping holidays."""

from collections import deque
from collections.abc import Iterator, Sequence
from datetime import MAXYEAR, date, datetime, time, timedelta
from functools import partial
from heapq import merge
from itertools import takewhile
from typing import NamedTuple

from worktray.model import limits
from worktray.model.calendar.cron_lines import CronLine, Rule, read_line
from worktray.model.calendar.holidays import holidays_in_words, is_holiday
from worktray.model.calendar.zones import first_moment, zone_named
from worktray.model.errors import InvalidInput, shown
from worktray.model.parsing.text import parse_text

_YEARS_AHEAD = 50


def parse_cron(value: object) -> str:
    line = " ".join(parse_text(value, limits.NAME_LENGTH).split())
    # `Timetable` still runs such a line, because worktray 0.2 stored them.
    if read_line(line).has_two_kinds_of_day:
        raise InvalidInput(
            f"{shown(line)} names both days of the month and days of the week, and cron would run on all of them. "
            "Put * for one of the two, or make two schedules. LW is the last working day, and MON#1 the first Monday."
        )
    return line


class Timetable(NamedTuple):
    cron: str
    time_zone: str
    holidays: Sequence[str] | None

    def in_words(self) -> str:
        holidays = f", except on holidays ({holidays_in_words(self.holidays)})" if self.holidays else ""
        return f"{read_line(self.cron).in_words()}, {self.time_zone} time{holidays}"

    def times_after(self, moment: float) -> Iterator[float]:
        line = read_line(self.cron)
        for found in merge(*(self._times_of(line, rule, moment) for rule in line.rules)):
            if found > moment:
                yield (moment := found)

    def _times_of(self, line: CronLine, rule: Rule, moment: float) -> Iterator[float]:
        zone = zone_named(self.time_zone)
        start = datetime.fromtimestamp(moment, zone)
        last_year = start.year + _YEARS_AHEAD
        # cronsim follows the wall clock if it is given no zone, and elapsed time otherwise.
        times = rule.times_after(start if line.is_interval else start.replace(tzinfo=None))
        while (local := next(times, None)) and (day := self._first_day_from(local.date(), last_year, line, rule)):
            if day == local.date():
                last_year = day.year + _YEARS_AHEAD
                yield local.timestamp() if line.is_interval else first_moment(local, zone)
            else:  # Jump to that day, since a line may have 86,400 times on each day between.
                eve = datetime.combine(day - timedelta(days=1), time(23, 59, 59, fold=1), local.tzinfo)
                times = rule.times_after(eve)

    def _first_day_from(self, day: date, last_year: int, line: CronLine, rule: Rule) -> date | None:
        """The first day that the holidays, the line's years and the rule's day of month allow."""
        is_off = partial(is_holiday, entries=self.holidays or ())
        while day.year <= min(last_year, MAXYEAR - 1):
            if line.years and day.year not in line.years:
                day = date(day.year + 1, 1, 1)
                continue
            found = rule.month_day.in_month_of(day, is_off) if rule.month_day else day
            if found and found >= day and not is_off(found):
                return found
            day += timedelta(days=1)
        return None

    def latest(self, count: int, first: float, last: float) -> list[float]:
        """The latest `count` times from `first` to `last`. The search window grows backwards only as far as needed."""
        look_back = float(count)
        while True:
            start = max(last - look_back, first - 0.5)
            found = deque(takewhile(lambda time: time <= last, self.times_after(start)), maxlen=count)
            if len(found) == count or start < first:
                return list(found)
            look_back *= 8
